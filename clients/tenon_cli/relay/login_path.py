"""Gives an editor that was started from the desktop the PATH that its user has in a terminal."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile

from tenon_cli import streams

_TIME_LIMIT = 5.0  # seconds
_MARKER = "TENON_LOGIN_PATH"  # It sets the answer apart from what the shell's start-up files print.
_SYSTEM_FOLDERS = frozenset(
    {
        *("/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/usr/local/sbin"),
        *("/usr/games", "/usr/local/games", "/snap/bin"),
    }
)


def adopt_login_path() -> None:
    """Add the login shell's folders to this process's PATH, if that is bare. This then blocks for a while."""
    shell = os.environ.get("SHELL", "")
    folders = os.get_exec_path()
    if sys.platform == "win32" or not os.path.isabs(shell) or not _is_bare(folders):
        return
    try:
        from_shell = _ask(shell)
    except (OSError, subprocess.TimeoutExpired):
        from_shell = []
    if not from_shell:
        streams.complain(
            f"{shell} did not give its PATH within {_TIME_LIMIT:g} s, so Tenon may not find your programs. "
            "Start the editor from a terminal."
        )
        return
    from_editor = [folder for folder in folders if folder not in _SYSTEM_FOLDERS]
    os.environ["PATH"] = os.pathsep.join(dict.fromkeys([*from_editor, *from_shell, *folders]))


def _is_bare(folders: list[str]) -> bool:
    if os.environ.get("TERM", "dumb") != "dumb":
        return False  # The editor has a terminal's PATH already.
    if sys.platform == "darwin":
        return "/usr/local/bin" not in folders  # Every login shell adds it, and the desktop does not.
    return _SYSTEM_FOLDERS.issuperset(folders)


def _ask(shell: str) -> list[str]:
    """Return the folders on the shell's PATH. It is interactive, since many users set that in .zshrc."""
    # A pipe would stay open for as long as a daemon lives that the start-up files have started.
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            [shell, "-l", "-i", "-c", f"echo {_MARKER}; /usr/bin/env printenv PATH"],
            cwd=os.path.expanduser("~"),  # In a project, tools such as direnv would run its code.
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            process.wait(_TIME_LIMIT)
        except BaseException:
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            raise
        output.seek(0)
        answer = os.fsdecode(output.read()).partition(f"{_MARKER}\n")[2]
    path = answer.partition("\n")[0]
    # A relative entry would let a project supply programs.
    return [folder for folder in path.split(os.pathsep) if os.path.isabs(folder)]
