import os
import shutil
import signal
import subprocess
import sys

import pytest


def require(program):
    """The program's path. Without it a test skips, except in CI, which must run everything."""
    if path := shutil.which(program):
        return path
    if os.environ.get("CI") == "true":
        pytest.fail(f"{program} is not on PATH: .ci/run must install it")
    pytest.skip(f"needs {program} on PATH")


def alive(pid):
    """A zombie counts as dead."""
    if sys.platform == "win32":
        from tenon.core.windows_processes import has_ended

        return not has_ended(int(pid))
    state = subprocess.run([require("ps"), "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


def kill(pid):
    """End a process at once. On Windows, SIGTERM does that."""
    os.kill(pid, signal.SIGTERM if sys.platform == "win32" else signal.SIGKILL)
