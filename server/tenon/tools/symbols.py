"""Finds symbols, for the tools that go through language servers."""

import asyncio
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field

from tenon.core.errors import ToolError
from tenon.core.language_servers import SourceLocation
from tenon.core.results import ToolOutcome
from tenon.text.display import count, shorten
from tenon.text.line_ends import split_lines
from tenon.tools.declaration import ToolArguments, ToolContext
from tenon.workspace.callers import text_of
from tenon.workspace.readers.definitions import GRAMMARS, extent_of_definition

_MOST_PLACES = 200
_MOST_DEFINITIONS = 5  # whose text is shown
_MOST_DEFINITION_LINES = 150
_DEFINITION_BUDGET = 8000  # characters, for all of them


class SymbolArguments(ToolArguments):
    path: str = Field(min_length=1)
    line: int = Field(ge=1)
    symbol: str = Field(min_length=1, description="Its name on that line.")


def no_server(path: str) -> ToolError:
    return ToolError(f"There is no language server that can do this for {path}.", advice="Use search_files.")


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
    found = await context.files.language_servers.navigate(kind, await place_of(args, context))
    if found is None:
        raise no_server(args.path)
    visible = {place for place in found if not _is_secret(place.path, context)}
    places = sorted(visible, key=lambda place: (place.path, place.line))
    if not places:
        if found:
            return ToolOutcome("The language server found it only in a secret file.", "none")
        return ToolOutcome("The language server found none. Try search_files.", "none")
    rows = await _quoted(places[:_MOST_PLACES], context)
    if kind == "definition":
        shown = places[:_MOST_DEFINITIONS]
        room = min(context.budget // 2, _DEFINITION_BUDGET) // len(shown)
        for index, place in enumerate(shown):
            rows[index] = await _with_definition(rows[index], place, room, context)
    if len(places) > _MOST_PLACES:
        rows.append(f"(and {len(places) - _MOST_PLACES} more)")
    return ToolOutcome("\n".join(rows), count(len(places), "place"))


def _is_secret(path: Path, context: ToolContext) -> bool:
    return context.bounds.is_secret(path) or context.bounds.is_secret(_target(path))


def _target(path: Path) -> Path:
    return Path(os.path.realpath(path))


async def _with_definition(row: str, place: SourceLocation, room: int, context: ToolContext) -> str:
    """Put the definition's comment and text under its row, in at most about `room` characters."""
    target = _target(place.path)
    is_inside = context.bounds.contains(target)
    # An import can name any file on the machine, so outside the workspace only source code is shown unasked.
    if not (is_inside or target.suffix in GRAMMARS):
        return row
    text = await text_of(context.files, target) or ""
    lines = split_lines(text)
    if not 0 < place.line <= len(lines):
        return row
    first, last = await asyncio.to_thread(extent_of_definition, text, target.suffix, place.line)
    if first == last and is_inside:
        return row  # It quotes that line.
    # A secret may span several lines, and begin or end outside the definition.
    end = min(last, first + _MOST_DEFINITION_LINES - 1)
    parts = ["".join(lines[: first - 1]), *lines[first - 1 : end], "".join(lines[end:])]
    hidden = await asyncio.to_thread(context.redactor.hide_parts, *parts)
    rows = [row]
    for number, line in enumerate(hidden[1:-1], first):
        rows.append(f"{number} | {shorten(line.rstrip(), 400)}")
        room -= len(rows[-1]) + 1
        if room < 0:
            end = number
            break
    if end < last:
        rows.append(f"(The definition goes on to line {last}.)")
    return "\n".join(rows)


async def _quoted(places: Sequence[SourceLocation], context: ToolContext) -> list[str]:
    """Return a row for each place, with its line if the file is in the workspace."""
    texts = {}
    for path in {place.path for place in places if context.bounds.contains(_target(place.path))}:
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
