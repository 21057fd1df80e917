"""Makes a task whole again after a cancellation or a crash. Nothing is ever run a second time."""

import asyncio
import contextlib
import os
import time

from tenon.core.errors import ToolError
from tenon.core.events import Event, ToolFinished, ToolStarted, TurnEnded, TurnStarted
from tenon.core.results import ToolOutcome
from tenon.task.command_checkpoints import amend_commands, record_effects
from tenon.task.records import CommandBegan, EditBegan, FilesChanged, Redone, RemainingChanges, Undone
from tenon.task.task import Task
from tenon.task.turn_stats import with_turn_stats
from tenon.task.undo.reversal import REDO
from tenon.workspace import disk
from tenon.workspace.checkpoints.changes import FileChange, data_of, squash
from tenon.workspace.contents import content_at

_UNKNOWN = (
    "This call was interrupted, and may have taken effect in whole or in part. Check before you repeat it."
)
_NOT_RUN = "This call did not run: the turn was interrupted before it."


async def recover(task: Task) -> None:
    """Close a turn or an undo that never ended. Call this after taking the lock on a log."""
    if task.state.ledger.reverting:
        await _close_reversal(task)
    if task.state.in_turn:
        await repair(task, crashed=True)
        ending = TurnEnded("failed", error="Tenon stopped during this turn.", fixes=("continue",))
        task.append(with_turn_stats(ending, task.state))
    elif task.state.unfinished:  # A merge edits files between turns.
        await repair(task, crashed=True)
    await amend_commands(task)


async def repair(task: Task, *, crashed: bool = False) -> None:
    """Log what an interrupted edit or command changed, and answer the calls that are still open."""
    match task.state.unfinished:
        case CommandBegan(baseline, others):
            await record_effects(task, (baseline, *others), crashed=crashed)
        case EditBegan():
            await _close_edit(task, task.state.unfinished)

    running = _running_calls(task.state.events)
    were_held = task.state.calls_are_held
    for index, call in enumerate(list(task.state.open_calls.values())):
        may_have_run = (call.id in running or index == 0) and not were_held
        task.answer(call, ToolOutcome(_UNKNOWN if may_have_run else _NOT_RUN, is_error=True))
    for call_id in running:
        finished = ToolFinished(call_id, ok=False, summary="interrupted")
        if crashed:
            task.append(finished)
        else:
            task.announce(finished)


def _running_calls(events: list[Event]) -> list[str]:
    """Return the ids of the last turn's calls that have started and not finished, oldest first."""
    turn_start = len(events)
    while turn_start > 0 and not isinstance(events[turn_start - 1], TurnStarted):
        turn_start -= 1
    running: dict[str, None] = {}
    for event in events[turn_start:]:
        if isinstance(event, ToolStarted):
            running[event.id] = None
        elif isinstance(event, ToolFinished):
            running.pop(event.id, None)
    return list(running)


async def _close_edit(task: Task, edit: EditBegan) -> None:
    changes = [change for change in (edit.change, *edit.more) if await _took_effect(task, change)]
    task.append(FilesChanged(tuple(changes), time.time()))


async def _close_reversal(task: Task) -> None:
    """Log how far an interrupted undo or redo got.

    No turn counts as undone by it, so that running the undo again goes no further than was meant.
    """
    ledger = task.state.ledger
    steps = list(ledger.reverting)
    if not await _took_effect(task, steps[-1].change):
        steps.pop()
    done = tuple(step.change for step in steps)

    def unsettled(turn: int, changes: list[FileChange]) -> tuple[FileChange, ...]:
        settled: set[int] = set()
        for step in steps:
            if step.turn == turn:
                settled.update(step.settles)
        return tuple(change for index, change in enumerate(changes) if index not in settled)

    turns = sorted({step.turn for step in ledger.reverting} - {REDO})
    if turns:
        left = tuple(RemainingChanges(turn, unsettled(turn, ledger.standing(turn))) for turn in turns)
        task.append(Undone((), done, left))
    else:
        undone = squash(ledger.undos[-1].changes) if ledger.undos else []
        task.append(Redone(done, unsettled(REDO, undone)))


async def _took_effect(task: Task, change: FileChange) -> bool:
    if change.git:
        return False  # The next undo sees for itself whether git is back.
    workspace = task.workspace
    path = workspace.root / change.path
    old = None
    if os.path.lexists(disk.temp_file_of(path)):
        with contextlib.suppress(ToolError, OSError):
            old = data_of(await workspace.store.get(change.before))
    with contextlib.suppress(OSError):
        await asyncio.to_thread(disk.recover_write, path, old)
    if change.moved_from:
        done = not os.path.lexists(workspace.root / change.moved_from)
    elif change.unsaved:
        done = True  # Undoing a change that a buffer never got does nothing.
    else:
        try:
            current = await asyncio.to_thread(content_at, path)
            before = await workspace.store.get(change.before)
            after = await workspace.store.get(change.after)
        except (ToolError, OSError):
            return False
        done = data_of(current) != data_of(before) or (current is not None and current == after)
    if not done:
        disk.remove_empty_folders(path, change.made_folders)
    return done
