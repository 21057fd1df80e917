"""Tells whether a client was started by a task's command or hook. Such a client may answer nothing."""

import contextlib
import os
import socket
import struct
import subprocess
import sys
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path

from tenon.config.directories import data_dir
from tenon.core.client_environment import TASK_MARK
from tenon.core.process_groups import is_watched_group
from tenon.ipc.hello import Hello

_SOL_LOCAL = 0  # macOS
_LOCAL_PEERPID = 2


def is_task_command(connection: Connection, hello: Hello) -> bool:
    """Look for the mark on the client and its ancestors, and for this server among those. This blocks."""
    mark = str(data_dir())
    if hello.environment.get(TASK_MARK) == mark:
        return True
    if sys.platform == "win32":
        return False
    pid = _peer_pid(connection) or hello.pid
    if pid == os.getpid():
        return False
    marked = os.fsencode(f"{TASK_MARK}={mark}")
    for process in _lineage(pid):
        if process == os.getpid() or _is_in_a_commands_session(process) or marked in _variables_of(process):
            return True
    return False


def _peer_pid(connection: Connection) -> int | None:
    """Ask the system which process has connected, since a client could name any."""
    with contextlib.suppress(OSError), socket.socket(fileno=os.dup(connection.fileno())) as peer:
        if sys.platform == "linux":
            credentials = peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("3i"))
            return int(struct.unpack("3i", credentials)[0])
        if sys.platform == "darwin":
            return peer.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID)
    return None


def _lineage(pid: int) -> Iterator[int]:
    """Yield the process and its ancestors."""
    while pid > 1:
        yield pid
        try:
            pid = _parent_of(pid)
        except (OSError, ValueError, IndexError):  # It has just ended.
            return


def _parent_of(pid: int) -> int:
    if sys.platform == "linux":
        # The fields follow the program's name, which may hold anything.
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        return int(fields[1])
    return int(subprocess.run(["/bin/ps", "-o", "ppid=", "-p", str(pid)], capture_output=True).stdout)


def _is_in_a_commands_session(pid: int) -> bool:
    """Recognise a process whose parent has ended. Each command's shell leads a session of its own."""
    try:
        return is_watched_group(os.getsid(pid))
    except OSError:
        return False


def _variables_of(pid: int) -> list[bytes]:
    """Return the variables that the process was started with. Only Linux shows them."""
    try:
        return Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")
    except OSError:
        return []
