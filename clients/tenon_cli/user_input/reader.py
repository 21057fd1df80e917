"""Reads a line without blocking the agent. This one is for when the output is not a terminal."""

import asyncio
import sys
from collections.abc import Awaitable

from tenon.text.display import printable
from tenon_cli import streams
from tenon_cli.user_input import keyboard
from tenon_cli.user_input.typeahead import Typeahead

QUIET = 0.6  # seconds without a key before a prompt appears
_FINISH = "  You were typing. Finish the line, or just press Enter: it is kept, and is no answer.\n  > "


class Interrupted(EOFError):
    """Ctrl-C, or a signal, at a prompt."""


class InputReader:
    """Both ways to read raise EOFError at Ctrl-D, and Interrupted at Ctrl-C."""

    def __init__(self) -> None:
        self.draft = Typeahead()
        self._waiting: asyncio.Future[str] | None = None

    async def answer(self, prompt: str, *, keep: bool) -> str:
        """Only a line begun after the prompt counts. Without `keep`, it is erased where that is possible."""
        while await self._is_mid_line():
            self.draft.add_line(await self._line(_FINISH, self.draft.take_unfinished(), keep=False))
        return await self._line(prompt, "", keep=keep)

    async def message(self, prompt: str) -> str:
        return await self._interruptible(self._read(prompt, self.draft.take(), Typeahead()))

    def collect(self) -> bool:
        """Adds the keys that wait to the draft, and tells whether there were any."""
        keys = self._typed()
        self.draft.press(keys)
        return bool(keys)

    def interrupt(self) -> None:
        if self._waiting:
            self._waiting.cancel()

    async def _is_mid_line(self) -> bool:
        """Waits until the user is either within a line or has stopped typing."""
        while True:
            self.collect()
            if self.draft.unfinished.strip():
                return True
            await asyncio.sleep(QUIET)
            if not self.collect():
                return False

    def _typed(self) -> str:
        return keyboard.take_typed()

    async def _line(self, prompt: str, begun: str, *, keep: bool) -> str:
        """If it is cut short, what it held goes to the draft."""
        return await self._interruptible(self._read(prompt, begun, self.draft))

    async def _interruptible(self, reading: Awaitable[str]) -> str:
        self._waiting = asyncio.ensure_future(reading)
        try:
            return await self._waiting
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise Interrupted from None

    async def _read(self, prompt: str, begun: str, leftovers: Typeahead) -> str:
        streams.write(sys.stderr, prompt + printable(begun))
        keys = ""
        try:
            while "\n" not in keys:
                if not (more := await keyboard.read()):
                    raise EOFError
                keys += more
        except (EOFError, asyncio.CancelledError):
            streams.write(sys.stderr, "\n")
            leftovers.press(begun + keys + self._typed())
            raise
        line = Typeahead()
        line.press(begun + keys)
        return line.take()
