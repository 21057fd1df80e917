"""Follows the turns that other processes run. Nothing is polled while there is none."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from tenon.core.errors import TenonError
from tenon.task.task import Task

_POLL_INTERVAL = 0.5  # seconds


class LogWatcher:
    def __init__(self, refresh: Callable[[str], Awaitable[object]]) -> None:
        self._refresh = refresh
        self._jobs: dict[str, asyncio.Task[None]] = {}

    def add(self, task: Task) -> None:
        """Read what another process has added to the task's log, until its turn there has ended."""
        if task.may_be_stale and task.id not in self._jobs:
            self._jobs[task.id] = asyncio.create_task(self._poll(task))

    def close(self) -> None:
        for job in self._jobs.values():
            job.cancel()

    async def _poll(self, task: Task) -> None:
        with contextlib.suppress(TenonError, OSError):  # Whoever uses the task next is told.
            await self._refresh(task.id)
            while task.runs_elsewhere:
                await asyncio.sleep(_POLL_INTERVAL)
                await self._refresh(task.id)
        del self._jobs[task.id]
