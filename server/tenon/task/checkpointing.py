"""Logs what is about to change files, and then what really did."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tenon.core.cancelling import uninterrupted
from tenon.core.events import Notice
from tenon.task.records import Amended, Changed, CommandBegan, EditBegan, Unrecorded
from tenon.task.task import Task
from tenon.workspace.checkpoints.changes import FileChange
from tenon.workspace.checkpoints.commands import Effects, Watch
from tenon.workspace.checkpoints.journals import Journal
from tenon.workspace.checkpoints.named_files import files_named
from tenon.workspace.checkpoints.others import note_buffer_edit, note_writes
from tenon.workspace.checkpoints.store import CheckpointError
from tenon.workspace.checkpoints.trees import TooLarge

_SLOW_CHECKPOINT = 3.0  # seconds
_RETRIED_FOR = 24 * 3600  # seconds; after that the store may have dropped the tree
_TOO_LARGE = (
    "This folder is too large for checkpoints: add generated files to .gitignore, or work in a subfolder. "
    "Edits are still covered."
)
_UNCOVERED = "the effects of a command that ran without a checkpoint"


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
        task.append(Changed(tuple(made), time.time()))
    if change.unsaved and made and not made[0].unsaved:
        await note_writes(store, [(path, change.after)])


@dataclass
class CommandCheckpoint:
    still_running: bool = False  # for the body to set, if the command goes on in the background
    changed: tuple[str, ...] = ()  # afterwards, the files that undo would take back


async def record_effects(
    task: Task,
    watch: Watch,
    *,
    crashed: bool = False,
    still_running: bool = False,
    named: Sequence[Path] = (),
) -> Changed:
    workspace = task.workspace
    ended = None if still_running else workspace.watcher.time_of_end(watch)
    record = Changed((), time.time(), (_UNCOVERED,), journal=watch.journal)
    await workspace.editor.reports_taken()
    try:
        record = _record_of(
            await workspace.watcher.finish(watch, ended, afterwards=crashed, named=named), watch
        )
    except (CheckpointError, OSError):
        record = replace(record, unrecorded=Unrecorded(watch, ended or time.time_ns()))
    except TooLarge:
        pass
    task.append(record)
    await workspace.editor.sync()
    names = (*(change.path for change in record.changes), *record.doubtful, *record.uncovered)
    await workspace.editor.reload([workspace.root / name for name in names])
    return record


async def amend_commands(task: Task) -> None:
    """Takes in what editors reported late, and works out the effects that git failed to record."""
    ledger, workspace = task.state.ledger, task.workspace
    for turn in ledger.standing_turns():
        for record in [] if ledger.is_partly_undone(turn) else list(ledger.changed[turn]):
            amended = record
            if record.unrecorded and time.time() - record.time < _RETRIED_FOR:
                watch, ended = record.unrecorded.watch, record.unrecorded.ended
                with contextlib.suppress(TooLarge, CheckpointError, OSError):
                    amended = _record_of(await workspace.watcher.finish(watch, ended, afterwards=True), watch)
            elif record.journal and (notes := Journal(workspace.root, record.journal).read()).by_name:
                own = tuple(one for one in record.changes if not notes.explain(one))
                theirs = tuple(one.path for one in record.changes if notes.explain(one))
                amended = replace(record, changes=own, doubtful=record.doubtful + theirs)
            if amended != record:
                task.append(Amended(amended))


def _record_of(effects: Effects, watch: Watch) -> Changed:
    uncovered, doubtful = tuple(sorted(effects.uncovered)), tuple(sorted(effects.doubtful))
    return Changed(tuple(effects.changes), time.time(), uncovered, doubtful, watch.journal)


@contextlib.asynccontextmanager
async def checkpointed_command(task: Task, line: str) -> AsyncIterator[CommandCheckpoint]:
    task = task.owner
    named = await asyncio.to_thread(files_named, line, task.workspace.root)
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
    checkpoint = CommandCheckpoint()
    try:
        yield checkpoint
    finally:
        if watch:
            record = await uninterrupted(
                record_effects(task, watch, still_running=checkpoint.still_running, named=named)
            )
            checkpoint.changed = tuple(change.path for change in record.changes)
