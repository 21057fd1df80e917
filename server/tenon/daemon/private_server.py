"""A server inside a client's own process, for where no shared one can run."""

import asyncio
import multiprocessing
import threading
from multiprocessing.connection import Connection

from tenon.daemon.server import Server
from tenon.ipc.hello import Hello


class PrivateServer:
    """Runs the server's event loop in a thread. These methods block."""

    def __init__(self) -> None:
        self._server = Server(outlives_clients=False)
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def connect(self, hello: Hello) -> Connection:
        client_end, server_end = multiprocessing.Pipe()
        self._loop.call_soon_threadsafe(self._server.admit, server_end, hello)
        client_end.recv_bytes()  # the welcome
        return client_end

    def close(self) -> None:
        """Cancel every turn, and end every process."""
        asyncio.run_coroutine_threadsafe(self._server.close(), self._loop).result()
