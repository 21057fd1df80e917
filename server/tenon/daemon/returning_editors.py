"""Holds terminals back after a crash, until the editors have brought their unsaved text to the new server."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from pathlib import Path

_LONGEST_WAIT = 5.0  # seconds from the server's start; the editors may have ended with the last one
_POLL_INTERVAL = 0.05  # seconds
_REPLAY_TIME = 0.3  # seconds; a relay sends the documents just after its editor has been attached


class ReturningEditors:
    """Keeps the number of editors in a file, for the next server."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._deadline = time.monotonic() + _LONGEST_WAIT
        self._expected = 0
        with contextlib.suppress(OSError, ValueError):
            self._expected = int(self._file.read_text())
        self.record(0)

    def record(self, connected: int) -> None:
        with contextlib.suppress(OSError):
            if connected:
                self._file.write_text(str(connected))
            else:
                self._file.unlink()

    async def wait(self, count_attached: Callable[[], int]) -> None:
        """Return once the last server's editors are back, or have had their time."""
        while self._expected and time.monotonic() < self._deadline:
            if count_attached() >= self._expected:
                await asyncio.sleep(_REPLAY_TIME)
                self._expected = 0
            else:
                await asyncio.sleep(_POLL_INTERVAL)
