"""Carries out an edit: merge, approve, merge again with what was typed meanwhile, checkpoint, apply."""

import asyncio
import contextlib
import itertools
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass, replace

from tenon.agent.turn import Turn
from tenon.context.drift import show_changes
from tenon.core.approvals import Approval, ProposedFile, ProposedHunk
from tenon.core.cancelling import uninterrupted
from tenon.core.errors import ToolError
from tenon.policy.gate import permit
from tenon.task.records import Changed, EditBegan
from tenon.task.task import Task
from tenon.text.diffs import Hunk, apply_to_text, tally, text_hunks, unified_diff
from tenon.text.display import count, one_line, shorten
from tenon.text.line_ends import without_line_end
from tenon.text.lines import Lines
from tenon.text.merge import merge
from tenon.tools.proposals import Change, Edit, Result
from tenon.workspace import disk
from tenon.workspace.checkpoints.changes import Content, FileChange
from tenon.workspace.files import Snapshot

_ATTEMPTS = 8  # against a user who keeps typing
_MOST_WATCHED = 3  # files of one edit that are loaded for their diagnostics; each costs a wait


@dataclass(frozen=True)
class _Preview:
    """A change, merged into the file as it is now."""

    change: Change
    snapshot: Snapshot
    text: str
    diff: str
    hunks: dict[int, Hunk]
    shown: tuple[ProposedHunk, ...]


async def carry_out_edit(turn: Turn, edit: Edit, warnings: tuple[str, ...]) -> Result:
    files, ids = turn.workspace.files, itertools.count(1)
    await turn.problems.watch(
        [change.path for change in edit.changes[:_MOST_WATCHED] if change.base is not None]
    )
    previews = [await _preview(turn, change, ids) for change in edit.changes]
    names = ", ".join(one_line(files.label(change.path), 1000) for change in edit.changes)
    if not any(preview.diff for preview in previews):
        for change in edit.changes:
            turn.task.seen.wrote(change.path, change.text, whole=change.whole)
        return Result(f"{names} already holds this text. Nothing changed.", "no change")

    verb = "Create" if all(preview.snapshot.text is None for preview in previews) else "Edit"
    shown = tuple(_proposed(turn, preview) for preview in previews)
    diff = "".join(preview.diff for preview in previews)
    approval = Approval("", "edit", f"{verb} {names}", warnings, diff, shown)
    answer = await permit(turn, approval, insist=bool(warnings))

    plans, declined = [], []
    for preview in previews:
        kept = [
            hunk for number, hunk in preview.hunks.items() if answer.hunks is None or number in answer.hunks
        ]
        if len(kept) == len(preview.hunks):
            plans.append((preview, preview.change))
            continue
        now = preview.snapshot.text
        text = apply_to_text(now or "", kept)
        declined.append(unified_diff(files.label(preview.change.path), text, preview.text, 1))
        if kept:
            known = merge(preview.text, text, preview.change.text, adjacent_conflicts=False).text
            plans.append(
                (
                    replace(preview, change=replace(preview.change, base=now, text=text), diff=""),
                    replace(preview.change, text=known),
                )
            )

    turn.problems.before_edit()
    diffs = await uninterrupted(_apply_all(turn, plans))
    await turn.problems.watch([preview.change.path for preview, _ in plans if preview.change.base is None])
    done = ", ".join(f"{name} ({tally(diff)})" for name, diff in diffs.items())
    report = [f"{'Created' if verb == 'Create' else 'Edited'} {done or 'nothing'}.", edit.note]
    if declined:
        rest = shorten("".join(declined), turn.budget // 2)
        report.append(
            f"The user accepted only part of the edit. This part was rejected and not applied:\n{rest}"
        )
    if answer.reason:
        report.append(f"The user says: {answer.reason}")
    summary = ", ".join(map(tally, diffs.values())) if len(diffs) == 1 else count(len(diffs), "file")
    summary += ", partly accepted" if declined else ""
    return Result("\n".join(filter(None, report)), summary, diff="".join(diffs.values()))


@contextlib.asynccontextmanager
async def checkpointed(task: Task, change: FileChange) -> AsyncIterator[list[FileChange]]:
    """Logs a change before it is made. The body adds to the list what really happened."""
    await task.append_durably(EditBegan(change))
    if not change.moved_from and not change.unsaved:
        task.workspace.watcher.note_write(change.path, change.after)
    made: list[FileChange] = []
    try:
        yield made
    finally:
        task.append(Changed(tuple(made), time.time()))


async def _preview(
    turn: Turn, change: Change, ids: Iterator[int], earlier: _Preview | None = None
) -> _Preview:
    files = turn.workspace.files
    await files.editor.sync()
    snapshot = await files.read(change.path)
    name, now = files.label(change.path), snapshot.text
    if earlier and earlier.diff and now == earlier.snapshot.text:
        return replace(earlier, snapshot=snapshot)
    if now is None and change.base is not None:
        turn.task.seen.show(change.path, None)
        raise ToolError(
            f"Nothing was written: {name} has been deleted or moved since you saw it. Find out why first."
        )
    merged = await asyncio.to_thread(merge, change.base or "", change.text, now or "")
    if merged.conflicts:
        theirs = await show_changes(turn, change.path, change.base, now)
        raise ToolError(
            f"Nothing was applied: the user changed the same lines of {name} meanwhile, and their text "
            f"stands. If your edit is still needed, make it again on top of theirs.\n{theirs}"
        )

    def describe() -> _Preview:
        files.encode(snapshot, merged.text)
        hunks = text_hunks(now or "", merged.text)
        numbered = {next(ids): hunk for hunk in hunks}
        diff = unified_diff(name, now, merged.text)
        return _Preview(change, snapshot, merged.text, diff, numbered, _shown(Lines(now or ""), numbered))

    return await asyncio.to_thread(describe)


def _written_lines(preview: _Preview) -> Iterator[int]:
    shift = 1
    for hunk in preview.hunks.values():
        yield from range(hunk.start + shift, hunk.start + shift + max(len(hunk.lines), 1))
        shift += len(hunk.lines) - (hunk.end - hunk.start)


def _shown(lines: Lines, hunks: dict[int, Hunk]) -> tuple[ProposedHunk, ...]:
    return tuple(
        ProposedHunk(
            number,
            hunk.start + 1,
            tuple(map(without_line_end, lines[hunk.start : hunk.end])),
            tuple(map(without_line_end, hunk.lines)),
        )
        for number, hunk in hunks.items()
    )


def _proposed(turn: Turn, preview: _Preview) -> ProposedFile:
    path = preview.change.path
    return ProposedFile(turn.workspace.files.label(path), turn.workspace.editor.uri(path), preview.shown)


async def _apply_all(turn: Turn, plans: Sequence[tuple[_Preview, Change]]) -> dict[str, str]:
    """Each plan is what to apply and what the model will then know. Gives each file's diff."""
    diffs: dict[str, str] = {}
    async with turn.workspace.writing:
        # A conflict in any file stops all of them.
        checked = [await _preview(turn, preview.change, itertools.count(), preview) for preview, _ in plans]
        for preview, (_, known) in zip(checked, plans, strict=True):
            try:
                diffs[turn.workspace.files.label(known.path)] = await _apply(turn, preview)
            except ToolError as error:
                if not diffs:
                    raise
                raise ToolError(f"Only {', '.join(diffs)} changed. For the next file: {error}") from None
            turn.task.seen.wrote(known.path, known.text, whole=known.whole)
    return diffs


async def _apply(turn: Turn, preview: _Preview) -> str:
    workspace, path = turn.workspace, preview.change.path
    files, store = workspace.files, workspace.store
    for _ in range(_ATTEMPTS):
        snapshot, mode = preview.snapshot, workspace.mode(path)
        if not preview.diff:
            return ""
        old = files.encode(snapshot, snapshot.buffer.text) if snapshot.buffer else snapshot.data
        before = await store.put(None if old is None else Content(old, mode))
        after = await store.put(Content(files.encode(snapshot, preview.text), mode))
        folders, in_buffer = disk.missing_folders(path), bool(snapshot.buffer)
        change = FileChange(files.label(path), before, after, made_folders=folders, unsaved=in_buffer)
        async with checkpointed(turn.task, change) as made:
            if await files.write(snapshot, preview.text):
                made.append(replace(change, unsaved=in_buffer and workspace.note_edit(path)))
                turn.problems.edited(path, _written_lines(preview))
                return preview.diff
        preview = await _preview(turn, preview.change, itertools.count(), preview)
    raise ToolError(
        f"Nothing was applied: {files.label(path)} kept changing, or the editor refused. Try again."
    )
