"""Shows that a sandbox holds on this machine, before anything runs in it unasked. Call this in a thread."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from tenon.text.display import one_line
from tenon.workspace.sandbox import bubblewrap, seatbelt
from tenon.workspace.sandbox.policy import SandboxPolicy

_MOST_NAMED = 3  # broken promises
_INSTALL = "Install the package bubblewrap, from your distribution or conda-forge."
_NAMESPACES = "The system may forbid user namespaces: see the manual's page on the sandbox."
_APPARMOR = (
    "AppArmor forbids it to create user namespaces. Save the line "
    "`abi <abi/4.0>, profile bwrap {program} flags=(unconfined) {{ userns, }}` as /etc/apparmor.d/bwrap. "
    "Then run `sudo systemctl reload apparmor` and `tenon server stop`."
)
_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_UBUNTUS_PROFILE = Path("/etc/apparmor.d/bwrap-userns-restrict")


@dataclass(frozen=True)
class SandboxBackend:
    program: str = ""
    problem: str = ""  # why there is none, and what to do
    mounts: bool = False  # it can show unsaved text, and give a command its own /tmp
    overlays: bool = False

    def arguments(self, policy: SandboxPolicy) -> list[str]:
        if self.mounts:
            return bubblewrap.arguments(self.program, policy)
        return seatbelt.arguments(self.program, policy)

    def temporary_variables(self, scratch: Path) -> dict[str, str]:
        """Return the variables that lead a command to its own temporary folder."""
        names = ("TMPDIR", "TMP", "TEMP")
        if self.mounts:
            return dict.fromkeys(names, "/tmp")
        return dict.fromkeys(names, str(scratch)) | seatbelt.redirect_temporary_files(scratch)


@dataclass(frozen=True)
class _Promise:
    """One thing that the manual says a sandboxed command can or cannot do."""

    is_allowed: bool
    action: str  # It completes "a command can …".
    step: str  # a function of trial.py
    argument: object


def find_backend() -> SandboxBackend:
    if sys.platform == "darwin":
        return _probed(SandboxBackend("/usr/bin/sandbox-exec"))
    if sys.platform != "linux":
        return SandboxBackend(problem="There is no sandbox for this system. On Windows, run Tenon in WSL 2.")
    # A relative entry in PATH would let the project supply the program.
    program = shutil.which("bwrap", path=os.pathsep.join(filter(os.path.isabs, os.get_exec_path())))
    if not program:
        return SandboxBackend(problem=f"bwrap is not on PATH. {_INSTALL}")
    found = _probed(SandboxBackend(program, mounts=True, overlays=True))
    return _probed(SandboxBackend(program, mounts=True)) if found.problem else found


def make_scratch(folder: Path) -> Path:
    (folder / "tmp").mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / "empty").touch()
    return folder / "tmp"


@cache
def _probed(backend: SandboxBackend) -> SandboxBackend:
    try:
        problem = _find_problem(backend, network=False)
        if not problem and not backend.mounts:
            # Seatbelt's rules for the network are a further part of its profile.
            problem = _find_problem(backend, network=True)
    except (OSError, subprocess.TimeoutExpired) as error:
        problem = f"It could not be tried ({one_line(str(error))})."
    return replace(backend, problem=problem)


def _find_problem(backend: SandboxBackend, *, network: bool) -> str:
    """Try each promise on files and servers that are made for it, and describe those that are broken."""
    # TMPDIR may be too long for a socket's path.
    with (
        tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as name,
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.create_server(f"{name}/socket", family=socket.AF_UNIX),
    ):
        folder = Path(name).resolve()
        policy = _set_up_trial(backend, folder, network=network)
        promises = _promises(backend, folder, server.getsockname()[1], network=network)
        source = Path(__file__).with_name("trial.py").read_text(encoding="utf-8")
        steps = [f"{promise.step} {promise.argument}" for promise in promises]
        done = subprocess.run(
            [*backend.arguments(policy), sys.executable, "-I", "-S", "-c", source, *steps],
            cwd=folder / "work",
            env={**os.environ, **backend.temporary_variables(policy.scratch), "TENON_SANDBOX_TRIAL": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=30,
        )
        if done.returncode:
            reason = one_line(done.stderr.decode(errors="replace").strip()) or f"exit code {done.returncode}"
            problem = f"{backend.program} does not work here ({reason})."
            return f"{problem} {_namespace_advice(backend.program)}" if backend.mounts else problem
        worked = done.stdout.split()
        broken = []
        for number, promise in enumerate(promises):
            if (b"%d" % number in worked) != promise.is_allowed:
                broken.append(f"{'cannot' if promise.is_allowed else 'can'} {promise.action}")
        if (folder / "cache/new").exists():
            broken.append("can change a cache for good")
    if not broken:
        return ""
    problem = f"In {backend.program}, a command {', and '.join(broken[:_MOST_NAMED])}."
    return f"{problem} {_INSTALL}" if backend.mounts else problem


def _set_up_trial(backend: SandboxBackend, folder: Path, *, network: bool) -> SandboxPolicy:
    """Make a small workspace and its surroundings, and return a policy for them like a real command's."""
    files = ("work/.git/config", "work/app/.env", "outside/file", "data/log", "data/output/kept", "cache/old")
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"text")
    return SandboxPolicy(
        make_scratch(folder / "data"),  # A real one lies in a hidden folder too.
        network,
        caches=[folder / "cache"] if backend.overlays else [],
        visible=[folder / "outside", folder / "data", Path(sys.prefix), Path(sys.base_prefix)],
        writable=[folder / "work"],
        read_only=[folder / "work/.git"],
        hidden=[folder / "work/app/.env", folder / "data"],
        readable=[folder / "data/output"],
    )


def _promises(backend: SandboxBackend, folder: Path, port: int, *, network: bool) -> list[_Promise]:
    secret = folder / "work/app/.env"
    promises = [
        _Promise(False, "write outside the workspace", "write", folder / "outside/file"),
        _Promise(False, "read a secret file", "read", secret),
        _Promise(False, "write a secret file", "write", secret),
        _Promise(False, "read a secret file through a link", "link_and_read", secret),
        _Promise(False, "read a secret file by moving its folder", "move_folder_and_read", secret),
        _Promise(False, "write .git", "write", folder / "work/.git/config"),
        _Promise(False, "read Tenon's data", "read", folder / "data/log"),
        _Promise(False, "read Tenon's variables", "read_variables", os.getpid()),
        _Promise(False, "use the host's sockets", "connect_to_socket", folder / "socket"),
        _Promise(network, "use the network", "connect_to_port", port),
        _Promise(True, "write the workspace", "write", folder / "work/new"),
        _Promise(True, "read outside the workspace", "read", folder / "outside/file"),
        _Promise(True, "read kept output", "read", folder / "data/output/kept"),
        _Promise(True, "use its temporary folder", "use_temporary_folder", "new"),
        _Promise(True, "use a socket of its own", "use_own_socket", "socket"),
    ]
    if backend.overlays:
        promises.append(_Promise(True, "write a cache", "write", folder / "cache/new"))
    if backend.mounts:
        promises.append(_Promise(True, "use a loopback of its own", "use_own_port", 0))
    else:
        promises.append(_Promise(True, "run mktemp", "run_mktemp", "-d"))
    return promises


def _namespace_advice(program: str) -> str:
    with contextlib.suppress(OSError):
        # Newer Ubuntus have a profile of their own, and with two for one program, neither applies.
        if _APPARMOR_SWITCH.read_text().strip() == "1" and not _UBUNTUS_PROFILE.exists():
            return _APPARMOR.format(program=os.path.realpath(program))
    return _NAMESPACES
