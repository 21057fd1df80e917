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
    """A short diff for the model, whose next edit then starts from the new text."""
    name = context.files.label(path)
    text, complete = f"{name} was deleted or moved, or is no longer text.", False
    if new is not None and context.bounds.is_secret(path):
        text = f"{name} changed."
    elif new is not None:
        hide = context.redactor.hide
        diff = await asyncio.to_thread(
            lambda: unified_diff(name, hide(_as_read(path, old)), hide(_as_read(path, new)), 1)
        )
        complete = len(diff) <= room
        text = (
            diff.rstrip("\n")
            or f"{name} changed in its {'metadata' if is_notebook(path) else 'line ends'} only."
        )
        if not complete:
            shown = diff[: max(room, 0)].rpartition("\n")[0]
            text = f"{shown}\n[{name} changed more than is shown. Read it again before you edit it.]".lstrip()
    context.seen.show_changes(path, new, complete=complete)
    return text


def _as_read(path: Path, text: str | None) -> str:
    return (is_notebook(path) and as_cells(text or "")) or with_line_end(text or "")
