"""Where the lines of a text have gone in a later version of it."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass

from tenon.text.diffs import text_hunks
from tenon.text.line_ends import line_end, with_line_end, without_line_end


@dataclass(frozen=True)
class LineSpan:
    start: int  # from 0
    end: int
    touched: bool  # whether these lines or their neighbours have changed


class LineMap:
    """A map from old lines to new ones. It compares as `merge` does, so a hunk is shown where it applies."""

    def __init__(self, base: str, current: str) -> None:
        if line_end(current) != line_end(base) and base != without_line_end(base):
            base = with_line_end(base, line_end(current))
        self._changes = [] if base == current else text_hunks(base, current)
        self._ends = [change.end for change in self._changes]
        # How far the changes before each one have moved it, and last how far all of them move the rest.
        self._shifts = [0]
        for change in self._changes:
            self._shifts.append(self._shifts[-1] + len(change.lines) - (change.end - change.start))

    def find(self, start: int, end: int) -> LineSpan:
        """Return where the base's lines from `start` up to `end` are now."""
        nearest = bisect_left(self._ends, start)
        touched = nearest < len(self._changes) and self._changes[nearest].start <= end
        new_start = self._start_of(start)
        new_end = self._end_of(end) if end > start else new_start
        return LineSpan(new_start, new_end, touched)

    def _start_of(self, line: int) -> int:
        """Return where a span that starts at this line now starts: after any lines inserted just above."""
        return self._moved(line, bisect_right(self._ends, line))

    def _end_of(self, end: int) -> int:
        """Return where a span that ends here now ends: before any lines inserted just below."""
        index = bisect_left(self._ends, end)
        if index < len(self._changes) and self._changes[index].start < end == self._changes[index].end:
            index += 1
        return self._moved(end, index)

    def _moved(self, line: int, index: int) -> int:
        """Return the line's new number. `index` names the first change that is not wholly above it."""
        if index < len(self._changes) and self._changes[index].start < line:
            change = self._changes[index]
            line = min(line, change.start + len(change.lines))
        return line + self._shifts[index]
