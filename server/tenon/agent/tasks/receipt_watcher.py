"""Marks a task's receipt as stale once the text that its checks saw has changed."""

import asyncio
import contextlib

from tenon.agent.tasks.open_tasks import LogLock, OpenTasks
from tenon.core.errors import TenonError
from tenon.core.events import Notice
from tenon.task.history import keeping_its_place
from tenon.task.task import Task
from tenon.task.turn_stats import short_list
from tenon.workspace import disk
from tenon.workspace.search.git_queries import ignored_within
from tenon.workspace.text_version import TextVersion, current_version, differences
from tenon.workspace.workspace import Workspace

_POLL_INTERVAL = 0.5  # seconds


class ReceiptWatcher:
    """Comparing a whole folder runs git, so that is done only after a cheap sign of a change."""

    def __init__(self, tasks: OpenTasks, writable: LogLock) -> None:
        self._tasks = tasks
        self._writable = writable
        self._signs: dict[str, object] = {}  # by task, as of its last comparison
        self._job: asyncio.Task[None] | None = None
        self._closing = asyncio.Event()

    def note_change(self) -> None:
        """Have every fresh receipt compared soon, since a turn or an undo may have changed any file."""
        self._signs.clear()
        self._start()

    async def check(self, task: Task) -> None:
        """Compare the task's receipt with the files now, and go on watching it."""
        version = task.state.conversation.checked_text
        if version is None or not _is_watched(task):
            return
        self._signs[task.id] = _signs_of_change(task)
        self._start()
        # If the log cannot be written just now, the task's next use tries again.
        with contextlib.suppress(TenonError, OSError):
            names = await _edited_since(task.workspace, version)
            if not names:
                return
            text = f"The result of the checks is stale: {short_list(names)} changed after they ran."
            with keeping_its_place(task.log_path):
                async with task.input_lock, self._writable(task):
                    if task.state.conversation.checked_text is version and not task.state.in_turn:
                        task.announce(Notice(text, "info", "stale_receipt"))

    async def close(self) -> None:
        self._closing.set()
        if self._job:
            await self._job

    def _start(self) -> None:
        is_idle = self._job is None or self._job.done()
        if is_idle and not self._closing.is_set() and any(map(_is_watched, self._tasks)):
            self._job = asyncio.create_task(self._poll())

    async def _poll(self) -> None:
        while any(map(_is_watched, self._tasks)):
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._closing.wait(), _POLL_INTERVAL)
                return
            for task in filter(_is_watched, self._tasks):
                if self._signs.get(task.id) != _signs_of_change(task):
                    await self.check(task)


async def _edited_since(workspace: Workspace, version: TextVersion) -> list[str]:
    """Name the files that have changed. One that git ignores, such as a server's log, does not count."""
    changes = await differences(workspace, version, await current_version(workspace, version.blobs))
    names = [change.name for change in changes]
    ignored = await ignored_within(workspace.root, [name for name in names if name not in version.blobs])
    return [name for name in names if name not in ignored]


def _is_watched(task: Task) -> bool:
    if task.state.conversation.checked_text is None or task.state.in_turn:
        return False
    return task.worktree is None or task.worktree.exists


def _signs_of_change(task: Task) -> object:
    """Return a value that changes with any buffer, and with the files that the task's last turn changed."""
    workspace = task.workspace
    conversation = task.state.conversation
    names = list(conversation.checked_text.blobs) if conversation.checked_text else []
    if conversation.last_ending:
        names += conversation.last_ending.changed[:100]
    buffers = [(buffer.path, buffer.version, buffer.unsaved) for buffer in workspace.editor.buffers()]
    return buffers, [disk.time_of(workspace.root / name) for name in names]
