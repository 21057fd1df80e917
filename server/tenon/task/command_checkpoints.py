"""Logs how a command found the workspace, and afterwards what it changed."""

import asyncio
import contextlib
import os
import tempfile
import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tenon.core.cancellation import uninterrupted
from tenon.core.client_environment import environ
from tenon.core.events import Notice
from tenon.task.buffer_merge import OpenFiles, merge_with_typing
from tenon.task.records import ChangesAmended, CommandBegan, FilesChanged, UnrecordedEffects
from tenon.task.task import Task
from tenon.task.unreported_saves import noticing_saves
from tenon.workspace import disk
from tenon.workspace.checkpoints.changes import FileChange
from tenon.workspace.checkpoints.command_line_files import CommandLineFiles
from tenon.workspace.checkpoints.command_watcher import CommandEffects, FolderBaseline
from tenon.workspace.checkpoints.journals import Journal
from tenon.workspace.checkpoints.new_files import CheckpointTooLargeError, is_cache
from tenon.workspace.checkpoints.store import CheckpointError

_SLOW_CHECKPOINT = 3.0  # seconds
_RETRIED_FOR = 24 * 3600  # seconds; after that the store may have dropped the tree
_TOO_LARGE = (
    "This folder is too large for checkpoints: add generated files to .gitignore, or work in a subfolder. "
    "Edits are still covered."
)
_UNCOVERED = "the effects of a command that ran without a checkpoint"


@dataclass
class CommandCheckpoint:
    journals: Sequence[Journal] = ()
    still_running: bool = False  # for the body to set, if the command goes on in the background
    # These are set afterwards.
    changed: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list)  # for the model, on merges with the user's typing

    def others_wrote(self) -> list[Path]:
        """Return the files and folders that editors and other tasks have reported so far."""
        return [journal.root / name for journal in self.journals for name in journal.read().by_name]


@contextlib.asynccontextmanager
async def checkpointed_command(task: Task, named: CommandLineFiles) -> AsyncIterator[CommandCheckpoint]:
    """Record whatever the body writes, so that it can be undone, and merge it with what the user types."""
    task = task.ledger_owner
    old_times = {path: disk.time_of(path) for path in named.written & named.existing}
    open_files = await OpenFiles.of(task.workspace)
    baselines = await _record_baselines(task, named)
    watcher = task.workspace.watcher
    journals = [watcher.journal(baseline.folder, baseline.journal) for baseline in baselines]
    checkpoint = CommandCheckpoint(journals)

    async def finish() -> None:
        gone = [path for path in named.existing if not os.path.lexists(path)]
        effects = await record_effects(task, baselines, running=checkpoint.still_running, gone=gone)
        changes = [change for change in effects.changes if not change.git]
        checkpoint.changed = tuple(change.path for change in changes)
        overwritten = [path for path, old_time in old_times.items() if disk.time_of(path) != old_time]
        _log_uncovered_writes(task, baselines, overwritten)
        checkpoint.notes = await merge_with_typing(task, open_files, changes, effects.saves)

    try:
        async with noticing_saves(task.workspace, named):
            yield checkpoint
    finally:
        await uninterrupted(finish())


async def record_effects(
    task: Task,
    baselines: Sequence[FolderBaseline],
    *,
    crashed: bool = False,
    running: bool = False,
    gone: Sequence[Path] = (),
) -> CommandEffects:
    """Log a record for each folder, and return the effects in all of them."""
    watcher = task.workspace.watcher
    end_times = [time.time_ns() if running else watcher.time_of_end(baseline) for baseline in baselines]
    await task.workspace.editor.sync()
    await task.workspace.editor.reports_taken()
    total = CommandEffects()
    records = []
    for baseline, ended in zip(baselines, end_times, strict=True):
        try:
            effects = await watcher.finish(baseline, ended, afterwards=crashed, gone=gone)
        except (CheckpointError, OSError, CheckpointTooLargeError) as error:
            record = _record_of(CommandEffects(uncovered=[_UNCOVERED]), baseline)
            if not isinstance(error, CheckpointTooLargeError):
                # `amend_commands` will try again.
                record = replace(record, unrecorded=UnrecordedEffects(baseline, ended))
            records.append(record)
            continue
        records.append(_record_of(effects, baseline))
        total.changes.extend(effects.changes)
        total.uncovered.extend(effects.uncovered)
        total.saves.update(effects.saves)
    for record in records:
        task.append(record)
    return total


async def amend_commands(task: Task) -> None:
    """Take in what editors reported late, and work out the effects that git failed to record."""
    ledger = task.state.ledger
    watcher = task.workspace.watcher
    for turn in ledger.standing_turns():
        if ledger.is_partly_undone(turn):
            continue
        for record in list(ledger.changed[turn]):
            amended = record
            if record.unrecorded and time.time() - record.time < _RETRIED_FOR:
                baseline = record.unrecorded.watch
                with contextlib.suppress(CheckpointTooLargeError, CheckpointError, OSError):
                    effects = await watcher.finish(baseline, record.unrecorded.ended, afterwards=True)
                    amended = _record_of(effects, baseline)
            elif record.journal:
                amended = replace(record, changes=_without_others_writes(task, record))
            if amended != record:
                task.append(ChangesAmended(amended))


def _without_others_writes(task: Task, record: FilesChanged) -> tuple[FileChange, ...]:
    journal = task.workspace.watcher.journal(record.folder, record.journal)
    entries = journal.read()
    if not entries.by_name:
        return record.changes

    def is_explained(change: FileChange) -> bool:
        name = (task.workspace.root / change.path).relative_to(journal.root).as_posix()
        return entries.explain(replace(change, path=name))

    return tuple(change for change in record.changes if not is_explained(change))


async def _record_baselines(task: Task, named: CommandLineFiles) -> list[FolderBaseline]:
    watcher = task.workspace.watcher
    slow_notice = Notice("Recording this folder for undo. Only the first time takes this long.", "info")
    timer = asyncio.get_running_loop().call_later(_SLOW_CHECKPOINT, task.emit, slow_notice)
    baselines = []
    try:
        folders = watcher.folders(task.other_folders, whole_repository=named.changes_git)
        for folder in folders:
            try:
                baselines.append(await watcher.begin(folder, named))
            except (CheckpointTooLargeError, CheckpointError) as error:
                where = f" in {folder}" if folder else ""
                task.warn_once(f"Undo will not cover what commands change{where}. {str(error) or _TOO_LARGE}")
                task.append(FilesChanged((), time.time(), uncovered=(_UNCOVERED + where,)))
                if Path(folder) in task.workspace.root.parents:
                    folders.append("")  # The task's own part of it may well be small enough.
        if baselines:
            task.append(CommandBegan(baselines[0], tuple(baselines[1:])))
    except BaseException:
        for baseline in baselines:
            watcher.abandon(baseline)
        raise
    finally:
        timer.cancel()
    return baselines


def _log_uncovered_writes(task: Task, baselines: Sequence[FolderBaseline], written: list[Path]) -> None:
    """Name what the command line overwrote or removed in a bulk folder or outside, which no tree shows."""
    workspace = task.workspace
    watched_folders: set[Path] = set()
    bulk_folders: set[Path] = set()
    for baseline in baselines:
        folder = workspace.root / baseline.folder
        watched_folders.add(folder)
        bulk_folders.update(folder / name for name in baseline.tree.bulk)
    temporary_folder = Path(environ().get("TMPDIR") or tempfile.gettempdir())

    def is_uncovered(path: Path) -> bool:
        if bulk_folders.intersection(path.parents):
            return True
        return watched_folders.isdisjoint(path.parents) and path.parent != temporary_folder

    names = [workspace.files.label(path) for path in written if is_uncovered(path)]
    uncovered = sorted(name for name in names if not is_cache(name))
    if uncovered:
        task.append(FilesChanged((), time.time(), uncovered=tuple(uncovered)))


def _record_of(effects: CommandEffects, baseline: FolderBaseline) -> FilesChanged:
    uncovered = tuple(sorted(set(effects.uncovered)))
    return FilesChanged(
        tuple(effects.changes), time.time(), uncovered, journal=baseline.journal, folder=baseline.folder
    )
