"""The tasks that an agent has in memory."""

from collections.abc import Callable
from pathlib import Path
from weakref import WeakValueDictionary

from tenon.task.task import Task

MOST_IDLE = 20  # any other is read again from its log


class OpenTasks:
    def __init__(self, make: Callable[[Path], Task]) -> None:
        self._make = make
        self._in_use = WeakValueDictionary[str, Task]()  # so that none is ever open twice
        self._kept: dict[str, Task] = {}  # the most recently used last

    def get(self, task_id: str | None) -> Task | None:
        task = self._in_use.get(task_id or "")
        return task and self._keep(task)

    def open(self, log: Path) -> Task:
        return self.get(log.stem) or self._keep(self._make(log))

    def _keep(self, task: Task) -> Task:
        self._kept.pop(task.id, None)
        self._in_use[task.id] = self._kept[task.id] = task
        idle = [one.id for one in self._kept.values() if one.state.header and not one.background]
        for task_id in idle[:-MOST_IDLE]:
            del self._kept[task_id]
        return task
