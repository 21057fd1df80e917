"""Lets one edit or undo at a time change a file. One that waits for an editor holds up no other file."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterable
from pathlib import Path

from tenon.core.events import Notice
from tenon.text.display import one_line
from tenon.workspace.editors.sender import notify_sender
from tenon.workspace.editors.writing import QUIET_WAIT


class PathLocks:
    def __init__(self) -> None:
        self._releases: dict[Path, asyncio.Event] = {}

    @contextlib.asynccontextmanager
    async def holding(self, paths: Iterable[Path]) -> AsyncIterator[None]:
        """Take all the paths at once, so that two holders never wait for each other."""
        wanted = set(paths)
        while taken := wanted & self._releases.keys():
            await self._wait_for(taken.pop())
        released = asyncio.Event()
        self._releases |= dict.fromkeys(wanted, released)
        try:
            yield
        finally:
            for path in wanted:
                del self._releases[path]
            released.set()

    async def _wait_for(self, path: Path) -> None:
        notice = Notice(f"Waiting for another task's change to {one_line(path.name)}.", "info")
        timer = asyncio.get_running_loop().call_later(QUIET_WAIT, notify_sender, notice)
        try:
            await self._releases[path].wait()
        finally:
            timer.cancel()
