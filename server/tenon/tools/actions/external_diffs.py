"""Shows the model what someone else changed in a file."""

import asyncio
from pathlib import Path

from tenon.text.diffs import unified_diff
from tenon.text.line_ends import with_line_end
from tenon.tools.declaration import ToolContext
from tenon.workspace.readers.notebooks import as_cells, is_notebook

FOR_ONE_FILE = 4000  # characters


async def show_changes(
    context: ToolContext, path: Path, old: str | None, new: str | None, room: int = FOR_ONE_FILE
) -> str:
    """Return a short diff for the model, whose next edit then starts from the new text."""
    name = context.files.label(path)
    is_complete = False
    if new is None:
        text = f"{name} was deleted or moved, or is no longer text."
    elif context.bounds.is_secret(path):
        text = f"{name} changed."
    else:
        diff = await asyncio.to_thread(_redacted_diff, context, path, old, new)
        is_complete = len(diff) <= room
        if not is_complete:
            shown = diff[: max(room, 0)].rpartition("\n")[0]
            text = f"{shown}\n[{name} changed more than is shown. Read it again before you edit it.]".lstrip()
        elif diff:
            text = diff.rstrip("\n")
        else:
            part = "metadata" if is_notebook(path) else "line ends"
            text = f"{name} changed in its {part} only."
    context.seen.show_changes(path, new, complete=is_complete)
    return text


def _redacted_diff(context: ToolContext, path: Path, old: str | None, new: str) -> str:
    before = context.redactor.hide(_as_read(path, old))
    after = context.redactor.hide(_as_read(path, new))
    return unified_diff(context.files.label(path), before, after, 1)


def _as_read(path: Path, text: str | None) -> str:
    """Return the text in the form in which read_file shows it."""
    cells = as_cells(text or "") if is_notebook(path) else None
    return cells or with_line_end(text or "")
