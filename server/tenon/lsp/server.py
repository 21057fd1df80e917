"""Runs the language server on standard input and output."""

import asyncio
import contextlib
import os
import queue
import signal
import threading
from typing import BinaryIO, NoReturn

from pygls.io_ import StdinAsyncReader, run_async

from tenon.lsp.features import LspServer, make_server

_CLEAN_UP_WAIT = 5.0  # seconds


class _Outbox:
    """Writes from a thread, so that an editor that is not reading cannot stop the event loop."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._messages: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._drain, daemon=True)
        self._thread.start()

    def write(self, data: bytes) -> None:
        self._messages.put(data)

    def close(self) -> None:
        self._messages.put(b"")
        self._thread.join(1)

    def _drain(self) -> None:
        with contextlib.suppress(OSError):
            while data := self._messages.get():
                self._stream.write(data)
                self._stream.flush()


def serve() -> NoReturn:
    # The protocol gets private descriptors: a stray print would corrupt it, and a child would read from it.
    incoming = os.fdopen(os.dup(0), "rb")
    outgoing = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    server = make_server()
    server.protocol.set_writer(_Outbox(outgoing))
    # An ordinary exit would wait for the thread that reads the input.
    os._exit(asyncio.new_event_loop().run_until_complete(_run(server, incoming)))


async def _run(server: LspServer, incoming: BinaryIO) -> int:
    async def listen() -> int:
        try:
            await run_async(
                threading.Event(), StdinAsyncReader(incoming, server.thread_pool), server.protocol
            )
        except SystemExit as leaving:
            return int(leaving.code or 0)
        except asyncio.CancelledError:
            return 130
        return 0

    listening = asyncio.create_task(listen())
    for number in (signal.SIGINT, signal.SIGTERM):
        with contextlib.suppress(NotImplementedError):  # Windows
            asyncio.get_running_loop().add_signal_handler(number, listening.cancel)
    code = await listening
    if server.connection and server.connection.loaded:
        await asyncio.wait([asyncio.create_task(server.connection.loaded.close())], timeout=_CLEAN_UP_WAIT)
    return code
