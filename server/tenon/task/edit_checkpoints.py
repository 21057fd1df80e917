"""Logs an edit before it is made, and then what really changed."""

import contextlib
import time
from collections.abc import AsyncIterator

from tenon.task.records import EditBegan, FilesChanged
from tenon.task.task import Task
from tenon.workspace.checkpoints.changes import FileChange
from tenon.workspace.checkpoints.concurrent_writes import note_buffer_edit, note_writes


@contextlib.asynccontextmanager
async def checkpointed(task: Task, change: FileChange) -> AsyncIterator[list[FileChange]]:
    """Logs a change before it is made. The body adds to the list what really happened."""
    task = task.owner
    await task.append_durably(EditBegan(change))
    store, path = task.workspace.store, task.workspace.root / change.path
    if change.unsaved:
        note_buffer_edit(path, change.after)
    elif not change.moved_from:
        await note_writes(store, [(path, change.after)])
    made: list[FileChange] = []
    try:
        yield made
    finally:
        task.append(FilesChanged(tuple(made), time.time()))
    if change.unsaved and made and not made[0].unsaved:
        await note_writes(store, [(path, change.after)])
