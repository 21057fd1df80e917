"""Makes a task whole again after a cancellation or a crash. Nothing is ever run a second time."""

import asyncio
import contextlib
import os
import time
from itertools import takewhile

from tenon.core.errors import ToolError
from tenon.core.events import ToolFinished, ToolStarted, TurnEnded, TurnStarted
from tenon.core.results import ToolOutcome
from tenon.task.command_checkpoints import amend_commands, record_effects
from tenon.task.records import CommandBegan, EditBegan, FilesChanged, Redone, RemainingChanges, Undone
from tenon.task.task import Task
from tenon.task.turn_stats import measured
from tenon.workspace import disk
from tenon.workspace.checkpoints.changes import FileChange, squash

_UNKNOWN = (
    "This call was interrupted, and may have taken effect in whole or in part. Check before you repeat it."
)
_NOT_RUN = "This call did not run: the turn was interrupted before it."


async def recover(task: Task) -> None:
    """For whoever takes the lock on a log, whose last turn or undo may never have ended."""
    if task.state.ledger.reverting:
        await _close_reversal(task)
    if task.state.in_turn:
        await repair(task, crashed=True)
        task.append(measured(TurnEnded("failed", error="Tenon stopped during this turn."), task.state))
    await amend_commands(task)


async def repair(task: Task, *, crashed: bool = False) -> None:
    match task.state.unfinished:
        case CommandBegan(watch, others):
            await record_effects(task, (watch, *others), crashed=crashed)
        case EditBegan(change):
            task.append(FilesChanged((change,) if await _took_effect(task, change) else (), time.time()))

    running: dict[str, None] = {}
    for event in reversed(
        list(takewhile(lambda one: not isinstance(one, TurnStarted), reversed(task.state.events)))
    ):
        if isinstance(event, ToolStarted):
            running[event.id] = None
        elif isinstance(event, ToolFinished):
            running.pop(event.id, None)
    were_held = task.state.calls_are_held
    for position, call in enumerate(list(task.state.open_calls.values())):
        may_have_run = (call.id in running or not position) and not were_held
        task.answer(call, ToolOutcome(_UNKNOWN if may_have_run else _NOT_RUN, is_error=True))
    for call_id in running:
        (task.append if crashed else task.announce)(ToolFinished(call_id, ok=False, summary="interrupted"))


async def _close_reversal(task: Task) -> None:
    """No turn counts as undone by it, so that running the undo again goes no further than was meant."""
    ledger = task.state.ledger
    steps = (
        ledger.reverting if await _took_effect(task, ledger.reverting[-1].change) else ledger.reverting[:-1]
    )
    done = tuple(step.change for step in steps)

    def rest(turn: int, changes: list[FileChange]) -> tuple[FileChange, ...]:
        settled = {place for step in steps if step.turn == turn for place in step.settles}
        return tuple(change for place, change in enumerate(changes) if place not in settled)

    if turns := sorted({step.turn for step in ledger.reverting} - {0}):
        task.append(
            Undone(
                (), done, tuple(RemainingChanges(turn, rest(turn, ledger.standing(turn))) for turn in turns)
            )
        )
    else:
        task.append(Redone(done, rest(0, squash(ledger.undos[-1].changes) if ledger.undos else [])))


async def _took_effect(task: Task, change: FileChange) -> bool:
    if change.git:
        return False  # The next undo sees for itself whether git is back.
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
            after = await workspace.store.get(change.after)
        except (ToolError, OSError):
            return False
        done = (now and now.data) != (before and before.data) or (now is not None and now == after)
    if not done:
        disk.remove_empty_folders(path, change.made_folders)
    return done
