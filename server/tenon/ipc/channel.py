"""A connection as an event loop uses it. Threads do the waiting, so a slow peer stalls nobody."""

import asyncio
import contextlib
import os
import queue
import select
import socket
import sys
import threading
from multiprocessing.connection import Connection

MOST_QUEUED = 64 * 2**20  # bytes, beside the newest message; a peer that is further behind is dropped
_LAST_WRITES_LIMIT = 5.0  # seconds
_SMALL = 2000  # bytes for which a writable socket has room, on macOS too


class Channel:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._loop = asyncio.get_running_loop()
        self._incoming = asyncio.Queue[bytes | None]()
        self._outgoing = queue.SimpleQueue[bytes | None]()
        self._queued_bytes = 0  # Only the loop changes this, and only the writer the next.
        self._written_bytes = 0
        self._is_closed = False
        self._has_ended = asyncio.Event()
        self._hanging_up = threading.Lock()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        threading.Thread(target=self._write, daemon=True).start()

    async def receive(self) -> bytes | None:
        """Return the next message, or None once the connection has ended."""
        message = await self._incoming.get()
        if message is None:
            self._incoming.put_nowait(None)
        return message

    def send(self, message: bytes) -> None:
        """Send or queue a message. After the connection has ended, this does nothing."""
        if self._is_closed or self._send_at_once(message):
            return
        if self._queued_bytes - self._written_bytes > MOST_QUEUED:
            self._hang_up()
            self.close()
            return
        self._queued_bytes += len(message)
        self._outgoing.put(message)

    async def flush(self) -> None:
        """Wait until all that is queued has been written, or the connection has ended."""
        while self._written_bytes < self._queued_bytes and not self._is_closed:
            await asyncio.sleep(0.002)

    def close(self) -> None:
        """End the connection, once the peer has taken what is queued or has had its time to."""
        if not self._is_closed:
            self._is_closed = True
            self._outgoing.put(None)
            self._incoming.put_nowait(None)
            self._loop.call_later(_LAST_WRITES_LIMIT, self._hang_up)

    async def wait_closed(self) -> None:
        await self._has_ended.wait()

    def _send_at_once(self, message: bytes) -> bool:
        """Write the message if that cannot block, since waking the writer costs more than a small write."""
        if sys.platform == "win32" or len(message) > _SMALL or self._written_bytes < self._queued_bytes:
            return False
        try:
            socket_state = select.poll()
            socket_state.register(self._connection, select.POLLOUT)
            if [events for _, events in socket_state.poll(0)] != [select.POLLOUT]:
                return False
            self._connection.send_bytes(message)
        except OSError:
            return False  # The writer meets the same error, and ends the connection.
        return True

    def _read(self) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has ended.
            with contextlib.suppress(OSError, EOFError):
                while True:
                    self._loop.call_soon_threadsafe(self._incoming.put_nowait, self._connection.recv_bytes())
            self._loop.call_soon_threadsafe(self.close)

    def _write(self) -> None:
        with contextlib.suppress(OSError):
            while (message := self._outgoing.get()) is not None:
                self._connection.send_bytes(message)
                self._written_bytes += len(message)
        self._hang_up()
        # A descriptor that was closed under the reader could be another client's by its next read.
        self._reader.join()
        with self._hanging_up:
            self._connection.close()
        with contextlib.suppress(RuntimeError):  # The loop has ended.
            self._loop.call_soon_threadsafe(self._has_ended.set)

    def _hang_up(self) -> None:
        """Wake both threads, wherever they wait."""
        with self._hanging_up, contextlib.suppress(OSError):
            if sys.platform == "win32":
                self._connection.close()
            else:
                with socket.socket(fileno=os.dup(self._connection.fileno())) as duplicate:
                    duplicate.shutdown(socket.SHUT_RDWR)
