"""Takes the server's address, and lets in the clients that prove to be the user's."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener, answer_challenge, deliver_challenge

from tenon.ipc.address import Address, addresses_locked, key_file
from tenon.ipc.hello import Hello

OnClient = Callable[[Connection, Hello], object]  # is called in a thread


class ClientListener:
    def __init__(self, address: Address) -> None:
        """Take the address. This raises `FileExistsError` if another server has it."""
        self.address = address
        self._key_file = key_file()
        self._has_given_up = False
        with addresses_locked():
            if _is_answered(address.path):
                raise FileExistsError(address.path)
            if sys.platform != "win32":
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(address.path)  # A server that was killed leaves its socket behind.
            self._listener = Listener(address.path, backlog=64)
            self._inode = self._inode_now()

    def start(self, on_client: OnClient) -> None:
        threading.Thread(target=self._accept, args=(on_client,), daemon=True).start()

    @property
    def has_data_folder(self) -> bool:
        """Whether the data folder is still the one that this server began with."""
        try:
            return self._key_file.read_bytes() == self.address.key
        except OSError as error:
            return not isinstance(error, FileNotFoundError)

    @property
    def is_reachable(self) -> bool:
        """Whether the socket is still this server's. Whatever cleans /tmp may have removed it."""
        return self._inode_now() == self._inode

    def give_up_address(self) -> None:
        """Let the next server start, while this one may still be ending."""
        self._has_given_up = True
        with contextlib.suppress(OSError), addresses_locked():
            if self.is_reachable:
                self._listener.close()  # This removes the socket.

    def _inode_now(self) -> int | None:
        if sys.platform == "win32":
            return None
        try:
            return os.stat(self.address.path).st_ino
        except OSError:
            return None

    def _accept(self, on_client: OnClient) -> None:
        while not self._has_given_up:
            try:
                connection = self._listener.accept()
            except OSError:
                time.sleep(0.1)  # The process may be out of descriptors for a moment.
                continue
            if self._has_given_up:  # On Windows, closing the listener does not end a wait for a client.
                connection.close()
                return
            # A client that stops in the middle of its greeting must not keep the others out.
            threading.Thread(target=self._greet, args=(connection, on_client), daemon=True).start()

    def _greet(self, connection: Connection, on_client: OnClient) -> None:
        try:
            deliver_challenge(connection, self.address.key)
            answer_challenge(connection, self.address.key)
            on_client(connection, Hello.decode(connection.recv_bytes()))
        except (OSError, EOFError, AuthenticationError, ValueError, TypeError, RuntimeError):
            connection.close()


def _is_answered(path: str) -> bool:
    try:
        Client(path).close()
    except OSError:
        return False
    return True
