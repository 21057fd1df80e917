"""Takes one hunk of a result out of its file and out of the task's changes, or puts it back.

The changes are rewritten as if the task had never made the hunk, so that diff, undo and commit need not know
of reverts. The caller holds the task's log and the file's write lock.
"""

import asyncio
import stat
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from tenon.core.errors import ToolError
from tenon.policy.review.result_file import ResultFile, ResultHunk, text_of
from tenon.task.records import ChangeRevision, ChangesRevised
from tenon.task.task import Task
from tenon.task.undo.file_reversal import FileReversal
from tenon.task.undo.steps import UndoStep, carry_change, revert_text
from tenon.text.encoding import decode
from tenon.text.line_history import StandingHunk
from tenon.text.merge import merge
from tenon.workspace import disk
from tenon.workspace.checkpoints.changes import FileChange, FileContent, FileVersion
from tenon.workspace.workspace import Workspace

_CHANGED_SINCE = "It has been changed since, so it stays as it is."
_REWRITTEN = (
    "You have rewritten some of its lines, and those stay. Change the rest by hand, or comment on it."
)

_Revisions = dict[ChangeRevision, FileChange]  # what becomes of each step


@dataclass(frozen=True)
class Revert:
    """What it takes to put a hunk back."""

    writes: tuple[FileChange, ...]  # oldest first
    revisions: _Revisions


async def revert(task: Task, file: ResultFile, hunk: ResultHunk) -> Revert:
    workspace = task.workspace
    if hunk.lines:
        changes = await _lines_to_take_back(workspace, file, hunk.lines)
        revisions = await _without_lines(workspace, file, hunk.lines)
    elif hunk.kind == "move":
        changes, revisions = _plan_move(file)
    elif hunk.kind == "mode":
        changes, revisions = await _plan_mode(workspace, file)
    else:
        changes, revisions = _plan_content(file)
    writes = await _take_back(workspace, file.name, changes)
    revisions = {step: revised for step, revised in revisions.items() if revised != step.revised}
    _log(task, revisions)
    if not (workspace.root / file.name).exists():
        made_folders = max(step.logged.made_folders for step in file.steps.steps)
        disk.remove_empty_folders(workspace.root / file.name, made_folders)
    return Revert(writes, revisions)


async def put_back(task: Task, file: ResultFile, done: Revert) -> None:
    """Reverse a revert. Other hunks of the file may have been reverted since."""
    workspace = task.workspace
    steps = {(step.turn, step.logged): step for step in file.steps.steps}
    is_move = any(write.moved_from for write in done.writes)
    revisions: _Revisions = {}
    for earlier, reverted in done.revisions.items():
        step = steps[earlier.turn, earlier.logged]
        now = step.revised
        if is_move:
            revisions[step] = replace(now, path=earlier.revised.path, moved_from=earlier.revised.moved_from)
        else:
            before = await _merged(workspace, now.before, reverted.before, earlier.revised.before)
            after = await _merged(workspace, now.after, reverted.after, earlier.revised.after)
            revisions[step] = replace(now, before=before, after=after)
    if is_move:
        # The changes that the task has made since then go along with the file.
        newest = max(map(file.steps.steps.index, revisions))
        for step in file.steps.steps[newest + 1 :]:
            revisions[step] = replace(step.revised, path=done.writes[0].moved_from)
    await _take_back(workspace, file.name, done.writes)
    _log(task, revisions)


def _log(task: Task, revisions: _Revisions) -> None:
    task.append(ChangesRevised(tuple(replace(step, revised=new) for step, new in revisions.items())))


async def _take_back(
    workspace: Workspace, name: str, changes: Sequence[FileChange]
) -> tuple[FileChange, ...]:
    """Reverse changes to one file as a redo does, and return the writes that this took."""
    origin = changes[0].moved_from
    if origin:
        source = workspace.root / name
        target = workspace.root / origin
        move = FileChange(origin, moved_from=name, made_folders=disk.missing_folders(target))
        await workspace.move(source, target)
        disk.remove_empty_folders(source, changes[0].made_folders)
        return (move,)
    await _require_no_conflict_in_buffer(workspace, name, changes)
    reversal = FileReversal(workspace, name, lambda change, settles: None, redoing=True)
    await reversal.run(changes[::-1])
    if reversal.out_of_reach:
        raise ToolError("It lives only in an unsaved buffer. Do this in the editor.")
    if not reversal.done or any(change.unsaved for change in reversal.conflicts):
        raise ToolError(_CHANGED_SINCE)
    return tuple(reversal.done)


async def _require_no_conflict_in_buffer(
    workspace: Workspace, name: str, changes: Sequence[FileChange]
) -> None:
    """Refuse before anything is written, since the file must not go back if its unsaved text cannot."""
    buffer = workspace.editor.buffer(workspace.root / name)
    if buffer is None or not buffer.unsaved:
        return
    store = workspace.store
    for change in changes:
        step = UndoStep(change, await store.get(change.before), await store.get(change.after))
        _, conflict = await asyncio.to_thread(revert_text, buffer.text, step)
        if conflict and not change.beneath_buffer:
            raise ToolError(_CHANGED_SINCE)


async def _merged(
    workspace: Workspace, now: FileVersion | None, base: FileVersion | None, wanted: FileVersion | None
) -> FileVersion | None:
    """Carry the way from `base` to `wanted` into the version `now`."""
    if now == base:
        return wanted
    store = workspace.store
    contents = [await store.get(version) for version in (base, wanted, now)]
    content, _ = await asyncio.to_thread(carry_change, *contents)
    return await store.put(content)


# Hunks without lines


def _plan_move(file: ResultFile) -> tuple[list[FileChange], _Revisions]:
    origin = file.steps.first_name
    revisions = {step: replace(step.revised, path=origin, moved_from="") for step in file.steps.steps}
    return [FileChange(file.name, moved_from=origin)], revisions


async def _plan_mode(workspace: Workspace, file: ResultFile) -> tuple[list[FileChange], _Revisions]:
    mode = file.mode_before()
    assert mode is not None

    def with_old_mode(version: FileVersion | None) -> FileVersion | None:
        return replace(version, mode=mode) if version else None

    now = await workspace.store.put(file.on_disk)
    return [FileChange(file.name, with_old_mode(now), now)], _revised(file.steps.steps, with_old_mode)


def _plan_content(file: ResultFile) -> tuple[list[FileChange], _Revisions]:
    index = file.last_content_change()
    assert index is not None
    series = file.series[index]
    before = series[0].revised.before
    after = series[-1].revised.after

    def with_old_bytes(version: FileVersion | None) -> FileVersion | None:
        # A change of mode is a hunk of its own, unless it is that between a file and a link.
        if before and after and version and all(map(_is_file, (before, after, version))):
            return replace(version, blob=before.blob)
        return before

    return [FileChange(file.name, with_old_bytes(after), after)], _revised(series, with_old_bytes)


def _is_file(version: FileVersion) -> bool:
    return stat.S_ISREG(version.mode)


def _revised(
    steps: Sequence[ChangeRevision], revise: Callable[[FileVersion | None], FileVersion | None]
) -> _Revisions:
    return {
        step: replace(step.revised, before=revise(step.revised.before), after=revise(step.revised.after))
        for step in steps
    }


# Hunks of lines


async def _lines_to_take_back(workspace: Workspace, file: ResultFile, hunk: StandingHunk) -> list[FileChange]:
    """Return the hunk as changes to the file as it is now: to the disk, and to any unsaved text."""
    if hunk.is_rewritten and hunk.removed:
        raise ToolError(_REWRITTEN)  # The old lines would come back beside the user's version of them.
    store = workspace.store
    path = workspace.root / file.name
    present = len(file.versions)
    is_unsaved = file.unsaved_text is not None
    changes = []

    history = await asyncio.to_thread(file.history_up_to, text_of(file.on_disk))
    saved_hunks = await asyncio.to_thread(history.hunks) if history else []
    same = [saved for saved in saved_hunks if saved.identity == hunk.identity]
    if history and same and not (same[0].is_rewritten and same[0].removed):
        text = await asyncio.to_thread(history.without, same[:1], present)
        content = _content(file, file.on_disk, text)
        if content is None and is_unsaved:  # The user has typed in a new file, so it stays.
            content = FileContent(b"", workspace.mode(path))
        before = await store.put(content)
        changes.append(
            FileChange(file.name, before, await store.put(file.on_disk), beneath_buffer=is_unsaved)
        )

    if file.history and file.unsaved_text is not None:
        text = await asyncio.to_thread(file.history.without, [hunk], present)
        if file.kind == "create" and not text:
            raise ToolError("The file has unsaved changes, so it cannot be deleted. Save it first.")
        mode = workspace.mode(path)
        before = await store.put(FileContent(text.encode(), mode))
        after = await store.put(FileContent(file.unsaved_text.encode(), mode))
        changes.append(FileChange(file.name, before, after, unsaved=True, disk_time=disk.time_of(path)))
    return changes


async def _without_lines(workspace: Workspace, file: ResultFile, hunk: StandingHunk) -> _Revisions:
    """Return the task's changes to the file, with the hunk taken out of every version."""
    revisions: _Revisions = {}
    for index, series in enumerate(file.series):
        contents = await asyncio.to_thread(_series_without, file, index, hunk)
        versions = [await workspace.store.put(content) for content in contents]
        for number, step in enumerate(series):
            before = versions[number]
            if before and step.revised.before:  # The user may have changed the mode between two steps.
                before = replace(before, mode=step.revised.before.mode)
            revisions[step] = replace(step.revised, before=before, after=versions[number + 1])
    return revisions


def _series_without(file: ResultFile, index: int, hunk: StandingHunk) -> list[FileContent | None]:
    """Return the file before a series and after each of its steps, all without the hunk."""
    assert file.history
    first, last = file.versions[2 * index : 2 * index + 2]
    first_text = file.history.without([hunk], 2 * index)
    last_text = file.history.without([hunk], 2 * index + 1)
    contents = [_content(file, first, first_text)]
    for step in file.series[index][:-1]:
        between = file.contents[step.revised.after]
        text = text_of(between)
        if text is not None:
            # Go back from the last version to this one, except where the hunk was.
            text = merge(text_of(last) or "", text, last_text).text
        contents.append(between if text is None else _content(file, between, text))
    return [*contents, _content(file, last, last_text)]


def _content(file: ResultFile, version: FileContent | None, text: str) -> FileContent | None:
    """Return a version of the file with another text. A file that the task made goes with its last line."""
    if not text and (version is None or file.kind == "create"):
        return None
    first = next(content for content in file.versions if content)
    version = version or first
    _, codec = decode(version.data)
    _, first_codec = decode(first.data)
    if version.data.isascii() and not first_codec.bom:
        codec = first_codec  # The lines that come back may be the only ones that showed the encoding.
    try:
        return replace(version, data=codec.encode(text))
    except UnicodeEncodeError:
        raise ToolError(f"The file's encoding, {codec.name}, cannot hold the old lines.") from None
