"""Logs what is about to change files, and then what really did."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator

from tenon.core.cancelling import uninterrupted
from tenon.core.events import Notice
from tenon.task.records import Changed, CommandBegan, EditBegan
from tenon.task.task import Task
from tenon.workspace.checkpoints.changes import FileChange
from tenon.workspace.checkpoints.commands import Watch
from tenon.workspace.checkpoints.store import CheckpointError
from tenon.workspace.checkpoints.trees import TooLarge

_SLOW_CHECKPOINT = 3.0
_TOO_LARGE = (
    "This folder is too large for checkpoints: add generated files to .gitignore, or work in a subfolder. "
    "Edits are still covered."
)
_UNCOVERED = "the effects of a command that ran without a checkpoint"


@contextlib.asynccontextmanager
async def checkpointed(task: Task, change: FileChange) -> AsyncIterator[list[FileChange]]:
    """Logs a change before it is made. The body adds to the list what really happened."""
    await task.append_durably(EditBegan(change))
    if not change.moved_from and not change.unsaved:
        task.workspace.watcher.note_write(change.path, change.after)
    made: list[FileChange] = []
    try:
        yield made
    finally:
        task.append(Changed(tuple(made), time.time()))


async def record_effects(task: Task, watch: Watch, *, crashed: bool = False) -> None:
    workspace = task.workspace
    await workspace.editor.sync()
    try:
        async with workspace.writing:
            effects = await workspace.watcher.finish(watch, crashed=crashed)
    except (TooLarge, CheckpointError):
        task.append(Changed((), time.time(), (_UNCOVERED,)))
        return
    task.append(Changed(tuple(effects.changes), time.time(), tuple(effects.uncovered)))
    await workspace.editor.reload([workspace.root / change.path for change in effects.changes])


@contextlib.asynccontextmanager
async def checkpointed_command(task: Task) -> AsyncIterator[None]:
    slow = Notice("Recording this folder for undo. Only the first time takes this long.", "info")
    timer = asyncio.get_running_loop().call_later(_SLOW_CHECKPOINT, task.emit, slow)
    try:
        watch = await task.workspace.watcher.begin()
    except (TooLarge, CheckpointError) as error:
        cause = str(error) or _TOO_LARGE
        task.warn_once(f"Undo will not cover what commands change. {cause}")
        task.append(Changed((), time.time(), (_UNCOVERED,)))
        watch = None
    finally:
        timer.cancel()
    if watch:
        task.append(CommandBegan(watch))
    try:
        yield
    finally:
        if watch:
            await uninterrupted(record_effects(task, watch))
