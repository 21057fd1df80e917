"""Keeps the tasks that a front end shows current with what other Tenons do to them."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from weakref import WeakValueDictionary

from tenon.core.errors import TenonError
from tenon.task.task import Task

_POLL_INTERVAL = 0.5  # seconds
_MOST_TASKS = 8


class LogWatcher:
    def __init__(self, refresh: Callable[[str], Awaitable[object]]) -> None:
        self._refresh = refresh
        # The most recently shown last. Being followed keeps no task in memory.
        self._tasks: WeakValueDictionary[str, Task] = WeakValueDictionary()
        self._job: asyncio.Task[None] | None = None

    def add(self, task: Task) -> None:
        self._tasks.pop(task.id, None)
        self._tasks[task.id] = task
        for task_id in list(self._tasks)[:-_MOST_TASKS]:
            self._tasks.pop(task_id, None)
        if self._job is None:
            self._job = asyncio.create_task(self._poll())

    def close(self) -> None:
        if self._job:
            self._job.cancel()

    async def _poll(self) -> None:
        while True:
            await asyncio.sleep(_POLL_INTERVAL)
            for task_id in list(self._tasks):
                with contextlib.suppress(TenonError, OSError):  # Whoever uses the task next is told.
                    if self._has_moved_on(task_id):
                        await self._refresh(task_id)

    def _has_moved_on(self, task_id: str) -> bool:
        task = self._tasks.get(task_id)
        return task is not None and task.may_be_stale
