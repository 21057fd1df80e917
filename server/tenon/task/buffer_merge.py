"""Merges what a command or a hook wrote with what the user typed, so that neither is lost."""

import asyncio
import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tenon.core.errors import ToolError
from tenon.core.events import Notice
from tenon.task.edit_checkpoints import checkpointed
from tenon.task.task import Task
from tenon.text.display import one_line
from tenon.text.encoding import decode, is_unsure, new_words_beyond_ascii
from tenon.text.merge import MergeResult, holds_change, merge
from tenon.workspace import disk
from tenon.workspace.checkpoints.changes import FileChange, FileContent, decoded
from tenon.workspace.checkpoints.command_watcher import ConcurrentSave
from tenon.workspace.checkpoints.store import CheckpointError
from tenon.workspace.workspace import Workspace

_ATTEMPTS = 30  # against a user who keeps typing


@dataclass(frozen=True)
class OpenFiles:
    """The editor's files as a command found them on the disk."""

    times: dict[Path, int]  # of modification
    # The bytes of the files that have unsaved text. Checkpoints may lack these, since they can lie anywhere.
    beneath_unsaved: dict[Path, bytes]

    @classmethod
    async def of(cls, workspace: Workspace) -> "OpenFiles":
        buffers = workspace.editor.buffers()
        times = {buffer.path: disk.time_of(buffer.path) for buffer in buffers}
        beneath_unsaved = {}
        for buffer in workspace.files.stale_on_disk():
            with contextlib.suppress(ToolError):
                data = await workspace.files.read_bytes(buffer.path)
                if data is not None:
                    beneath_unsaved[buffer.path] = data
        return cls(times, beneath_unsaved)


async def merge_with_typing(
    task: Task, before: OpenFiles, changes: Sequence[FileChange], saves: Mapping[Path, ConcurrentSave]
) -> list[str]:
    """Merge a command's logged changes into the buffers, and return the notes for the model."""
    workspace = task.workspace
    editor = workspace.editor
    changed = {workspace.root / change.path: change for change in changes}
    notes: list[str] = []
    for path, save in saves.items():
        with _reporting_failure(task, path, notes):
            async with workspace.writing.holding([path]):
                notes += await _restore_save(task, path, save)
    touched = [path for path, old_time in before.times.items() if disk.time_of(path) != old_time]
    modified = [path for path, change in changed.items() if change.before and change.after]
    paths = list(dict.fromkeys([*touched, *modified]))
    await editor.sync_files(paths)
    for path in paths:
        buffer = editor.buffer(path)
        if editor.capabilities_for(path).tells_when_asked or (buffer and buffer.unsaved):
            with _reporting_failure(task, path, notes):
                async with workspace.writing.holding([path]):
                    notes += await _merge_into_buffer(task, path, before, changed.get(path), saves.get(path))
    unsaved = {buffer.path for buffer in workspace.files.unsaved()}
    await editor.reload([path for path in dict.fromkeys([*paths, *changed]) if path not in unsaved])
    return notes


async def merge_draft(task: Task, path: Path, old: bytes, new: bytes) -> list[str]:
    """Apply what a sandboxed command made of a buffer's text, and return the notes for the model."""
    workspace = task.workspace
    name = workspace.files.label(path)
    notes: list[str] = []
    with _reporting_failure(task, path, notes):
        mode = workspace.mode(path)
        old_content = FileContent(old, mode)
        new_content = FileContent(new, mode)
        old_text = _text(old_content)
        new_text = _text(new_content)
        if old_text is None or new_text is None:
            raise ToolError("it is no longer text")
        buffer = workspace.editor.buffer(path)
        await asyncio.to_thread(_require_known_encoding, buffer.text if buffer else old_text, new)
        before = await workspace.store.put(old_content)
        after = await workspace.store.put(new_content)
        change = FileChange(name, before, after, unsaved=True, disk_time=disk.time_of(path))
        async with workspace.writing.holding([path]), checkpointed(task, change) as made:
            await workspace.editor.sync_files([path])
            merged = await _apply_to_buffer(workspace, path, old_text, new_text)
            # A buffer that has only come to equal its file was not saved.
            was_saved = not workspace.note_edit(path) and disk.time_of(path) != change.disk_time
            made.append(replace(change, unsaved=False, disk_time=0) if was_saved else change)
        notes.append(f"The command's change to {one_line(name)} went into its unsaved text in the editor.")
        notes += _describe_conflict(task, path, merged)
    return notes


async def _apply_to_buffer(workspace: Workspace, path: Path, old: str, new: str) -> MergeResult:
    editor = workspace.editor
    for attempt in range(_ATTEMPTS):
        if attempt:
            await editor.await_pause(path)
            await editor.sync_files([path])
        buffer = editor.buffer(path)
        if buffer is None:
            raise ToolError("it was closed meanwhile")
        merged = await asyncio.to_thread(merge, old, new, buffer.text, adjacent_conflicts=False)
        if merged.text == buffer.text or await editor.apply(buffer, merged.text):
            return merged
    raise ToolError("it kept changing in the editor")


def _describe_conflict(task: Task, path: Path, merged: MergeResult) -> list[str]:
    """Tell the user where their lines won, and return the same for the model."""
    if not merged.conflicts:
        return []
    name = one_line(task.workspace.files.label(path))
    line_numbers = ", ".join(map(str, merged.conflicts[:20]))
    place = f"{name}, line {line_numbers}"
    task.announce(Notice(f"{place}: you typed where a command made a change, so your text stays."))
    return [f"{place}: the user's typing met this change. Their lines stand, and the rest was merged."]


async def _merge_into_buffer(
    task: Task, path: Path, before: OpenFiles, change: FileChange | None, save: ConcurrentSave | None
) -> list[str]:
    workspace = task.workspace
    editor = workspace.editor
    if save:
        old = _text(await workspace.store.get(save.saved))
    elif path in before.beneath_unsaved:
        old = _text(FileContent(before.beneath_unsaved[path], 0))
    elif change:
        old = _text(await workspace.store.get(change.before))
    else:
        return []
    written = disk.time_of(path)
    on_disk = await workspace.on_disk(path)
    new = _text(on_disk)
    if old is None or on_disk is None or new is None or old == new:
        return []
    await editor.load_after_change(path, old)
    editor.require_one_text(path)
    buffer = editor.buffer(path)
    if not (buffer and buffer.unsaved):
        return []
    # The editor has then seen the newer file, by a reload or by a save that is yet to be reported.
    if await asyncio.to_thread(holds_change, old, new, buffer.text):
        return []
    await asyncio.to_thread(_require_known_encoding, buffer.text, on_disk.data)
    merged = await _apply_to_buffer(workspace, path, old, new)
    known_time = max(before.times.get(path, 0), buffer.file_time)
    if workspace.note_edit(path) and known_time > 0 and disk.time_of(path) == written:
        # An editor that found a newer file would refuse the next save.
        os.utime(path, ns=(known_time, known_time))
    return _describe_conflict(task, path, merged)


async def _restore_save(task: Task, path: Path, save: ConcurrentSave) -> list[str]:
    """Merge back a save that a command has overwritten.

    A slow formatter reads a file, the user saves it, and the formatter writes its old text over that.
    """
    workspace = task.workspace
    on_disk = await workspace.on_disk(path)
    saved = await workspace.store.get(save.saved)
    if not (on_disk and saved) or on_disk.data == saved.data:
        return []
    old = _text(await workspace.store.get(save.earlier) or on_disk)
    saved_text = _text(saved)
    new = _text(on_disk)
    if old is None or saved_text is None or new is None:
        return []
    # The file may hold a newer save, which came after the command or has yet to be reported.
    buffer = workspace.editor.buffer(path)
    is_own_text = buffer and buffer.text == new and not workspace.editor.capabilities_for(path).saves_edits
    if is_own_text or disk.time_of(path) > save.command_ended:
        return []
    if await asyncio.to_thread(holds_change, old, saved_text, new):
        return []
    merged = await asyncio.to_thread(merge, old, new, saved_text, adjacent_conflicts=False)
    _, codec = decode(saved.data)
    data = codec.encode(merged.text)
    before = await workspace.store.put(on_disk)
    after = await workspace.store.put(FileContent(data, on_disk.mode))
    change = FileChange(workspace.files.label(path), before, after)
    async with checkpointed(task, change) as made:
        if await asyncio.to_thread(disk.replace_file, path, on_disk.data, data):
            made.append(change)
    return _describe_conflict(task, path, merged)


@contextlib.contextmanager
def _reporting_failure(task: Task, path: Path, notes: list[str]) -> Iterator[None]:
    try:
        yield
    except (ToolError, CheckpointError, OSError, UnicodeError) as error:
        name = one_line(task.workspace.files.label(path))
        notes.append(f"The change to {name} could not be merged with the typing in the editor: {error}")
        task.announce(Notice(notes[-1]))


def _require_known_encoding(open_text: str, data: bytes) -> None:
    text, codec = decode(data)
    if is_unsure(data, codec) and new_words_beyond_ascii(open_text, text):
        raise ToolError("Tenon is not sure of its encoding.", advice="Convert it to UTF-8.")


def _text(content: FileContent | None) -> str | None:
    file = decoded(content)
    return file.text if file else None
