"""Finds symbols, for the tools that go through the editor's language servers."""

import re
from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from tenon.core.errors import ToolError
from tenon.core.language_servers import SourceLocation
from tenon.core.results import ToolOutcome
from tenon.text.display import count, shorten
from tenon.text.line_ends import split_lines
from tenon.tools.declaration import ToolArguments, ToolContext

_MOST_PLACES = 200


class SymbolArguments(ToolArguments):
    path: str = Field(min_length=1)
    line: int = Field(ge=1)
    symbol: str = Field(min_length=1, description="Its name on that line.")


def no_server(path: str) -> ToolError:
    return ToolError(
        f"The editor has no language server that can do this for {path}.", advice="Use search_files."
    )


def last_part(name: str) -> str:
    """Return the symbol that a dotted name means."""
    return re.split(r"\.|::|->", name)[-1]


async def place_of(args: SymbolArguments, context: ToolContext) -> SourceLocation:
    if not context.files.language_servers.available:
        raise no_server(args.path)
    path = context.files.resolve(args.path)
    lines = split_lines(await context.files.text(path))
    text = lines[args.line - 1] if args.line <= len(lines) else ""
    for name in (args.symbol, last_part(args.symbol)):
        found = re.search(rf"(?<![\w$]){re.escape(name)}(?![\w$])", text)
        if name and found:
            column = found.end() - len(last_part(name) or name)
            utf16_column = len(text[:column].encode("utf-16-le", "surrogatepass")) // 2
            return SourceLocation(path, args.line, utf16_column)
    raise ToolError(
        f"`{args.symbol}` is not on line {args.line} of {args.path}.",
        advice="Find its line with search_files.",
    )


async def look_up(
    kind: Literal["definition", "references"], args: SymbolArguments, context: ToolContext
) -> ToolOutcome:
    places = await context.files.language_servers.navigate(kind, await place_of(args, context))
    if places is None:
        raise no_server(args.path)
    visible = {place for place in places if not context.bounds.is_secret(place.path)}
    places = sorted(visible, key=lambda place: (place.path, place.line))
    if not places:
        return ToolOutcome("The language server found none. Try search_files.", "none")
    rows = await _quoted(places[:_MOST_PLACES], context)
    if len(places) > _MOST_PLACES:
        rows.append(f"(and {len(places) - _MOST_PLACES} more)")
    return ToolOutcome("\n".join(rows), count(len(places), "place"))


async def _quoted(places: Sequence[SourceLocation], context: ToolContext) -> list[str]:
    """Return a row for each place, with its line if the file is in the workspace."""
    texts = {}
    for path in {place.path for place in places if context.bounds.contains(place.path)}:
        try:
            texts[path] = split_lines(await context.files.text(path))
        except ToolError:
            continue
    rows = []
    for place in places:
        line = "".join(texts.get(place.path, [])[place.line - 1 : place.line]).strip()
        line = context.redactor.hide(line)
        row = f"{context.files.label(place.path)}:{place.line}"
        rows.append(f"{row}: {shorten(line, 200)}" if line else row)
    return rows
