"""Takes changes back, and leaves whatever the user did since."""

import asyncio
import os
import stat
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

from tenon.core.errors import ToolError
from tenon.text.encoding import Codec, decode, is_binary
from tenon.text.merge import merge
from tenon.workspace import disk
from tenon.workspace.checkpoints.changes import Content, FileChange, squash
from tenon.workspace.checkpoints.store import CheckpointError
from tenon.workspace.files import BinaryFile
from tenon.workspace.workspace import Workspace

_ATTEMPTS = 5  # against a user who keeps typing


@dataclass
class Reversal:
    changes: list[FileChange] = field(default_factory=list)  # what was done; reversing these is a redo
    conflicts: list[str] = field(default_factory=list)  # sentences
    out_of_reach: list[str] = field(default_factory=list)  # files whose change lives only in a buffer
    failures: list[str] = field(default_factory=list)  # sentences on what another try may fix

    @property
    def settled(self) -> bool:
        return not (self.out_of_reach or self.failures)


class _Hindered(ToolError):
    """By something that passes, so the change stays open for another try."""


@dataclass(frozen=True)
class _Step:
    before: Content | None
    after: Content | None
    unsaved: bool


async def reverse(workspace: Workspace, changes: Sequence[FileChange]) -> Reversal:
    """Doing it twice does no harm, so an undo that was cut short can be run again."""
    reversal = Reversal()
    newest_first = squash(changes)[::-1]
    await workspace.store.require(newest_first)
    async with workspace.writing:
        await workspace.editor.sync()
        for are_moves, run in groupby(newest_first, key=lambda change: bool(change.moved_from)):
            by_file: dict[str, list[FileChange]] = {}
            for change in run:
                if are_moves:
                    await _move_back(workspace, change, reversal)
                else:
                    by_file.setdefault(change.path, []).append(change)
            # Removals come first: a file may stand where a folder was, or the other way round.
            in_order = sorted(by_file.values(), key=lambda own: own[-1].before is not None)
            async for own in workspace.store.reading_ahead(in_order):
                try:
                    await _reverse_file(workspace, own, reversal)
                except (_Hindered, CheckpointError) as error:
                    reversal.failures.append(f"{own[0].path}: {error}")
                except (ToolError, FileExistsError, NotADirectoryError) as error:
                    reversal.conflicts.append(f"{own[0].path}: {error}")
                except OSError as error:
                    reversal.failures.append(f"{own[0].path}: {error.strerror}. Fix that and try again.")
        # A folder may outlive the file that it was made for.
        for change in reversed(changes):
            path = workspace.root / change.path
            if change.made_folders and change.before is None and not _is_behind_link(path):
                disk.remove_empty_folders(path, change.made_folders)
    return reversal


async def _move_back(workspace: Workspace, change: FileChange, reversal: Reversal) -> None:
    now, origin = workspace.root / change.path, workspace.root / change.moved_from
    if os.path.lexists(origin) and not os.path.lexists(now):
        return
    made = disk.missing_folders(origin)
    try:
        await workspace.move(now, origin)
    except ToolError:
        reversal.conflicts.append(
            f"{change.path} was not moved back: it is gone or unsaved, or {change.moved_from} is taken."
        )
        return
    disk.remove_empty_folders(now, change.made_folders)
    reversal.changes.append(FileChange(change.moved_from, moved_from=change.path, made_folders=made))


async def _reverse_file(workspace: Workspace, changes: list[FileChange], reversal: Reversal) -> None:
    name, store = changes[0].path, workspace.store
    path = workspace.root / name
    if _is_behind_link(path):
        raise ToolError("its folder is now a link, so it was left alone.")
    steps = [_Step(await store.get(one.before), await store.get(one.after), one.unsaved) for one in changes]
    if workspace.editor.buffer(path) and await _reverse_in_buffer(workspace, path, steps, reversal):
        return
    if path.is_dir() and not path.is_symlink():
        if steps[-1].before is None:
            return
        raise ToolError("it is now a folder, so it was left alone.")

    current = await workspace.on_disk(path)
    wanted, lines = current, list[int]()
    for step in steps:
        earlier, clashes = await asyncio.to_thread(_step_back, wanted, step)
        if step.unsaved and earlier == wanted:
            if not workspace.editor.capabilities.buffers and name not in reversal.out_of_reach:
                reversal.out_of_reach.append(name)
            continue
        wanted, lines = earlier, lines + clashes
    _name_conflicts(name, lines, reversal)
    if wanted != current:
        made = disk.missing_folders(path)
        before = changes[0].after if current == steps[0].after else await store.put(current)
        after = changes[-1].before if wanted == steps[-1].before else await store.put(wanted)
        done = FileChange(name, before, after, made_folders=made)
        workspace.watcher.note_write(name, done.after)
        await _put_on_disk(workspace, path, current, wanted)
        reversal.changes.append(done)
    if wanted is None:
        disk.remove_empty_folders(path, changes[-1].made_folders)


async def _reverse_in_buffer(
    workspace: Workspace, path: Path, steps: list[_Step], reversal: Reversal
) -> bool:
    """False if the buffer holds none of the change, which is then the disk's matter."""
    files, store = workspace.files, workspace.store
    name = files.label(path)
    for _ in range(_ATTEMPTS):
        try:
            snapshot = await files.read(path)
        except BinaryFile:
            return False
        if snapshot.buffer is None or (steps[-1].before is None and not snapshot.buffer.unsaved):
            return False
        if steps[-1].before is None:
            raise ToolError("it has unsaved changes, so it was not deleted.")
        text, lines = snapshot.buffer.text, list[int]()
        for step in steps:
            before, after = await asyncio.to_thread(_texts, step.before, step.after)
            if before is not None and after is not None:
                merged = await asyncio.to_thread(merge, after, before, text, adjacent_conflicts=False)
                text, lines = merged.text, [*lines, *merged.conflicts]
        if text == snapshot.buffer.text:
            _name_conflicts(name, lines, reversal)
            return bool(lines)
        mode = workspace.mode(path)
        old, new = [
            await store.put(Content(files.encode(snapshot, one), mode))
            for one in (snapshot.buffer.text, text)
        ]
        if await files.write(snapshot, text):
            _name_conflicts(name, lines, reversal)
            reversal.changes.append(FileChange(name, old, new, unsaved=workspace.note_edit(path)))
            return True
    raise _Hindered("it kept changing in the editor. Try again.")


def _step_back(current: Content | None, step: _Step) -> tuple[Content | None, list[int]]:
    """What the file should hold, and the lines in conflict; 0 stands for the whole file."""
    before, after = step.before, step.after
    if current and before and after and not (current.is_link or before.is_link or after.is_link):
        mode = current.mode
        if mode == after.mode:
            mode = before.mode
        elif (before.mode ^ after.mode) & stat.S_IXUSR:
            mode = mode | (mode & 0o444) >> 2 if before.mode & stat.S_IXUSR else mode & ~0o111
        if current.data == after.data:
            return Content(before.data, mode), []
        if current.data == before.data or before.data == after.data:
            return replace(current, mode=mode), []
        was, became = _texts(before, after)
        now, codec = ("", Codec()) if is_binary(current.data) else decode(current.data)
        if was is None or became is None or codec.bom + now.encode(codec.name, "replace") != current.data:
            return current, [0]
        merged = merge(became, was, now, adjacent_conflicts=False)
        try:
            return Content(codec.encode(merged.text), mode), list(merged.conflicts)
        except UnicodeEncodeError:
            return current, [0]
    if _same(current, after):
        return before, []
    return current, [] if _same(current, before) else [0]


def _is_behind_link(path: Path) -> bool:
    return os.path.realpath(path.parent) != os.path.normpath(path.parent)


def _same(one: Content | None, other: Content | None) -> bool:
    return (one and (one.data, one.is_link)) == (other and (other.data, other.is_link))


def _texts(*contents: Content | None) -> list[str | None]:
    return [
        None if not one or one.is_link or is_binary(one.data) else decode(one.data)[0] for one in contents
    ]


def _name_conflicts(name: str, lines: list[int], reversal: Reversal) -> None:
    if 0 in lines:
        reversal.conflicts.append(f"{name} has been changed or deleted since, so it was left as it is.")
    elif lines:
        places = ", ".join(map(str, sorted(set(lines))))
        reversal.conflicts.append(f"{name}, line {places}: you changed this too, so your text stays.")


async def _put_on_disk(
    workspace: Workspace, path: Path, current: Content | None, wanted: Content | None
) -> None:
    if current and (wanted is None or current.is_link):
        await workspace.delete(path)
        current = None
    if wanted and wanted.is_link:
        disk.make_link(path, wanted.data)
    elif wanted:
        old, mode = current.data if current else None, stat.S_IMODE(wanted.mode)
        if current and current.mode != wanted.mode:
            # It must be writable for new bytes, whichever of the two modes is read-only.
            path.chmod(mode if old == wanted.data else mode | stat.S_IWUSR)
        if old != wanted.data and not await asyncio.to_thread(
            disk.replace_file, path, old, wanted.data, mode
        ):
            raise _Hindered("it changed at that very moment. Try again.")
        await workspace.editor.reload([path])
