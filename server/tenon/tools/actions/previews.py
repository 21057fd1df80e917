"""An edit merged into a file as it is now: to be shown, and once more to be applied."""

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
from tenon.workspace.files import Snapshot
from tenon.workspace.readers.notebooks import EMPTY, as_cells, is_notebook


@dataclass(frozen=True)
class EditPreview:
    """A change, merged into the file as it is now."""

    change: TextChange
    snapshot: Snapshot
    text: str
    diff: str
    hunks: dict[int, Hunk]
    shown: tuple[ProposedHunk, ...]


async def preview_of(
    context: ToolContext, change: TextChange, ids: Iterator[int], earlier: EditPreview | None = None
) -> EditPreview:
    files = context.files
    await files.editor.sync()
    snapshot = await files.read(change.path, earlier.snapshot if earlier else None)
    if snapshot.text == change.base:
        snapshot = replace(snapshot, text=change.base)  # one copy of a large text, and not two
    name, now = files.label(change.path), snapshot.text
    if earlier and earlier.diff and now == earlier.snapshot.text:
        return replace(earlier, snapshot=snapshot)
    if now is None and change.base is not None:
        context.seen.show(change.path, None)
        raise ToolError(
            f"Nothing was written: {name} has been deleted or moved since you saw it.",
            advice="Find out why first.",
            for_user=f"Not applied: {name} has been deleted or moved meanwhile.",
        )
    merged = await asyncio.to_thread(merge, change.base or "", change.text, now or "")
    if merged.conflicts:
        theirs = await show_changes(context, change.path, change.base, now)
        raise ToolError(
            f"Nothing was applied: the user changed the same lines of {name} meanwhile, and their "
            "text stands.",
            advice=f"If your edit is still needed, make it again on top of theirs.\n{theirs}",
            for_user=f"Not applied: you changed the same or adjacent lines of {name}, so your text stays.",
        )

    def describe() -> EditPreview:
        files.encode(snapshot, merged.text)
        if is_notebook(change.path) and as_cells(merged.text) is None and as_cells(now or EMPTY) is not None:
            raise ToolError(
                f"Nothing was changed: {name} would no longer open.",
                advice="Write its cells as read_file shows them, each under a line such as `[Cell, code]`.",
            )
        hunks = text_hunks(now or "", merged.text)
        if now is None and not hunks:
            hunks = [Hunk(0, 0, ())]  # A new file that is empty can be rejected too.
        numbered = {next(ids): hunk for hunk in hunks}
        diff = unified_diff(name, now, merged.text)
        return EditPreview(change, snapshot, merged.text, diff, numbered, _shown(Lines(now or ""), numbered))

    return await asyncio.to_thread(describe)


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
