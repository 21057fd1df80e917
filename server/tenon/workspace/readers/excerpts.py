"""A range of a text's lines, numbered and cut to a budget."""

from dataclasses import dataclass

from tenon.core.errors import ToolError
from tenon.text.display import count
from tenon.text.line_ends import with_line_end

_LONGEST_LINE = 10_000
_ROOM_FOR_NOTES = 200
_STRIDE = 1 << 16


@dataclass(frozen=True)
class NumberedExcerpt:
    text: str  # says which lines of how many, and how to go on
    first: int
    last: int
    total: int
    uncut: tuple[tuple[int, int], ...]  # the ranges of lines that are shown in full


def numbered(text: str, first: int, last: int | None, budget: int) -> NumberedExcerpt:
    """Return the lines with their numbers. `first` counts from 1, or from -1 at the end.

    The text is never split whole, since it may be huge.
    """
    if "\r" in text:
        text = with_line_end(text)
    if not text:
        return NumberedExcerpt("The file is empty.", 0, 0, 0, ())
    total = text.count("\n")
    if not text.endswith("\n"):
        total += 1
    if first < 0:
        first = max(total + first + 1, 1)
    if first > total:
        raise ToolError(f"There is no line {first}: the file has {count(total, 'line')}.")
    last = total if last is None else min(max(last, first), total)
    room = budget - _ROOM_FOR_NOTES
    longest = max(min(_LONGEST_LINE, room - 100), 20)
    rows: list[str] = []
    uncut: list[tuple[int, int]] = []
    start = _offset(text, first)
    for number in range(first, last + 1):
        end = text.find("\n", start)
        if end < 0:
            end = len(text)
        hidden = end - start - longest
        row = f"{number} | {text[start : min(end, start + longest)]}"
        if hidden > 0:
            row += f"… [line cut: {hidden:,} more characters; search_files can look inside]"
        room -= len(row) + 1
        if room < 0 and rows:
            break
        rows.append(row)
        if hidden <= 0:
            if uncut and uncut[-1][1] == number - 1:
                uncut[-1] = (uncut[-1][0], number)
            else:
                uncut.append((number, number))
        start = end + 1
    reached = first + len(rows) - 1
    if reached < last:
        rows.append(f"(Cut after line {reached}. To go on, use read_file with start_line={reached + 1}.)")
    return NumberedExcerpt(
        "\n".join([f"Lines {first}-{reached} of {total}:", *rows]), first, reached, total, tuple(uncut)
    )


def _offset(text: str, line: int) -> int:
    start = 0
    to_skip = line - 1
    while to_skip:
        line_ends = text.count("\n", start, start + _STRIDE)
        if line_ends >= to_skip:
            break
        start += _STRIDE
        to_skip -= line_ends
    for _ in range(to_skip):
        start = text.index("\n", start) + 1
    return start
