"""Notices the agent's edits that went away with an unsaved buffer, and those that have come back."""

import asyncio
import contextlib
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tenon.core.errors import ToolError
from tenon.core.events import Notice
from tenon.task.change_ledger import ChangeLedger
from tenon.task.records import EditsLost, EditsRestored, FilesChanged
from tenon.task.task import Task
from tenon.text.display import one_line
from tenon.text.merge import holds_change
from tenon.workspace import disk
from tenon.workspace.checkpoints.changes import FileChange, decoded, squash
from tenon.workspace.checkpoints.store import CheckpointError
from tenon.workspace.editors.dropped_buffers import DroppedBuffer
from tenon.workspace.workspace import Workspace


@dataclass
class _BufferEdits:
    """The standing edits that one buffer took between two saves."""

    path: str  # the file's name now, after any moves
    disk_time: int
    by_turn: dict[int, list[FileChange]] = field(default_factory=dict)
    moved_in_turn: int = 0

    @property
    def changes(self) -> list[FileChange]:
        return [change for changes in self.by_turn.values() for change in changes]


def needs_checking(task: Task) -> bool:
    """Tell quickly whether `check_buffer_edits` may find anything."""
    return bool(task.state.ledger.standing_losses() or _at_risk(task))


async def check_buffer_edits(task: Task) -> bool:
    """Bring the log, which must be held, in line with the buffers. Return whether an edit was lost."""
    async with task.workspace.checking_edits:
        restored = []
        for loss in task.state.ledger.standing_losses():
            with contextlib.suppress(ToolError, CheckpointError):
                if await _settle_if_back(task, loss):
                    restored.append(loss.path)
        if restored:
            _announce_restored(task, restored)
        names = []
        for edits in _at_risk(task):
            with contextlib.suppress(ToolError, CheckpointError):
                if await _is_lost(task, edits):
                    names.append(edits.path)
                    for turn, changes in edits.by_turn.items():
                        task.append(EditsLost(edits.path, max(turn, edits.moved_in_turn), tuple(changes)))
        if names:
            task.announce(Notice(_describe(task, names), topic="lost_edit"))
        return bool(names)


def describe_losses(task: Task) -> str:
    """Return what to tell the user of the edits that are still lost, if there are any."""
    names = [loss.path for loss in task.state.ledger.standing_losses()]
    return _describe(task, names) if names else ""


def _describe(task: Task, names: Sequence[str]) -> str:
    return (
        f"Tenon's edits to {_listed(names)} were never saved, and are gone with the editor's unsaved text. "
        f"To bring them back, run `tenon redo {task.id}` (`/redo` in a chat)."
    )


def _announce_restored(task: Task, names: Sequence[str]) -> None:
    text = f"Tenon's edits to {_listed(names)} are back."
    is_any_lost = bool(task.state.ledger.standing_losses())
    task.announce(Notice(text, "info", topic=None if is_any_lost else "edits_back"))


def _listed(names: Sequence[str]) -> str:
    return one_line(", ".join(dict.fromkeys(names)), 1000)


def _at_risk(task: Task) -> list[_BufferEdits]:
    """Return the edits whose buffer is known to have gone, and that no save is known to have kept."""
    workspace = task.workspace
    ledger = task.state.ledger
    if not ledger.has_buffer_edits:
        return []
    dropped = _dropped_buffers(workspace)
    at_risk = []
    for edits in _buffer_edits(ledger):
        if task.state.worktree_steps.has_taken(edits.path, max(edits.by_turn)):
            continue  # Its unsaved text was taken too, so the buffer is free to go.
        path = workspace.root / edits.path
        was_never_saved = edits.disk_time and edits.disk_time == disk.time_of(path)
        record = ledger.record_of(edits.changes[-1]) if was_never_saved or path in dropped else None
        if record is None:
            continue
        was_dropped = path in dropped and dropped[path].time >= record.time
        if was_dropped or (was_never_saved and workspace.editor.has_closed(path, record.holder)):
            at_risk.append(edits)
    return at_risk


def _dropped_buffers(workspace: Workspace) -> dict[Path, DroppedBuffer]:
    """Return the dropped texts, with the project's own, into which a worktree may have been merged."""
    return workspace.original.dropped_buffers.current() | workspace.dropped_buffers.current()


def _buffer_edits(ledger: ChangeLedger) -> list[_BufferEdits]:
    found: list[_BufferEdits] = []
    for turn in ledger.standing_turns():
        for change in ledger.standing(turn):
            if change.moved_from:
                for edits in found:
                    if edits.path == change.moved_from:
                        edits.path = change.path
                        edits.moved_in_turn = turn
            elif change.unsaved:
                key = (change.path, change.disk_time)
                same = [edits for edits in found if (edits.path, edits.disk_time) == key]
                if not same:
                    same = [_BufferEdits(*key)]
                    found += same
                same[0].by_turn.setdefault(turn, []).append(change)
    return found


async def _is_lost(task: Task, edits: _BufferEdits) -> bool:
    workspace = task.workspace
    path = workspace.root / edits.path
    if edits.disk_time != disk.time_of(path):
        # The edit may have been saved and later replaced by the user, unless the buffer still had it.
        dropped = _dropped_buffers(workspace).get(path)
        if not (dropped and await _holds_any(workspace, dropped.text, edits.changes)):
            return False
    text = (await workspace.files.read(path)).text
    return not await _holds_any(workspace, text, edits.changes)


async def _settle_if_back(task: Task, loss: EditsLost) -> bool:
    """Count a lost edit again once it is in the text, as after an editor has restored its session.

    Return whether it has come back in that way.
    """
    workspace = task.workspace
    path = workspace.root / loss.path
    text = (await workspace.files.read(path)).text
    if not await _holds_all(workspace, text, loss.changes):
        return False
    ledger = task.state.ledger
    others = [change for change in ledger.net_changes(ledger.standing_turns()) if change.path == loss.path]
    for other in others:
        before = decoded(await workspace.store.get(other.before))
        after = decoded(await workspace.store.get(other.after))
        had_it = before and await _holds_all(workspace, before.text, loss.changes)
        if after and not had_it and await _holds_all(workspace, after.text, loss.changes):
            # The model has made the edit again, and it must not count twice.
            task.append(EditsRestored(loss.path, loss.turn, FilesChanged((), time.time())))
            return False
    changes = tuple(replace(change, path=loss.path) for change in loss.changes)
    changed = FilesChanged(changes, time.time(), holder=workspace.editor.holder_id(path))
    task.append(EditsRestored(loss.path, loss.turn, changed))
    workspace.note_edit(path)
    return True


async def _holds_any(workspace: Workspace, text: str | None, changes: Sequence[FileChange]) -> bool:
    return any([await _holds(workspace, text, change) for change in squash(changes)])


async def _holds_all(workspace: Workspace, text: str | None, changes: Sequence[FileChange]) -> bool:
    return all([await _holds(workspace, text, change) for change in squash(changes)])


async def _holds(workspace: Workspace, text: str | None, change: FileChange) -> bool:
    before = decoded(await workspace.store.get(change.before))
    after = decoded(await workspace.store.get(change.after))
    if text is None or before is None or after is None:
        return False
    return await asyncio.to_thread(holds_change, before.text, after.text, text)
