"""Messages on standard input and output, one a line."""

import asyncio
import contextlib
import json
import os
import threading
from typing import Any

from acp import RequestError


class StdioTransport:
    """The SDK's own transport answers no line that is not a message, and lets a stray print through."""

    def __init__(self) -> None:
        self._input = os.fdopen(os.dup(0), "rb")
        self._output = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._lines = asyncio.Queue[bytes]()
        self._writing = asyncio.Lock()
        threading.Thread(target=self._read, args=(asyncio.get_running_loop(),), daemon=True).start()

    async def receive(self) -> dict[str, Any] | None:
        while line := await self._lines.get():
            try:
                message = json.loads(line)
            except (ValueError, RecursionError):
                if line.strip():
                    await self._refuse(RequestError.parse_error())
                continue
            if isinstance(message, dict) and _is_message(message):
                return message
            request_id = message.get("id") if isinstance(message, dict) else None
            await self._refuse(RequestError.invalid_request(), request_id)
        return None

    async def send(self, message: dict[str, Any]) -> None:
        async with self._writing:  # In a thread, so that a client that is not reading cannot stop the loop.
            await asyncio.to_thread(self._write, json.dumps(message, default=str).encode() + b"\n")

    async def close(self) -> None:
        self._lines.put_nowait(b"")

    async def _refuse(self, error: RequestError, request_id: object = None) -> None:
        await self.send({"jsonrpc": "2.0", "id": request_id, "error": error.to_error_obj()})

    def _read(self, loop: asyncio.AbstractEventLoop) -> None:
        with contextlib.suppress(OSError):
            for line in self._input:
                loop.call_soon_threadsafe(self._lines.put_nowait, line)
        loop.call_soon_threadsafe(self._lines.put_nowait, b"")

    def _write(self, data: bytes) -> None:
        with contextlib.suppress(OSError):  # The input ends too.
            self._output.write(data)
            self._output.flush()


def _is_message(message: dict[str, Any]) -> bool:
    if not isinstance(message.get("id"), int | str | None):
        return False
    if "method" in message:
        return isinstance(message["method"], str)
    return "id" in message and ("result" in message or isinstance(message.get("error"), dict))
