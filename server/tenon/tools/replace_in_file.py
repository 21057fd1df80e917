import asyncio
import json
import re

from pydantic import Field

from tenon.core.errors import ToolError
from tenon.text.display import count
from tenon.text.search_replace import apply_diff
from tenon.tools.declaration import ToolArguments, ToolContext, ToolFlag, tool
from tenon.tools.proposals import Edit, TextChange
from tenon.tools.secret_placeholders import refuse_damage, with_real_values
from tenon.workspace.readers.notebooks import as_cells, is_notebook, with_cells

_JSON_LINE = re.compile(r'SEARCH\s+[{\[]?\s*"')


class Args(ToolArguments):
    FILE_TEXT = ("diff",)

    path: str = Field(min_length=1)
    diff: str = Field(description="One or more blocks.")
    all: bool = Field(False, description="Replace every occurrence of each SEARCH, even part of a line.")


@tool("edit", "Edit {path}", ToolFlag.ESSENTIAL | ToolFlag.SHARES_A_REVIEW | ToolFlag.EDIT_FORMAT)
async def replace_in_file(args: Args, context: ToolContext) -> Edit:
    """Change a file with blocks like this one. All apply, or none.
    <<<<<<< SEARCH
    whole lines as in the file, without line numbers, just enough to be unique
    =======
    the new lines
    >>>>>>> REPLACE"""
    path = context.files.resolve(args.path)
    current = (await context.files.read(path)).text
    seen = context.seen.get(path)
    diff = await with_real_values(args.diff, path, current, context)
    args = args.model_copy(update={"diff": diff})
    replace_in = _in_notebook if is_notebook(path) else _in_text

    async def edit(base: str | None, whole: bool) -> Edit:
        text, note = await asyncio.to_thread(replace_in, base or "", args)
        if args.all:
            await asyncio.to_thread(refuse_damage, base or "", text, args.diff, context)
        return Edit((TextChange(path, base, text, whole),), note)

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


def _in_text(text: str, args: Args) -> tuple[str, str]:
    """Return the new text, and a note for the model."""
    replaced = apply_diff(text, args.diff, everywhere=args.all)
    note = f"Replaced {count(replaced.count, 'occurrence')}." if args.all else ""
    return replaced.text, note


def _in_notebook(text: str, args: Args) -> tuple[str, str]:
    cells = as_cells(text)
    if cells is None:
        return _in_text(text, args)
    try:
        edited, note = _in_text(cells, args)
    except ToolError as error:
        if not _JSON_LINE.search(args.diff):
            raise
        try:  # A search shows the JSON, and only that holds the metadata.
            return _in_text(text, args)
        except ToolError:
            raise error from None
    changed = with_cells(text, edited)
    if len(json.loads(changed)["cells"]) != len(json.loads(text)["cells"]):
        note = f"{note} The cells are now numbered anew.".strip()
    return changed, note
