"""Reads a line without blocking the agent. This one is for when the output is not a terminal."""

import asyncio
import os
import sys
import threading
from collections.abc import Awaitable, Sequence
from concurrent.futures import Future
from pathlib import Path

from tenon_cli import streams
from tenon_cli.asking import keyboard


class Interrupted(EOFError):
    """Ctrl-C, or a signal, at a prompt."""


class Reader:
    """Both ways to read raise EOFError at Ctrl-D, and Interrupted at Ctrl-C."""

    def __init__(self) -> None:
        self._waiting: asyncio.Future[str] | None = None
        self._line: Future[bytes] | None = None

    async def answer(self, prompt: str, *, keep: bool) -> str:
        """Keys typed before the prompt do not count. Without `keep`, it is erased where that is possible."""
        keyboard.discard_typed()
        return await self._interruptible(self._read(prompt))

    async def message(self, prompt: str, history: Path, commands: Sequence[str], unsent: str) -> str:
        """`unsent` is a message that could not be sent. It comes back where lines can be edited."""
        return await self._interruptible(self._read(prompt))

    def interrupt(self) -> None:
        if self._waiting:
            self._waiting.cancel()

    async def _interruptible(self, reading: Awaitable[str]) -> str:
        self._waiting = asyncio.ensure_future(reading)
        try:
            return await self._waiting
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise Interrupted from None

    async def _read(self, prompt: str) -> str:
        streams.write(sys.stderr, prompt)
        # A read cannot be cancelled, so one left over from a withdrawn prompt serves the next.
        if self._line is None or self._line.done():
            self._line = _read_in_thread()
        data = b""
        try:
            data = await asyncio.wrap_future(self._line)
        finally:
            if not data:
                streams.write(sys.stderr, "\n")
        if not data:
            raise EOFError
        return data.decode(sys.stdin.encoding, "replace")


def _read_in_thread() -> Future[bytes]:
    line: Future[bytes] = Future()
    line.set_running_or_notify_cancel()

    def read() -> None:
        try:
            line.set_result(os.read(sys.stdin.fileno(), 65536))
        except OSError:
            line.set_result(b"")

    threading.Thread(target=read, daemon=True).start()
    return line
