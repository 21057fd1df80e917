"""Names the definition that holds each match of a search."""

import asyncio
import contextlib
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from tenon.core.errors import ToolError
from tenon.text.encoding import decode
from tenon.workspace import disk
from tenon.workspace.files import Files
from tenon.workspace.readers.definitions import GRAMMARS, Definition, definitions
from tenon.workspace.search.matches import SearchResultRow, SearchResults

_MOST_PARSED = 1_000_000  # characters for one search, so that it stays quick
_LONE_RETURN = re.compile(r"\r(?!\n)")


async def with_enclosing_names(
    matches: SearchResults, folder: Path, files: Files, room: int
) -> SearchResults:
    """Give headings to the rows of the files that can be shown in `room` characters."""
    unsaved = {buffer.path: buffer.text for buffer in files.unsaved()}

    def add_headings() -> SearchResults:
        named = dict(matches.rows)
        shown = 0
        parsed = 0
        for name, rows in matches.rows.items():
            path = folder / name
            grammar = GRAMMARS.get(path.suffix.lower())
            if grammar and shown < room:
                text = unsaved[path] if path in unsaved else _saved_text(path, _MOST_PARSED - parsed)
                if text and parsed + len(text) <= _MOST_PARSED:
                    parsed += len(text)
                    named[name] = list(_with_headings(rows, definitions(text, grammar)))
            shown += sum(len(row.text) for row in rows)
        return replace(matches, rows=named)

    return await asyncio.to_thread(add_headings)


def _saved_text(path: Path, most_bytes: int) -> str:
    with contextlib.suppress(OSError, ToolError):  # It may have gone since it was searched.
        if path.stat().st_size <= most_bytes:
            text, _ = decode(disk.read_file(path) or b"")
            return _LONE_RETURN.sub(" ", text)  # To ripgrep, that ends no line.
    return ""


def _with_headings(rows: list[SearchResultRow], in_file: list[Definition]) -> Iterator[SearchResultRow]:
    # An inner definition comes after the one around it, and so takes its lines.
    holders = {line: found for found in in_file for line in range(found.first, found.last + 1)}
    previous = None
    for holder, group in groupby(rows, lambda row: holders.get(row.number)):
        first, *others = group
        has_match = first.is_match or any(row.is_match for row in others)
        if has_match and holder != previous:
            previous = holder
            if holder is None:
                first = replace(first, heading="top level")
            elif len(holder.names) > 1 or first.number > holder.first:  # Otherwise the row has the name.
                first = replace(first, heading=f"in {'.'.join(holder.names)}")
        yield first
        yield from others
