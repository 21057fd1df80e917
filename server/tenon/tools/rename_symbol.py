from collections.abc import Collection
from pathlib import Path

from pydantic import Field

from tenon.core.errors import ToolError
from tenon.text.diffs import keep_line_ends
from tenon.text.display import shorten
from tenon.tools.declaration import Context, Flag, tool
from tenon.tools.proposals import Change, Edit
from tenon.tools.symbols import Symbol, last_part, no_server, place_of
from tenon.workspace.files import same_lines
from tenon.workspace.search.listing import shown_name
from tenon.workspace.search.matches import search


class Args(Symbol):
    new_name: str = Field(min_length=1)


@tool("edit", "Rename {symbol} to {new_name}", Flag.NEEDS_LANGUAGE_SERVERS)
async def rename_symbol(args: Args, context: Context) -> Edit:
    """Rename a symbol in every file, through the editor's language server."""
    files = context.files
    await files.editor.sync()
    versions = {buffer.path: buffer.version for buffer in files.editor.buffers()}
    patches = await files.editor.rename(await place_of(args, context), args.new_name)
    if patches is None:
        raise no_server(args.path)
    if not patches:
        raise ToolError(f"The language server found nothing to rename at `{args.symbol}`. Use search_files.")
    await files.editor.sync()
    changes = []
    for path, patch in patches.items():
        snapshot, buffer = await files.read(path), files.editor.buffer(path)
        # The edits' positions hold only for the text that the language server had.
        moved_on = buffer and buffer.version != versions.get(path, buffer.version)
        if snapshot.text is None or moved_on or (buffer and not same_lines(buffer.text, snapshot.text)):
            raise ToolError(f"Nothing was renamed: {files.label(path)} changed meanwhile. Try again.")
        seen = context.seen.get(path)
        whole = bool(seen and seen.whole and seen.text == snapshot.text)
        changes.append(
            Change(path, snapshot.text, keep_line_ends(snapshot.text, patch(snapshot.text)), whole)
        )
    return Edit(tuple(changes), await _left_over(args.symbol, patches.keys(), context))


async def _left_over(symbol: str, renamed: Collection[Path], context: Context) -> str:
    """A language server that is still loading renames in the open files only, and does not say so."""
    files, name = context.files, last_part(symbol)
    if not name.isidentifier():
        return ""
    found = await search(files, context.bounds, files.root, rf"\b{name}\b", None, 0, 10_000)
    others = [one for one in found.rows if files.root / one not in renamed]
    listed = shorten(", ".join(map(shown_name, others)), 500)
    return f"`{name}` also occurs in {listed}. Check whether that is the same symbol." if others else ""
