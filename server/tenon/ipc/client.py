"""Connects to the user's server, and starts it if need be. These functions block."""

import contextlib
import os
import subprocess
import sys
import time
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, answer_challenge, deliver_challenge

from tenon.config.directories import data_dir
from tenon.core.errors import TenonError
from tenon.ipc.address import Address, find_address, make_address, require_private_folder
from tenon.ipc.hello import READY, WELCOME, Hello

_PATIENCE = 30.0  # seconds for a server to answer, which it may be too busy starting to do
_RESTART_WAIT = 3.0  # seconds for the editors of a killed server to start the next
# Seconds before each attempt. A server that is ending takes no clients, and on Windows it keeps its address.
_PAUSES = (0, 0.5, 2, 8) if sys.platform == "win32" else (0, 0, 0.2)
# Editors end the whole tree of processes that they started, so a go-between that exits at once starts the
# server. A fork would not do: Windows has none, and on macOS the system's libraries crash after one.
_GO_BETWEEN = (
    "import subprocess, sys; subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL, stdout=1, stderr=1)"
)


class ServerUnavailable(TenonError):
    """No server answers, and none could be started."""


def join(hello: Hello) -> Connection | None:
    """Return a connection to the server, or None if none runs."""
    address = find_address()
    return connect(address, hello) if address else None


def join_awaiting_restart(hello: Hello) -> Connection | None:
    """Join as `join` does. If the server was killed, first give its editors time to start the next."""
    address = find_address()
    if address is None:
        return None
    deadline = time.monotonic() + _RESTART_WAIT
    while address.editors_file.exists():
        connection = connect(address, hello)
        if connection:
            return connection
        if time.monotonic() > deadline:  # The editors have ended too.
            with contextlib.suppress(OSError):
                address.editors_file.unlink()
            break
        time.sleep(0.05)
    return connect(address, hello)


def join_or_start(hello: Hello) -> Connection:
    complaint = ""
    try:
        for pause in _PAUSES:
            time.sleep(pause)
            address = make_address()
            connection = connect(address, hello)
            if connection is None:
                complaint = _start_server()
                connection = connect(address, hello)
            if connection:
                return connection
    except OSError as error:
        complaint = str(error)
    if complaint:
        raise ServerUnavailable(f"Tenon's server could not start: {complaint.rstrip('.')}.")
    raise ServerUnavailable("Tenon's server ended as soon as it had started. tenon.log may say why.")


def connect(address: Address, hello: Hello, patience: float = _PATIENCE) -> Connection | None:
    """Return a connection to the server at this address, or None if none listens there."""
    try:
        require_private_folder()
        connection = Client(address.path)
    except OSError:
        return None
    try:
        _await_answer(connection, patience)
        answer_challenge(connection, address.key)
        deliver_challenge(connection, address.key)
        connection.send_bytes(hello.encode())
        _await_answer(connection, patience)
        if connection.recv_bytes() == WELCOME:
            return connection
    except (OSError, EOFError, AuthenticationError):
        pass
    connection.close()
    return None


def _await_answer(connection: Connection, patience: float) -> None:
    if not connection.poll(patience):
        connection.close()
        raise ServerUnavailable(
            f"Tenon's server has not answered for {patience:.0f} s. "
            "If it is stuck, end the process `python -m tenon.daemon`."
        )


def _start_server() -> str:
    """Start a server and wait until one listens. If that fails, return the last line that it wrote."""
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    environment = dict(os.environ)
    if environment.get("TENON_HOME"):
        environment["TENON_HOME"] = str(data_dir())  # It may be relative to this folder.
    # -I and -P keep the current folder's files from being imported.
    server_command = [sys.executable, "-P", "-m", "tenon.daemon"]
    with subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _GO_BETWEEN, *server_command],
        cwd=os.path.abspath(os.sep),  # A folder that is in use cannot be unmounted, or on Windows deleted.
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        creationflags=flags,
    ) as starter:
        assert starter.stdout
        last_line = b""
        # The output may never end: on Windows, a virtual environment's launcher keeps it open.
        for line in starter.stdout:
            if line.strip() == READY:
                return ""
            last_line = line.strip() or last_line
    return last_line.decode(errors="replace")
