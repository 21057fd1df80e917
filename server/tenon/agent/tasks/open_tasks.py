"""The tasks that a project has in memory."""

from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager
from weakref import WeakValueDictionary

from tenon.task.task import Task

LogLock = Callable[[Task], AbstractAsyncContextManager[None]]  # Inside it, the task's log may be written.

MOST_IDLE = 20  # any other is read again from its log


class OpenTasks:
    def __init__(self) -> None:
        self._in_use = WeakValueDictionary[str, Task]()  # so that none is ever open twice
        self._kept: dict[str, Task] = {}  # the most recently used last

    def __iter__(self) -> Iterator[Task]:
        return iter(list(self._in_use.values()))

    def get(self, task_id: str | None) -> Task | None:
        task = self._in_use.get(task_id or "")
        if task:
            self.keep(task)
        return task

    def forget(self, task_id: str) -> None:
        self._kept.pop(task_id, None)
        self._in_use.pop(task_id, None)

    def keep(self, task: Task) -> None:
        """Note that the task was just used, and let go of those that have been idle for longest."""
        self._kept.pop(task.id, None)
        self._kept[task.id] = task
        self._in_use[task.id] = task
        idle_ids = [kept.id for kept in self._kept.values() if _is_all_in_its_log(kept)]
        for task_id in idle_ids[:-MOST_IDLE]:
            del self._kept[task_id]


def _is_all_in_its_log(task: Task) -> bool:
    commands = task.background.values()
    has_live_commands = any(command.is_running or command.has_news_for_model for command in commands)
    return task.state.header is not None and not has_live_commands
