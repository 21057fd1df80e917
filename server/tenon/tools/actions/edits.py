"""An edit is merged to be shown, and merged again with what was typed meanwhile to be applied."""

import asyncio
import itertools
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tenon.core.approvals import Answer, ProposedFile, ProposedHunk
from tenon.core.cancelling import uninterrupted
from tenon.core.errors import ToolError
from tenon.core.events import Notice
from tenon.core.results import Result
from tenon.policy.action import Action, Prepared
from tenon.task.checkpointing import checkpointed
from tenon.task.task import Task
from tenon.text.diffs import apply_to_text, tally, text_hunks, unified_diff
from tenon.text.display import count, one_line, shorten
from tenon.text.hunks import Hunk
from tenon.text.line_ends import without_line_end
from tenon.text.lines import Lines
from tenon.text.merge import merge
from tenon.tools.actions.differences import show_changes
from tenon.tools.declaration import Context
from tenon.tools.proposals import Change, Edit
from tenon.workspace import disk
from tenon.workspace.checkpoints.changes import Content, FileChange
from tenon.workspace.diagnostics import Diagnostics
from tenon.workspace.files import Files, Snapshot
from tenon.workspace.readers.notebooks import EMPTY, as_cells, is_notebook
from tenon.workspace.readers.syntax import new_syntax_error

_MOST_REFUSALS = 8  # by an editor in which nothing changed
_PATIENCE = 600  # seconds, for a file that keeps changing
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


async def prepare_edit(edit: Edit, task: Task, context: Context, diagnostics: Diagnostics) -> Prepared:
    files, ids = context.files, itertools.count(1)
    paths = tuple(change.path for change in edit.changes)
    await diagnostics.watch(
        [change.path for change in edit.changes[:_MOST_WATCHED] if change.base is not None]
    )
    previews = [await _preview(context, change, ids) for change in edit.changes]
    names = ", ".join(one_line(files.label(path), 1000) for path in paths)

    async def leave(answer: Answer) -> Result:
        for change in edit.changes:
            context.seen.wrote(change.path, change.text, whole=change.whole)
        return Result(f"{names} already holds this text. Nothing changed.", "no change")

    if not any(preview.diff for preview in previews):
        return Prepared(Action("read", f"Read {names}", paths), leave)
    creates = all(preview.snapshot.text is None for preview in previews)

    async def perform(answer: Answer) -> Result:
        plans, declined = _accepted(files, previews, answer.hunks)
        diagnostics.before_edit()
        applied = await _apply_patiently(task, context, diagnostics, plans)
        diffs = {name: preview.diff for name, preview in applied.items()}
        await diagnostics.watch([preview.change.path for preview, _ in plans if preview.change.base is None])
        done = ", ".join(f"{name} ({tally(diff)})" for name, diff in diffs.items())
        report = [f"{'Created' if creates else 'Edited'} {done or 'nothing'}.", edit.note]
        for name, one in applied.items():
            if error := await asyncio.to_thread(
                new_syntax_error, one.change.path, one.snapshot.text, one.text
            ):
                report.append(f"Syntax error: {name} does not parse now ({error}).")
        broken = len(report) > 2
        if declined:
            rest = shorten(declined, context.budget // 2)
            report.append(
                f"The user accepted only part of the edit. This part was rejected and not applied:\n{rest}"
            )
        summary = ", ".join(map(tally, diffs.values())) if len(diffs) == 1 else count(len(diffs), "file")
        summary += ", partly accepted" if declined else ""
        summary += ", with a syntax error" if broken else ""
        return Result("\n".join(filter(None, report)), summary, diff="".join(diffs.values()))

    action = Action(
        "edit",
        f"{'Create' if creates else 'Edit'} {names}",
        paths,
        diff="".join(preview.diff for preview in previews),
        files=tuple(
            ProposedFile(files.label(path), files.editor.uri(path), preview.shown)
            for path, preview in zip(paths, previews, strict=True)
        ),
    )
    return Prepared(action, perform)


def _accepted(
    files: Files, previews: Sequence[_Preview], hunks: Sequence[int] | None
) -> tuple[list[tuple[_Preview, Change]], str]:
    """What to apply with what the model will then know, and a diff of what the user declined."""
    plans, declined = [], ""
    for preview in previews:
        kept = [hunk for number, hunk in preview.hunks.items() if hunks is None or number in hunks]
        if len(kept) == len(preview.hunks):
            plans.append((preview, preview.change))
            continue
        now = preview.snapshot.text
        text = apply_to_text(now or "", kept)
        declined += unified_diff(files.label(preview.change.path), text, preview.text, 1)
        if kept:
            known = merge(preview.text, text, preview.change.text, adjacent_conflicts=False).text
            partial = replace(preview, change=replace(preview.change, base=now, text=text), diff="")
            plans.append((partial, replace(preview.change, text=known)))
    return plans, declined


async def _preview(
    context: Context, change: Change, ids: Iterator[int], earlier: _Preview | None = None
) -> _Preview:
    files = context.files
    await files.editor.sync()
    snapshot = await files.read(change.path)
    name, now = files.label(change.path), snapshot.text
    if earlier and earlier.diff and now == earlier.snapshot.text:
        return replace(earlier, snapshot=snapshot)
    if now is None and change.base is not None:
        context.seen.show(change.path, None)
        raise ToolError(
            f"Nothing was written: {name} has been deleted or moved since you saw it. Find out why first."
        )
    merged = await asyncio.to_thread(merge, change.base or "", change.text, now or "")
    if merged.conflicts:
        theirs = await show_changes(context, change.path, change.base, now)
        raise ToolError(
            f"Nothing was applied: the user changed the same lines of {name} meanwhile, and their text "
            f"stands. If your edit is still needed, make it again on top of theirs.\n{theirs}"
        )

    def describe() -> _Preview:
        files.encode(snapshot, merged.text)
        if is_notebook(change.path) and as_cells(merged.text) is None and as_cells(now or EMPTY) is not None:
            raise ToolError(
                f"Nothing was changed: {name} would no longer open. Write its cells as read_file shows them, "
                "each under a line such as `[Cell, code]`."
            )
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


async def _apply_patiently(
    task: Task, context: Context, diagnostics: Diagnostics, plans: Sequence[tuple[_Preview, Change]]
) -> dict[str, _Preview]:
    """Gives what each file got. It can be cancelled while it waits, but never within a write."""
    files, left, applied = context.files, list(plans), dict[str, _Preview]()

    async def attempt() -> _Preview | None:
        """Gives the preview that came too late, if one did."""
        async with task.workspace.writing:
            # A conflict in any file stops all of them.
            left[:] = [
                (await _preview(context, one.change, itertools.count(), one), known) for one, known in left
            ]
            while left:
                preview, known = left[0]
                if preview.diff and not await _write(task, preview):
                    return preview
                if preview.diff:
                    diagnostics.edited(known.path, _written_lines(preview))
                context.seen.wrote(known.path, known.text, whole=known.whole)
                applied[files.label(known.path)] = left.pop(0)[0]
        return None

    deadline, refusals, earlier = time.monotonic() + _PATIENCE, 0, None
    try:
        for attempts in itertools.count(1):
            if (late := await uninterrupted(attempt())) is None:
                break
            name = files.label(late.change.path)
            refusals, earlier = refusals + 1 if late.snapshot == earlier else 1, late.snapshot
            if refusals == _MOST_REFUSALS or time.monotonic() > deadline:
                raise ToolError(
                    f"Nothing was applied: {name} kept changing, or the editor refused. Try again."
                )
            if attempts == 3 and refusals == 1 and late.snapshot.buffer:
                task.emit(Notice(f"The edit to {one_line(name)} waits for a pause in your typing.", "info"))
            await files.editor.await_pause(late.change.path)
    except ToolError as error:
        if not applied:
            raise
        raise ToolError(f"Only {', '.join(applied)} changed. For the next file: {error}") from None
    return applied


async def _write(task: Task, preview: _Preview) -> bool:
    """False, with nothing changed, if the file has moved on since the preview."""
    workspace, snapshot = task.workspace, preview.snapshot
    files, store, path = workspace.files, workspace.store, snapshot.path
    old = files.encode(snapshot, snapshot.buffer.text) if snapshot.buffer else snapshot.data
    mode, in_buffer = workspace.mode(path), bool(snapshot.buffer)
    before = await store.put(None if old is None else Content(old, mode))
    after = await store.put(Content(files.encode(snapshot, preview.text), mode))
    change = FileChange(
        files.label(path), before, after, made_folders=disk.missing_folders(path), unsaved=in_buffer
    )
    change = replace(change, disk_time=disk.time_of(path) if in_buffer else 0)
    async with checkpointed(task, change) as made:
        if await files.write(snapshot, preview.text):
            unsaved = in_buffer and workspace.note_edit(path)
            made.append(change if unsaved else replace(change, unsaved=False, disk_time=0))
    return bool(made)
