"""Logs an edit before it is made, and then what really changed."""

import contextlib
import time
from collections.abc import AsyncIterator

from tenon.core.editor import UnconfirmedEditError
from tenon.task.records import EditBegan, FilesChanged
from tenon.task.task import Task
from tenon.workspace.checkpoints.changes import FileChange
from tenon.workspace.checkpoints.concurrent_writes import (
    note_buffer_edit,
    note_for_later_commands,
    note_writes,
)
from tenon.workspace.checkpoints.journals import open_journals


@contextlib.asynccontextmanager
async def checkpointed(task: Task, change: FileChange, *more: FileChange) -> AsyncIterator[list[FileChange]]:
    """Log a change before it is made. The body adds the changes that it really made to the yielded list.

    `more` are changes to other files on the disk, which share the one flush of the log.
    """
    task = task.ledger_owner
    await task.append_durably(EditBegan(change, more))
    store = task.workspace.store
    path = task.workspace.root / change.path
    earlier_journals = open_journals(late=True)
    if change.unsaved:
        note_buffer_edit(path, change.after)
    elif not change.moved_from:
        writes = [(task.workspace.root / planned.path, planned.after) for planned in (change, *more)]
        await note_writes(store, writes)
    holder = task.workspace.editor.holder_id(path) if change.unsaved else 0
    made: list[FileChange] = []
    try:
        yield made
    except UnconfirmedEditError:
        made.append(change)  # If it arrives after all, undo must know of it.
        raise
    finally:
        task.append(FilesChanged(tuple(made), time.time(), holder=holder))
    editor_saved_it = change.unsaved and made and not made[0].unsaved
    if editor_saved_it:
        await note_writes(store, [(path, change.after)])
    on_disk = [written for written in made if not (written.unsaved or written.moved_from)]
    writes = [(task.workspace.root / written.path, written.after) for written in on_disk]
    await note_for_later_commands(store, writes, earlier_journals)
