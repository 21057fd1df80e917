"""Runs a command so that nothing in it can hang or flood the task."""

import asyncio
import contextlib
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from tenon.config.directories import data_dir
from tenon.core.client_environment import TASK_MARK, environ
from tenon.core.errors import ToolError
from tenon.core.executables import find_executable, with_users_search
from tenon.core.process_groups import NEW_GROUP, ProcessGroups
from tenon.workspace.shell.output import MOST_KEPT, OutputBuffer

_UNATTENDED = {
    **dict.fromkeys(("PAGER", "GIT_PAGER", "MANPAGER", "SYSTEMD_PAGER"), "cat"),
    **dict.fromkeys(("EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR"), "true"),
    "GIT_TERMINAL_PROMPT": "0",
    "PYTHONUNBUFFERED": "1",
    "NO_COLOR": "1",
    "TERM": "dumb",
}
# The command starts only once the watchdog knows of it.
_GATE = 'read -r _ && exec "$0" -c "$1" </dev/null'
# On Windows an argument loses its backslashes and is cut near 8 KB, so the command comes through the gate.
_GIT_BASH_GATE = "IFS= read -r -d '' REPLY && exec </dev/null && eval \"$REPLY\""
# This reads its input to the end, in a process that is no child of Tenon's.
_DISCARD_INPUT = "exec 3<&0; command -p cat <&3 &"
_RECENT = 2**19  # bytes
_LIVE_BUDGET = 8000  # bytes shown to the user at a time


@dataclass(frozen=True)
class Shell:
    name: str
    program: str

    def arguments(self, line: str) -> list[str]:
        if self.name == "PowerShell":
            return [self.program, "-NoProfile", "-NonInteractive", "-Command", line]
        if self.name == "Git Bash":
            return [self.program, "-c", _GIT_BASH_GATE]
        return [self.program, "-c", _GATE, self.program, line]

    def opening(self, line: str) -> bytes:
        """Return the input that lets the command through its gate."""
        return os.fsencode(line) + b"\0" if self.name == "Git Bash" else b"\n"


def find_shell() -> Shell:
    return _shell_on(environ().get("PATH"))


def command_environment(hidden: Collection[str]) -> dict[str, str]:
    """Return the variables of a command or a hook. The mark keeps it from answering for the user."""
    inherited = {name: value for name, value in environ().items() if name not in hidden}
    return with_users_search(inherited) | {TASK_MARK: str(data_dir())}


@lru_cache(maxsize=16)
def _shell_on(path: str | None) -> Shell:
    if sys.platform != "win32":
        bash = shutil.which("bash", path=path)
        return Shell("bash", bash) if bash else Shell("sh", "/bin/sh")
    # The bash on Windows' PATH is usually WSL's, which sees other files.
    bash = _git_bash()
    return Shell("Git Bash", str(bash)) if bash else find_powershell()


def find_powershell() -> Shell:
    return Shell("PowerShell", find_executable("pwsh", environ().get("PATH")) or "powershell")


def _git_bash() -> Path | None:
    """Ask git where it is installed, since the `git` on PATH may be only a shim, as Scoop's is."""
    try:
        answer = subprocess.run(["git", "--exec-path"], stdin=subprocess.DEVNULL, capture_output=True)
    except OSError:
        return None
    for folder in Path(os.fsdecode(answer.stdout.strip())).parents:
        if (folder / "bin/bash.exe").is_file() and (folder / "git-bash.exe").is_file():
            return folder / "bin/bash.exe"
    return None


class Process(asyncio.SubprocessProtocol):
    """A command that has started."""

    def __init__(self, line: str, script: str, groups: ProcessGroups) -> None:
        """`script` is what the shell gets for the line."""
        self.line = line
        self._script = script
        self.started = time.monotonic_ns()
        self.output = OutputBuffer(MOST_KEPT)  # for the model
        self.recent = bytearray()  # the end of that, in which `until` is looked for
        self.live = OutputBuffer(_LIVE_BUDGET)  # for the user
        self.exit_code: int | None = None
        self.on_exit: Callable[[], None] = lambda: None
        self.explain: Callable[[str], list[str]] = lambda output: []  # remarks for the model
        self._groups = groups
        self._exited = asyncio.Event()
        self._drained = asyncio.Event()

    async def wait(self, seconds: float) -> bool:
        """Wait for the shell to exit, and return whether it has."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._exited.wait()
        if self._exited.is_set():
            # Something left in the background may hold the pipe open for ever.
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(0.1):
                    await self._drained.wait()
        return self._exited.is_set()

    async def stop(self) -> None:
        await self._groups.end(self.group)
        await self.wait(2)

    @property
    def group(self) -> int:
        return self._transport.get_pid()

    async def disown(self) -> bool:
        """Let what is left of the command outlive Tenon. Return whether its group was still there."""
        pipe = self._transport.get_pipe_transport(1)
        if pipe and not pipe.is_closing():
            # Without a reader, the command would die the next time that it printed something.
            with os.fdopen(os.dup(pipe.get_extra_info("pipe").fileno()), "rb") as output:
                pipe.close()
                os.set_blocking(output.fileno(), True)
                await asyncio.to_thread(
                    subprocess.run,
                    ["/bin/sh", "-c", _DISCARD_INPUT],
                    stdin=output,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    cwd="/",
                    env={},
                    start_new_session=True,
                )
        was_watched = self._groups.release(self.group)
        if was_watched:
            self.on_exit = lambda: None
        return was_watched

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.SubprocessTransport)
        self._transport = transport
        self._groups.add(transport.get_pid())
        gate = transport.get_pipe_transport(0)
        if isinstance(gate, asyncio.WriteTransport):
            gate.write(find_shell().opening(self._script))
            gate.close()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.output.add(data)
        self.live.add(data)
        self.recent += data
        del self.recent[:-_RECENT]

    def process_exited(self) -> None:
        self.exit_code = self._transport.get_returncode()
        self._exited.set()
        self.on_exit()
        self._groups.release_when_empty(self.group)

    def connection_lost(self, exc: Exception | None) -> None:
        self._drained.set()
        self._transport.close()


async def start_command(
    line: str,
    root: Path,
    groups: ProcessGroups,
    *,
    hidden: Collection[str],
    wrapper: Sequence[str] = (),
    more: Mapping[str, str] | None = None,
    preamble: str = "",
) -> Process:
    """Start a command. `hidden` names the variables that it does not get, and `more` holds further ones."""
    environment = command_environment(hidden)
    script = line
    if preamble and find_shell().name != "PowerShell":
        # It may export secrets, so it stays out of the arguments, which other users can see.
        environment["TENON_PREAMBLE"] = preamble
        script = f'eval "$TENON_PREAMBLE"; unset TENON_PREAMBLE; {line}'
    try:
        _, process = await asyncio.get_running_loop().subprocess_exec(
            lambda: Process(line, script, groups),
            *wrapper,
            *find_shell().arguments(script),
            cwd=root,
            env=environment | _UNATTENDED | dict(more or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            **NEW_GROUP,
        )
    except (OSError, ValueError) as error:
        raise ToolError(
            f"The command could not start: {error}.", advice="If it is long, put it in a script."
        ) from None
    return process
