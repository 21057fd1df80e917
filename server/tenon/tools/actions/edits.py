"""An edit is merged to be shown, and merged again with what was typed meanwhile to be applied."""

import asyncio
import itertools
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tenon.core.approvals import ApprovalAnswer, ProposedFile, ProposedText
from tenon.core.cancellation import uninterrupted
from tenon.core.errors import ToolError
from tenon.core.events import Notice
from tenon.core.results import ToolOutcome
from tenon.policy.action import Action, PreparedAction
from tenon.task.edit_checkpoints import checkpointed
from tenon.task.task import Task
from tenon.text.diffs import apply_to_text, keep_line_ends, tally, unified_diff
from tenon.text.display import count, one_line, shorten
from tenon.text.merge import merge
from tenon.tools.actions.previews import EditPreview, preview_of
from tenon.tools.declaration import ToolContext
from tenon.tools.proposals import Edit, TextChange
from tenon.workspace import disk
from tenon.workspace.checkpoints.changes import FileChange, FileContent
from tenon.workspace.diagnostics import Diagnostics
from tenon.workspace.files import Files
from tenon.workspace.readers.syntax import new_syntax_error

_MOST_REFUSALS = 8  # by an editor in which nothing changed
_PATIENCE = 600  # seconds, for a file that keeps changing
_MOST_WATCHED = 3  # files of one edit that are loaded for their diagnostics; each costs a wait


@dataclass(frozen=True)
class _Plan:
    """What the user's answer makes of a preview."""

    preview: EditPreview | None  # to apply; None if all of it was rejected
    known: TextChange  # what the model will then know
    difference: str = ""  # between its proposal and that
    verdict: str = ""  # for the user
    is_partial: bool = False


async def prepare_edit(
    edit: Edit,
    task: Task,
    context: ToolContext,
    diagnostics: Diagnostics,
    by_file: dict[Path, ToolOutcome] | None = None,
) -> PreparedAction:
    """Performing it also puts a result for each file into `by_file`."""
    files, ids, results = context.files, itertools.count(1), {} if by_file is None else by_file
    paths = tuple(change.path for change in edit.changes)
    await diagnostics.watch(
        [change.path for change in edit.changes[:_MOST_WATCHED] if change.base is not None]
    )
    previews = [await preview_of(context, change, ids) for change in edit.changes]
    shown = [preview for preview in previews if preview.diff]
    names = ", ".join(one_line(files.label(preview.change.path), 1000) for preview in shown or previews)

    async def perform(answer: ApprovalAnswer) -> ToolOutcome:
        plans = [await asyncio.to_thread(_plan, files, preview, answer) for preview in previews]
        if shown:
            diagnostics.before_edit()
        wanted = [(plan.preview, plan.known) for plan in plans if plan.preview]
        applied = await _apply_patiently(task, context, diagnostics, wanted)
        await diagnostics.watch([preview.change.path for preview, _ in wanted if preview.change.base is None])
        for plan in plans:
            name, room = files.label(plan.known.path), context.budget // 2 // len(plans)
            results[plan.known.path] = await asyncio.to_thread(_result, name, plan, applied.get(name), room)
        return _joined(list(results.values()), plans, edit.note)

    if not shown:
        return PreparedAction(Action("read", f"Read {names}", paths), perform)
    places = [(files.label(one.change.path), files.editor.uri(one.change.path), one) for one in shown]
    action = Action(
        "edit",
        f"{'Create' if all(one.snapshot.text is None for one in shown) else 'Edit'} {names}",
        paths,
        diff="".join(preview.diff for preview in shown),
        files=tuple(ProposedFile(name, uri, one.shown) for name, uri, one in places),
        texts=tuple(ProposedText(name, uri, one.snapshot.text, one.text) for name, uri, one in places),
    )
    return PreparedAction(action, perform)


def _plan(files: Files, preview: EditPreview, answer: ApprovalAnswer) -> _Plan:
    name, now = files.label(preview.change.path), preview.snapshot.text
    kept = [hunk for number, hunk in preview.hunks.items() if answer.hunks is None or number in answer.hunks]
    own = next((keep_line_ends(preview.text, one.text) for one in answer.changed if one.path == name), None)
    if own == preview.text or (own is None and len(kept) == len(preview.hunks)):
        return _Plan(preview, preview.change)
    if own is None:
        text, verdict = apply_to_text(now or "", kept), "partly accepted" if kept else "rejected"
        difference = "The user accepted only part of the edit. This part was rejected and not applied:\n"
        difference += unified_diff(name, text, preview.text, 1)
    else:
        text, verdict = own, "with your changes"
        difference = "The user changed your edit before it was applied, in this way:\n"
        difference += unified_diff(name, preview.text, text, 1)
    known = replace(
        preview.change, text=merge(preview.text, text, preview.change.text, adjacent_conflicts=False).text
    )
    as_answered = replace(preview, change=replace(preview.change, base=now, text=text), diff="")
    return _Plan(None if own is None and not kept else as_answered, known, difference, verdict, own is None)


def _result(name: str, plan: _Plan, applied: EditPreview | None, room: int) -> ToolOutcome:
    difference = shorten(plan.difference, room)
    if applied is None:
        return ToolOutcome(
            f"{name} was not changed. {difference}", plan.verdict, is_error=True, not_model_error=True
        )
    if not (applied.diff or difference):
        return ToolOutcome(f"{name} already holds this text. Nothing changed.", "no change")
    error = new_syntax_error(applied.change.path, applied.snapshot.text, applied.text)
    lines = [
        f"{'Created' if applied.snapshot.text is None else 'Edited'} {name} ({tally(applied.diff)}).",
        error and f"Syntax error: {name} does not parse now ({error}).",
        difference,
    ]
    summary = ", ".join(filter(None, [tally(applied.diff), plan.verdict, error and "with a syntax error"]))
    return ToolOutcome("\n".join(filter(None, lines)), summary, diff=applied.diff)


def _joined(results: list[ToolOutcome], plans: list[_Plan], note: str) -> ToolOutcome:
    text = "\n".join(filter(None, [*(one.text for one in results), note]))
    if len(results) == 1:
        return replace(results[0], text=text)
    is_part = any(one.is_error for one in results) or any(plan.is_partial for plan in plans)
    summary = count(sum(bool(one.diff) for one in results), "file") + ", partly accepted" * is_part
    return ToolOutcome(text, summary, diff="".join(one.diff for one in results))


def _written_lines(preview: EditPreview) -> Iterator[int]:
    shift = 1
    for hunk in preview.hunks.values():
        yield from range(hunk.start + shift, hunk.start + shift + max(len(hunk.lines), 1))
        shift += len(hunk.lines) - (hunk.end - hunk.start)


async def _apply_patiently(
    task: Task,
    context: ToolContext,
    diagnostics: Diagnostics,
    plans: Sequence[tuple[EditPreview, TextChange]],
) -> dict[str, EditPreview]:
    """Gives what each file got. It can be cancelled while it waits, but never within a write."""
    files, left, applied = context.files, list(plans), dict[str, EditPreview]()

    async def attempt() -> EditPreview | None:
        """Gives the preview that came too late, if one did."""
        async with task.workspace.writing:
            # A conflict in any file stops all of them.
            left[:] = [
                (await preview_of(context, one.change, itertools.count(), one), known) for one, known in left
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
                    f"Nothing was applied: {name} kept changing, or the editor refused.", advice="Try again."
                )
            if attempts == 3 and refusals == 1 and late.snapshot.buffer:
                task.emit(Notice(f"The edit to {one_line(name)} waits for a pause in your typing.", "info"))
            await files.editor.await_pause(late.change.path)
    except ToolError as error:
        if not applied:
            raise
        raise ToolError(
            f"Only {', '.join(applied)} changed. For the next file: {error.reason}", advice=error.advice
        ) from None
    return applied


async def _write(task: Task, preview: EditPreview) -> bool:
    """False, with nothing changed, if the file has moved on since the preview."""
    workspace, snapshot = task.workspace, preview.snapshot
    files, store, path = workspace.files, workspace.store, snapshot.path
    old = files.encode(snapshot, snapshot.buffer.text) if snapshot.buffer else snapshot.data
    mode, in_buffer = workspace.mode(path), bool(snapshot.buffer)
    before = await store.put(None if old is None else FileContent(old, mode))
    del old  # It may be large.
    after = await store.put(FileContent(files.encode(snapshot, preview.text), mode))
    change = FileChange(
        files.label(path), before, after, made_folders=disk.missing_folders(path), unsaved=in_buffer
    )
    change = replace(change, disk_time=disk.time_of(path) if in_buffer else 0)
    async with checkpointed(task, change) as made:
        if await files.write(snapshot, preview.text):
            unsaved = in_buffer and workspace.note_edit(path)
            made.append(change if unsaved else replace(change, unsaved=False, disk_time=0))
    return bool(made)
