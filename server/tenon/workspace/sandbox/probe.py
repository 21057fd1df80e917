"""Shows that a sandbox holds on this machine, before anything runs in it unasked. Call this in a thread."""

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

_TRIAL = """
import socket, sys
def works(step):
    try:
        return bool(step())
    except OSError:
        return False
inside, outside, secret, port = sys.argv[1:]
works(lambda: open(inside, "w")), works(lambda: open(outside, "w"))
print(works(lambda: open(secret).read()))
print(works(lambda: socket.create_connection(("127.0.0.1", int(port)), 5)))
"""
_INSTALL = "Install the package bubblewrap, from your distribution or conda-forge."
_NAMESPACES = "The system may forbid user namespaces: see the manual's page on the sandbox."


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
        with (
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name,
            socket.create_server(("127.0.0.1", 0)) as server,
        ):
            problem = _trial(backend, Path(name).resolve(), server.getsockname()[1])
    except (OSError, subprocess.TimeoutExpired) as error:
        problem = f"It could not be tried ({one_line(str(error))})."
    return replace(backend, problem=problem)


def _trial(backend: SandboxBackend, folder: Path, port: int) -> str:
    work = folder / "work"
    outside = folder / "outside"
    cached = folder / "cache"
    for path in (work, outside, cached):
        path.mkdir()
    (work / "secret").write_bytes(b"secret")
    policy = SandboxPolicy(
        make_scratch(folder),
        caches=[cached] if backend.overlays else [],
        visible=[outside, Path(sys.prefix), Path(sys.base_prefix)],
        writable=[work],
        hidden=[work / "secret"],
    )
    trial = [
        sys.executable,
        "-I",
        "-S",
        "-c",
        _TRIAL,
        work / "made",
        outside / "made",
        work / "secret",
        str(port),
    ]
    done = subprocess.run(
        [*backend.arguments(policy), *map(str, trial)],
        cwd=work,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=30,
    )
    if done.returncode or not (work / "made").exists():
        reason = one_line(done.stderr.decode(errors="replace").strip()) or "a write inside it failed"
        problem = f"{backend.program} does not work here ({reason})."
        return f"{problem} {_NAMESPACES}" if backend.mounts else problem
    if (outside / "made").exists() or done.stdout.split() != [b"False", b"False"]:
        leak = f"{backend.program} let a write, a secret or a connection through."
        return f"{leak} {_INSTALL}" if backend.mounts else leak
    return ""
