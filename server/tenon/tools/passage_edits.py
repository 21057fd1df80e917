"""Turns a replacement of passages into an `Edit`, made against the text that the model knows."""

import asyncio
import json
from collections.abc import Callable
from pathlib import Path

from tenon.core.errors import ToolError
from tenon.text.display import count
from tenon.text.search_replace import ReplaceResult
from tenon.tools.declaration import ToolContext
from tenon.tools.proposals import Edit, TextChange
from tenon.workspace.readers.notebooks import as_cells, is_notebook, with_cells

Replace = Callable[[str], ReplaceResult]  # It is given a file's text, and may raise `ToolError`.


async def edit_passages(
    path: Path,
    current: str | None,
    replace: Replace,
    context: ToolContext,
    *,
    everywhere: bool,
    may_quote_json: bool,
) -> Edit:
    """Return the edit. A notebook is edited as cells, or else as JSON if the model may have quoted that."""

    async def edit(base: str | None, whole: bool) -> Edit:
        if is_notebook(path):
            replaced, note = await asyncio.to_thread(_in_notebook, base or "", replace, may_quote_json)
        else:
            replaced = await asyncio.to_thread(replace, base or "")
            note = ""
        if everywhere:
            note = f"Replaced {count(replaced.count, 'occurrence')}. {note}".strip()
        return Edit((TextChange(path, base, replaced.text, whole),), note)

    if current and context.seen.has_changed_unseen(path, current):
        raise ToolError(
            f"This edit failed: {context.files.label(path)} has changed, and is too large to merge.",
            advice="Read the lines again, and then make the edit on what they hold now.",
        )
    seen = context.seen.get(path)
    if seen and seen.text is not None and seen.text != current:
        try:
            return await edit(seen.text, seen.whole)
        except ToolError:
            seen = None  # The model may know the newer text from a search or a command.
    knows_whole = not current or bool(seen and seen.whole and seen.text == current)
    try:
        return await edit(current, knows_whole)
    except ToolError:
        if current is None:
            raise context.files.missing(path) from None
        raise


def _in_notebook(text: str, replace: Replace, may_quote_json: bool) -> tuple[ReplaceResult, str]:
    """Return the notebook's new text, and a note for the model."""
    cells = as_cells(text)
    if cells is None:
        return replace(text), ""
    try:
        replaced = replace(cells)
    except ToolError as error:
        if not may_quote_json:
            raise
        try:  # A search shows the JSON, and only that holds the metadata.
            return replace(text), ""
        except ToolError:
            raise error from None
    changed = with_cells(text, replaced.text)
    is_renumbered = len(json.loads(changed)["cells"]) != len(json.loads(text)["cells"])
    note = "The cells are now numbered anew." if is_renumbered else ""
    return ReplaceResult(changed, replaced.count), note
