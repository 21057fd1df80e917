"""Connects to the user's server, and starts it if need be. These functions block."""

import subprocess
import sys
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, answer_challenge, deliver_challenge

from tenon.core.errors import TenonError
from tenon.ipc.address import Address, find_address, make_address, require_private_folder
from tenon.ipc.hello import WELCOME, Hello

_PATIENCE = 30.0  # seconds for a server to answer, which it may be too busy starting to do
_ATTEMPTS = 3  # A server that was just ending takes no more clients.


class ServerUnavailable(TenonError):
    """No server runs, and none could be started."""


def join(hello: Hello) -> Connection | None:
    """Return a connection to the server, or None if none runs."""
    address = find_address()
    return _connect(address, hello) if address else None


def join_or_start(hello: Hello) -> Connection:
    try:
        for _ in range(_ATTEMPTS):
            address = make_address()
            connection = _connect(address, hello)
            if connection is None:
                _start_server()
                connection = _connect(address, hello)
            if connection:
                return connection
    except OSError as error:
        raise ServerUnavailable(f"Tenon's server could not start: {error}.") from None
    raise ServerUnavailable("Tenon's server ended as soon as it had started. tenon.log may say why.")


def _connect(address: Address, hello: Hello) -> Connection | None:
    try:
        require_private_folder()
        connection = Client(address.path)
    except OSError:
        return None
    try:
        _await_answer(connection)
        answer_challenge(connection, address.key)
        deliver_challenge(connection, address.key)
        connection.send_bytes(hello.encode())
        _await_answer(connection)
        if connection.recv_bytes() == WELCOME:
            return connection
    except (OSError, EOFError, AuthenticationError):
        pass
    connection.close()
    return None


def _await_answer(connection: Connection) -> None:
    if not connection.poll(_PATIENCE):
        connection.close()
        raise ServerUnavailable(f"Tenon's server has not answered for {_PATIENCE:.0f} s.")


def _start_server() -> None:
    """Return once a server listens, be it this one or one that another client started meanwhile."""
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    # -P keeps the current folder's files from being imported.
    starter = subprocess.Popen(
        [sys.executable, "-P", "-m", "tenon.daemon"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        creationflags=flags,
    )
    assert starter.stdout
    with starter.stdout as output:
        complaint = output.read().decode(errors="replace").strip()
    if sys.platform != "win32":
        starter.wait()  # It has forked, and only its child goes on.
    if complaint:
        raise ServerUnavailable(f"Tenon's server could not start: {complaint.splitlines()[-1]}.")
