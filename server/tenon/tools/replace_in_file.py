import asyncio

from pydantic import Field

from tenon.core.errors import ToolError
from tenon.text.display import count
from tenon.text.search_replace import apply_diff
from tenon.tools.declaration import Arguments, Context, Flag, tool
from tenon.tools.proposals import Change, Edit


class Args(Arguments):
    path: str = Field(min_length=1)
    diff: str = Field(description="One or more blocks.")
    all: bool = Field(False, description="Replace every occurrence of each SEARCH, even part of a line.")


@tool("edit", "Edit {path}", Flag.ESSENTIAL)
async def replace_in_file(args: Args, context: Context) -> Edit:
    """Change a file with blocks like this one. All apply, or none.
    <<<<<<< SEARCH
    whole lines as in the file, without line numbers, just enough to be unique
    =======
    the new lines
    >>>>>>> REPLACE"""
    path = context.files.resolve(args.path)
    current = (await context.files.read(path)).text
    seen = context.seen.get(path)

    async def edit(base: str | None, whole: bool) -> Edit:
        replaced = await asyncio.to_thread(apply_diff, base or "", args.diff, everywhere=args.all)
        note = f"Replaced {count(replaced.count, 'occurrence')}." if args.all else ""
        return Edit((Change(path, base, replaced.text, whole),), note)

    if seen and seen.text is not None and seen.text != current:
        try:
            return await edit(seen.text, seen.whole)
        except ToolError:
            seen = None  # The model may know the newer text from a search or a command.
    try:
        return await edit(current, not current or bool(seen and seen.whole and seen.text == current))
    except ToolError:
        if current is None:
            raise context.files.missing(path) from None
        raise
