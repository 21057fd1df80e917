"""Reads a line without blocking the agent. This one is for when the output is not a terminal."""

import asyncio
import sys
from collections.abc import Awaitable

from tenon.text.display import printable
from tenon_cli import streams
from tenon_cli.user_input import keyboard
from tenon_cli.user_input.typeahead import Typeahead

QUIET_PERIOD = 0.6  # seconds without a key before a prompt appears
_FINISH_PROMPT = (
    "  You were typing. Finish the line, or just press Enter: it is kept, and is no answer.\n  > "
)


class Interrupted(EOFError):
    """Ctrl-C, or a signal, at a prompt."""


class InputReader:
    """Both ways to read raise EOFError at Ctrl-D, and Interrupted at Ctrl-C."""

    def __init__(self) -> None:
        self.draft = Typeahead()
        self._pending_read: asyncio.Future[str] | None = None

    async def answer(self, prompt: str, *, keep: bool) -> str:
        """Read a line that is begun after the prompt. Without `keep`, it is erased where that is possible."""
        while await self._is_mid_line():
            self.draft.add_line(
                await self._read_line(_FINISH_PROMPT, self.draft.take_unfinished(), keep=False)
            )
        return await self._read_line(prompt, "", keep=keep)

    async def message(self, prompt: str) -> str:
        return await self._interruptible(self._read(prompt, self.draft.take(), Typeahead()))

    def collect(self) -> bool:
        """Add the keys that wait to the draft, and return whether there were any."""
        keys = self._take_typed()
        self.draft.press(keys)
        return bool(keys)

    def interrupt(self) -> None:
        if self._pending_read:
            self._pending_read.cancel()

    async def _is_mid_line(self) -> bool:
        """Wait until the user is within a line or has stopped typing, and return whether it is the first."""
        while True:
            self.collect()
            if self.draft.unfinished.strip():
                return True
            await asyncio.sleep(QUIET_PERIOD)
            if not self.collect():
                return False

    def _take_typed(self) -> str:
        return keyboard.take_typed()

    async def _read_line(self, prompt: str, initial: str, *, keep: bool) -> str:
        """Read one line. If that is cut short, what it held goes to the draft."""
        return await self._interruptible(self._read(prompt, initial, self.draft))

    async def _interruptible(self, reading: Awaitable[str]) -> str:
        self._pending_read = asyncio.ensure_future(reading)
        try:
            return await self._pending_read
        except asyncio.CancelledError:
            task = asyncio.current_task()
            if task and task.cancelling():
                raise
            raise Interrupted from None

    async def _read(self, prompt: str, initial: str, leftovers: Typeahead) -> str:
        streams.write(sys.stderr, prompt + printable(initial))
        keys = ""
        try:
            while "\n" not in keys:
                more = await keyboard.read()
                if not more:
                    raise EOFError
                keys += more
        except (EOFError, asyncio.CancelledError):
            streams.write(sys.stderr, "\n")
            leftovers.press(initial + keys + self._take_typed())
            raise
        line = Typeahead()
        line.press(initial + keys)
        return line.take()
