"""Makes a task whole again after a cancellation or a crash. Nothing is ever run a second time."""

import asyncio
import contextlib
import os
import time

from tenon.core.errors import ToolError
from tenon.core.events import ToolFinished, ToolStarted, TurnEnded, TurnStarted
from tenon.core.results import Result
from tenon.task.checkpointing import record_effects
from tenon.task.records import Changed, CommandBegan, EditBegan
from tenon.task.task import Task
from tenon.workspace import disk
from tenon.workspace.checkpoints.changes import FileChange

_UNKNOWN = (
    "This call was interrupted, and may have taken effect in whole or in part. Check before you repeat it."
)
_NOT_RUN = "This call did not run: the turn was interrupted before it."


async def recover(task: Task) -> None:
    """For whoever takes the lock on a log whose last turn never ended."""
    if task.state.in_turn:
        await repair(task, crashed=True)
        task.append(TurnEnded("failed", error="Tenon stopped during this turn."))


async def repair(task: Task, *, crashed: bool = False) -> None:
    match task.state.unfinished:
        case CommandBegan(watch):
            await record_effects(task, watch, crashed=crashed)
        case EditBegan(change):
            task.append(Changed((change,) if await _took_effect(task, change) else (), time.time()))

    for position, call in enumerate(list(task.state.open_calls.values())):
        task.answer(call, Result(_NOT_RUN if position else _UNKNOWN, is_error=True))
    for event in reversed(task.state.events):
        if isinstance(event, ToolStarted):
            (task.append if crashed else task.announce)(
                ToolFinished(event.id, ok=False, summary="interrupted")
            )
        if isinstance(event, ToolStarted | ToolFinished | TurnStarted):
            break


async def _took_effect(task: Task, change: FileChange) -> bool:
    workspace = task.workspace
    path = workspace.root / change.path
    with contextlib.suppress(OSError):
        await asyncio.to_thread(disk.remove_drafts, path)
    if change.moved_from:
        done = not os.path.lexists(workspace.root / change.moved_from)
    elif change.unsaved:
        done = True  # Undoing a change that a buffer never got does nothing.
    else:
        try:
            now, before = await workspace.on_disk(path), await workspace.store.get(change.before)
        except (ToolError, OSError):
            return False
        done = (now and now.data) != (before and before.data)
    if not done:
        disk.remove_empty_folders(path, change.made_folders)
    return done
