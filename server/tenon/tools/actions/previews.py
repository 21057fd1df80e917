"""Merges a change with a file as it is now. This is done to show the change, and again to apply it."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tenon.core.approvals import ProposedHunk
from tenon.core.errors import ToolError
from tenon.text.diffs import text_hunks, unified_diff
from tenon.text.hunks import Hunk
from tenon.text.line_ends import without_line_end
from tenon.text.lines import Lines
from tenon.text.merge import merge
from tenon.tools.actions.external_diffs import show_changes
from tenon.tools.declaration import ToolContext
from tenon.tools.proposals import TextChange
from tenon.workspace.files import Files, Snapshot
from tenon.workspace.readers.notebooks import EMPTY, as_cells, is_notebook


@dataclass(frozen=True)
class EditPreview:
    change: TextChange
    snapshot: Snapshot  # the file as it is now
    text: str  # the file with the change merged in
    diff: str
    hunks: dict[int, Hunk]  # by id
    proposed_hunks: tuple[ProposedHunk, ...]  # the same, as front ends get them


async def preview_of(
    context: ToolContext, change: TextChange, hunk_ids: Iterator[int], earlier: EditPreview | None = None
) -> EditPreview:
    """Raise `ToolError` if the change cannot be made. `earlier` is reused if the text is still the same."""
    files = context.files
    name = files.label(change.path)
    await files.editor.sync_files([change.path])
    files.editor.require_one_text(change.path)
    snapshot = await files.read(change.path, likely_text=change.base)
    current = snapshot.text
    if earlier and earlier.diff and current == earlier.snapshot.text:
        return replace(earlier, snapshot=snapshot)

    if current is None and change.base is not None:
        context.seen.show(change.path, None)
        raise ToolError(
            f"This edit failed: {name} has been deleted or moved since you saw it.",
            advice="Find out why first.",
            for_user=f"Not applied: {name} has been deleted or moved meanwhile.",
        )
    merged = await asyncio.to_thread(merge, change.base or "", change.text, current or "")
    if merged.conflicts:
        users_diff = await show_changes(context, change.path, change.base, current)
        raise ToolError(
            f"This edit failed: the user changed the same lines of {name} meanwhile, and their text stands.",
            advice=f"If your edit is still needed, make it again on top of theirs.\n{users_diff}",
            for_user=f"Not applied: you changed the same or adjacent lines of {name}, so your text stays.",
        )
    return await asyncio.to_thread(_describe, files, change, snapshot, merged.text, hunk_ids)


def _describe(
    files: Files, change: TextChange, snapshot: Snapshot, text: str, hunk_ids: Iterator[int]
) -> EditPreview:
    name = files.label(change.path)
    current = snapshot.text
    files.encode_in_pieces(snapshot, text)  # This raises if the file's encoding cannot hold the text.
    if is_notebook(change.path) and as_cells(text) is None and as_cells(current or EMPTY) is not None:
        raise ToolError(
            f"This edit failed: {name} would no longer open.",
            advice="Write its cells as read_file shows them, each under a line such as `[Cell, code]`.",
        )
    hunks = text_hunks(current or "", text)
    if current is None and not hunks:
        hunks = [Hunk(0, 0, ())]  # A new file that is empty can be rejected too.
    hunks_by_id = {next(hunk_ids): hunk for hunk in hunks}
    lines = Lines(current or "")
    proposed = tuple(_proposed_hunk(hunk_id, hunk, lines) for hunk_id, hunk in hunks_by_id.items())
    return EditPreview(change, snapshot, text, unified_diff(name, current, text), hunks_by_id, proposed)


def _proposed_hunk(hunk_id: int, hunk: Hunk, lines: Lines) -> ProposedHunk:
    removed = tuple(without_line_end(line) for line in lines[hunk.start : hunk.end])
    added = tuple(without_line_end(line) for line in hunk.lines)
    return ProposedHunk(hunk_id, hunk.start + 1, removed, added)
