"""Keeps the tasks that a front end shows current with what other Tenons do to them."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from tenon.core.errors import TenonError
from tenon.task.task import Task

_EVERY = 0.5  # seconds
_MOST = 8


class Following:
    def __init__(self, refresh: Callable[[str], Awaitable[object]]) -> None:
        self._refresh = refresh
        self._tasks: dict[str, Task] = {}  # the most recently shown last
        self._job: asyncio.Task[None] | None = None

    def add(self, task: Task) -> None:
        self._tasks.pop(task.id, None)
        self._tasks = dict([*self._tasks.items(), (task.id, task)][-_MOST:])
        self._job = self._job or asyncio.create_task(self._look())

    def close(self) -> None:
        if self._job:
            self._job.cancel()

    async def _look(self) -> None:
        while True:
            await asyncio.sleep(_EVERY)
            for task in list(self._tasks.values()):
                with contextlib.suppress(TenonError, OSError):  # Whoever uses the task next is told.
                    if task.may_have_moved_on:
                        await self._refresh(task.id)
