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
    half, old_name = (console.width - 3) // 2, ""
    for line in lines:
        if hunk := _HUNK.match(line):
            yield Text("─" * half + "─┼─" + "─" * half, "dim")
            for left, right in _pairs(lines, *map(int, hunk.groups())):
                yield from _beside(_rows(left, half, console), _rows(right, half, console), half)
        elif line.startswith("--- "):
            old_name = line[4:]
        elif line.startswith("+++ "):
            yield Text()
            old, new = (list(Text(_name(one), "bold").wrap(console, half)) for one in (old_name, line[4:]))
            yield from _beside(old, new, half)
        else:
            yield Text(line, "dim")


def _name(header: str) -> str:
    return "(no file)" if header == "/dev/null" else header[2:]


def _pairs(
    lines: Iterator[str], old: int, old_count: int, new: int, new_count: int
) -> Iterator[tuple[_Cell | None, _Cell | None]]:
    """It goes by the counts, since a removed line may look like a header."""
    old_end, new_end = old + old_count, new + new_count
    removed, added = list[_Cell](), list[_Cell]()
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
            removed, added, old, new = [], [], old + 1, new + 1
    yield from zip_longest(removed, added)


def _rows(cell: _Cell | None, width: int, console: Console) -> list[Text]:
    if cell is None:
        return []
    number, line = cell
    style = _STYLES.get(line[:1], "")
    rows = Text(line[1:].expandtabs(4), style).wrap(console, width - _GUTTER, overflow="fold")
    return [
        Text.assemble((f"{'' if at else number:>5} ", "dim"), (line[:1], style), row)
        for at, row in enumerate(rows)
    ]


def _beside(left: list[Text], right: list[Text], width: int) -> Iterator[Text]:
    for old, new in zip_longest(left, right, fillvalue=Text()):
        yield Text.assemble(old, " " * (width - old.cell_len), (" │ ", "dim"), new)
