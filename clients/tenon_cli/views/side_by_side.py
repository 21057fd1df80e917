"""A unified diff in two columns: the old text beside the new."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from rich.console import Console
from rich.text import Text

from tenon.text.display import printable

_HUNK = re.compile(r"@@ -(\d+),(\d+) \+(\d+),(\d+) @@")
_GUTTER = 7  # a line's number and its mark
_STYLES = {"-": "red", "+": "green"}

_Cell = tuple[int, str]  # a line's number, and the line with its mark


def side_by_side(diff: str, console: Console) -> Iterator[Text]:
    lines = iter(printable(diff.replace("\r\n", "\n")).removesuffix("\n").split("\n"))
    half = (console.width - 3) // 2
    old_name = ""
    for line in lines:
        hunk = _HUNK.match(line)
        if hunk:
            yield Text("─" * half + "─┼─" + "─" * half, "dim")
            for left, right in _pairs(lines, *map(int, hunk.groups())):
                yield from _beside(_rows(left, half, console), _rows(right, half, console), half)
        elif line.startswith("--- "):
            old_name = line[4:]
        elif line.startswith("+++ "):
            yield Text()
            old = list(Text(_name(old_name), "bold").wrap(console, half))
            new = list(Text(_name(line[4:]), "bold").wrap(console, half))
            yield from _beside(old, new, half)
        else:
            yield Text(line, "dim")


def _name(header: str) -> str:
    return "(no file)" if header == "/dev/null" else header[2:]


def _pairs(
    lines: Iterator[str], old: int, old_count: int, new: int, new_count: int
) -> Iterator[tuple[_Cell | None, _Cell | None]]:
    """Yield one hunk's rows. This goes by the counts, since a removed line may look like a header."""
    old_end = old + old_count
    new_end = new + new_count
    removed: list[_Cell] = []
    added: list[_Cell] = []
    while (old < old_end or new < new_end) and (line := next(lines, None)) is not None:
        if line.startswith("-"):
            removed.append((old, line))
            old += 1
        elif line.startswith("+"):
            added.append((new, line))
            new += 1
        elif not line.startswith("\\"):
            yield from zip_longest(removed, added)
            yield (old, line), (new, line)
            removed = []
            added = []
            old = old + 1
            new = new + 1
    yield from zip_longest(removed, added)


def _rows(cell: _Cell | None, width: int, console: Console) -> list[Text]:
    if cell is None:
        return []
    number, line = cell
    style = _STYLES.get(line[:1], "")
    rows = Text(line[1:].expandtabs(4), style).wrap(console, width - _GUTTER, overflow="fold")
    return [
        Text.assemble((f"{'' if index else number:>5} ", "dim"), (line[:1], style), row)
        for index, row in enumerate(rows)
    ]


def _beside(left: list[Text], right: list[Text], width: int) -> Iterator[Text]:
    for old, new in zip_longest(left, right, fillvalue=Text()):
        yield Text.assemble(old, " " * (width - old.cell_len), (" │ ", "dim"), new)
