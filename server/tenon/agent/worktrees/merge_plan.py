"""Works out the one `Edit` that brings a worktree's changes into a folder, and what it must leave out."""

import asyncio
import contextlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tenon.core.errors import ToolError
from tenon.task.undo.steps import WHOLE_FILE, Conflict, carry_change
from tenon.text.display import one_line
from tenon.text.line_ends import line_end
from tenon.tools.proposals import Change as EditChange
from tenon.tools.proposals import ContentChange, Edit, FileMove, TextChange
from tenon.workspace import disk
from tenon.workspace.checkpoints.changes import FileContent, data_of, decoded
from tenon.workspace.contents import content_at
from tenon.workspace.files import BinaryFileError, Snapshot
from tenon.workspace.workspace import Workspace
from tenon.workspace.worktrees.changes import Change

Contents = Mapping[str, FileContent | None]  # by name; None where there is no file


@dataclass(frozen=True)
class LeftOut:
    """A change of which a merge leaves all or a part in the worktree."""

    change: Change
    reason: str
    users_files: Contents | None = None  # what the change met, if it is in conflict

    @property
    def name(self) -> str:
        return self.change.name

    def describe(self) -> str:
        return f"{one_line(self.name, 1000)}: {self.reason}"


@dataclass
class MergePlan:
    root: Path
    writes: dict[Change, list[EditChange]] = field(default_factory=dict)  # for each change that needs any
    bases: dict[str, FileContent | None] = field(default_factory=dict)  # the worktree's, once it is merged
    left: list[LeftOut] = field(default_factory=list)
    freed: set[Path] = field(default_factory=set)  # the files that are deleted or moved away

    @property
    def names(self) -> list[str]:
        """The files that the edit changes."""
        return sorted(change.name for change in self.writes)

    @property
    def edit(self) -> Edit:
        writes = [write for writes in self.writes.values() for write in writes]
        return Edit(tuple(sorted(writes, key=_place_in_edit)))

    def remove_emptied_folders(self) -> None:
        """Remove the folders that the edit has left empty, as git does."""
        for path in self.freed:
            disk.remove_empty_folders(path, len(path.relative_to(self.root).parts) - 1)


@dataclass(frozen=True)
class _Target:
    """A file of the folder that is merged into, as its user sees it."""

    path: Path
    on_disk: FileContent | None
    seen: FileContent | None  # with any unsaved text
    snapshot: Snapshot | None = None  # if it is open in an editor


async def plan_merge(workspace: Workspace, root: Path, changes: Sequence[Change]) -> MergePlan:
    """Merge each change with the files in `root` as they are now. Nothing is written."""
    paths = [root / name for change in changes for name in names_of(change)]
    await workspace.editor.sync_files(paths)
    snapshots = {}
    for path in paths:
        with contextlib.suppress(BinaryFileError):
            await workspace.editor.load(path)
            if workspace.editor.buffer(path) and not (path.is_symlink() or path.is_dir()):
                snapshots[path] = await workspace.files.read(path)
    planner = _Planner(workspace, root, snapshots)
    # A new file may need the place of one that goes, so it is planned last.
    in_order = sorted(changes, key=lambda change: (change.before is None, bool(change.moved_from)))
    await asyncio.to_thread(planner.add_all, in_order)
    return planner.plan


def names_of(change: Change) -> list[str]:
    return [change.moved_from, change.name] if change.moved_from else [change.name]


class _Planner:
    def __init__(self, workspace: Workspace, root: Path, snapshots: Mapping[Path, Snapshot]) -> None:
        self.plan = MergePlan(root)
        self._workspace = workspace
        self._root = root
        self._snapshots = snapshots

    def add_all(self, changes: Sequence[Change]) -> None:
        for change in changes:
            try:
                self._add(change)
            except ToolError as error:
                self.plan.left.append(LeftOut(change, error.for_user))
            except OSError as error:
                self.plan.left.append(LeftOut(change, f"it cannot be read: {error.strerror}."))

    def _add(self, change: Change) -> None:
        targets = {name: self._target(self._root / name) for name in names_of(change)}
        if self._is_old_spelling(change):
            targets[change.name] = _Target(self._root / change.name, None, None)
        users_files = {name: target.seen for name, target in targets.items()}
        destination = targets[change.name]
        source = targets.get(change.moved_from)
        if source and not source.seen:
            source = None  # The file may have been moved here too.
        current = source or destination

        reason = ""
        if source and destination.seen:
            reason = f"the task moved {one_line(change.moved_from)} here, and you have a file of this name."
        elif change.after and not destination.seen:
            obstacle = self._obstacle(destination.path, source)
            reason = f"{one_line(obstacle)} is in its way." if obstacle else ""
        merged, conflict = carry_change(change.before, change.after, current.seen)
        if conflict and WHOLE_FILE in conflict.lines:
            reason = _describe_conflict(change, current.seen)
        if reason:
            self.plan.left.append(LeftOut(change, reason, users_files))
            return

        writes = self._move(source, destination, merged) if source else self._rewrite(destination, merged)
        if writes:
            self.plan.writes[change] = writes
        if source or (current.seen and not merged):
            self.plan.freed.add(current.path)
        self._move_base(change, conflict)
        if conflict:
            lines = ", ".join(map(str, conflict.lines))
            reason = f"you and the task both changed line {one_line(lines, 200)}."
            self.plan.left.append(LeftOut(change, reason, users_files))

    def _is_old_spelling(self, change: Change) -> bool:
        """Tell whether a move's new name only finds the old file, as it may on macOS and Windows."""
        path = self._root / change.name
        is_alike = disk.spelling_key(path) == disk.spelling_key(self._root / change.moved_from)
        return is_alike and path.exists() and path.name not in os.listdir(path.parent)

    def _move_base(self, change: Change, conflict: Conflict | None) -> None:
        if change.moved_from:
            self.plan.bases[change.moved_from] = None
        self.plan.bases[change.name] = (conflict.rest or change.before) if conflict else change.after

    def _target(self, path: Path) -> _Target:
        on_disk = content_at(path)
        snapshot = self._snapshots.get(path)
        if snapshot is None or snapshot.buffer is None:
            return _Target(path, on_disk, on_disk)
        self._workspace.editor.require_one_text(path)
        if not snapshot.buffer.unsaved:
            return _Target(path, on_disk, on_disk, snapshot)
        data = snapshot.codec.encode(snapshot.buffer.text)
        return _Target(path, on_disk, FileContent(data, self._workspace.mode(path)), snapshot)

    def _obstacle(self, path: Path, source: _Target | None) -> str:
        """Return the name of a file that stays and keeps a new file from this path, if there is one."""
        for blocker in self._blockers(path):
            if blocker not in self.plan.freed and not (source and blocker == source.path):
                return blocker.relative_to(self._root).as_posix()
        return ""

    def _blockers(self, path: Path) -> list[Path]:
        """Return the files that stand where the path needs a folder, or in a folder that stands at it."""
        for folder in reversed(path.relative_to(self._root).parents[:-1]):
            entry = self._root / folder
            if entry.is_symlink() or entry.is_file():
                return [entry]
        if not path.is_dir():
            return []
        return [entry for entry in path.rglob("*") if entry.is_symlink() or not entry.is_dir()]

    def _move(self, source: _Target, destination: _Target, merged: FileContent | None) -> list[EditChange]:
        if os.path.isdir(destination.path) or self._blockers(destination.path):
            # A move is checked before anything has made room for it.
            return [*self._rewrite(source, None), *self._rewrite(destination, merged)]
        self._workspace.require_movable(source.path, destination.path)
        return [*self._rewrite(source, merged), FileMove(source.path, destination.path)]

    def _rewrite(self, target: _Target, merged: FileContent | None) -> list[EditChange]:
        """Return what turns the target into `merged`. Text goes to its buffer, and all else to the disk."""
        if merged == target.seen:
            return []
        writes: list[EditChange] = []
        if merged and target.on_disk and merged.mode != target.on_disk.mode:
            writes.append(
                ContentChange(target.path, target.on_disk, replace(target.on_disk, mode=merged.mode))
            )
        text_change = self._as_text_change(target, merged)
        if text_change:
            return writes if data_of(merged) == data_of(target.seen) else [*writes, text_change]
        if self._workspace.files.is_unsaved(target.path):
            raise ToolError("it has unsaved changes, and the task changed more than its text. Save it first.")
        return [ContentChange(target.path, target.on_disk, merged)]

    def _as_text_change(self, target: _Target, merged: FileContent | None) -> TextChange | None:
        """Return the change for an open file's buffer, unless a buffer cannot hold it."""
        snapshot = target.snapshot
        if snapshot is None or snapshot.buffer is None:
            return None
        old = decoded(target.seen)
        new = decoded(merged)
        if old is None or new is None:
            return None
        if not snapshot.buffer.unsaved and line_end(old.text) != line_end(new.text):
            return None
        with contextlib.suppress(ToolError):
            if self._workspace.files.encode(snapshot, new.text) == data_of(merged):
                base = snapshot.buffer.text if snapshot.buffer.unsaved else old.text
                return TextChange(target.path, base, new.text, whole=False)
        return None


def _describe_conflict(change: Change, current: FileContent | None) -> str:
    if current is None and change.moved_from:
        return f"the task moved {one_line(change.moved_from)} here, which you have deleted or moved."
    if current is None:
        return "the task changed it, and you have deleted or moved it."
    if change.after is None:
        return "the task deleted it, and you have changed it."
    if change.before is None:
        return "you and the task both created it."
    return "you and the task both changed it, and it cannot be merged by lines."


def _place_in_edit(write: EditChange) -> int:
    """Order the writes so that a file changes under its old name, and a new one finds its place free."""
    match write:
        case ContentChange(before=None):
            return 3
        case FileMove():
            return 2
        case TextChange():
            return 1
    return 0
