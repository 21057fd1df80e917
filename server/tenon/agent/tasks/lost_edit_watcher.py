"""Checks a project's tasks for lost edits, soon after a buffer or an editor has closed."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence

from tenon.agent.project import Project
from tenon.agent.tasks.open_tasks import LogLock, OpenTasks
from tenon.core.cancellation import uninterrupted
from tenon.core.editor import Buffer
from tenon.core.errors import TenonError
from tenon.task.history import keeping_its_place
from tenon.task.lost_edits import check_buffer_edits, needs_checking
from tenon.task.task import Task

RETURN_WAIT = 2.0  # seconds; a window that reloads, or a buffer that is renamed, comes back with its text


class LostEditWatcher:
    def __init__(
        self, project: Project, tasks: OpenTasks, writable: LogLock, on_loss: Callable[[Task], None]
    ) -> None:
        self._project = project
        self._tasks = tasks
        self._writable = writable
        self._on_loss = on_loss
        self._jobs: set[asyncio.Task[None]] = set()
        self._closing = asyncio.Event()
        project.editors.on_close.append(self._note_closed)

    @property
    def is_busy(self) -> bool:
        return bool(self._jobs)

    async def check(self, task: Task) -> bool:
        """Return whether the task has just lost an edit. If it cannot be held, its next use checks it."""
        if task.is_subagent or not needs_checking(task):
            return False
        with contextlib.suppress(TenonError, OSError), keeping_its_place(task.log_path):
            async with task.input_lock, self._writable(task):
                return await uninterrupted(check_buffer_edits(task))
        return False

    async def close(self) -> None:
        """Finish the checks that are due, since nothing else may know of the buffers that have closed."""
        if not self._closing.is_set():
            self._project.editors.on_close.remove(self._note_closed)
            self._closing.set()
        await asyncio.gather(*self._jobs)

    def _note_closed(self, buffers: Sequence[Buffer]) -> None:
        self._project.note_closed(buffers)
        for task in self._tasks:
            was_edited = any(buffer.path in task.workspace.buffer_edits for buffer in buffers)
            if was_edited and needs_checking(task):
                job = asyncio.create_task(self._check_soon(task))
                self._jobs.add(job)
                job.add_done_callback(self._jobs.discard)

    async def _check_soon(self, task: Task) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._closing.wait(), RETURN_WAIT)
        await task.reply_ended()
        if await self.check(task):
            self._on_loss(task)
