"""A text's lines, kept in blocks. Splitting 50 MB at once would hold up every thread for a second."""

import copy
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from tenon.text.line_ends import split_lines, without_line_end

_BLOCK = 1 << 14  # characters, up to the next newline
# The codec and the bytes in a unit, for each encoding in which an editor may count columns.
CODE_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class _Block(NamedTuple):
    """A stretch of a string, which is not copied until it is needed."""

    source: str
    start: int
    stop: int
    lines: int

    def text(self) -> str:
        return self.source[self.start : self.stop]


_EMPTY = _Block("", 0, 0, 0)


class Lines:
    """The lines of a text with their ends, counted from 0. With `cr_is_text`, a lone CR ends no line."""

    def __init__(self, text: str, *, cr_is_text: bool = False) -> None:
        self._cr_is_text = cr_is_text
        self._keep(list(self._cut(text)))

    def __len__(self) -> int:
        return self._firsts[-1]

    def __getitem__(self, span: slice) -> list[str]:
        start, stop, _ = span.indices(len(self))
        found: list[str] = []
        for block in range(self._block_of(start), self._block_of(stop - 1) + 1):
            first = self._firsts[block]
            found += self._lines_of(block)[max(start - first, 0) : max(stop - first, 0)]
        return found

    def in_blocks(self) -> Iterator[list[str]]:
        """Yield all lines, a few hundred at a time."""
        return (self.split(block.text()) for block in self._blocks)

    def copy(self) -> "Lines":
        return copy.copy(self)

    def line(self, number: int) -> str:
        """Return one line, or an empty string past the end."""
        return "".join(self[number : number + 1])

    def split(self, text: str) -> list[str]:
        if "\r" in text and not self._cr_is_text:
            return split_lines(text)
        *whole, rest = text.split("\n")
        lines = [f"{line}\n" for line in whole]
        if rest:
            lines.append(rest)
        return lines

    def text(self) -> str:
        """Join the text from long stretches, since thousands of short ones would stay in the heap."""
        stretches = self._blocks[:1]
        for block in self._blocks[1:]:
            if block.source is stretches[-1].source and block.start == stretches[-1].stop:
                stretches[-1] = stretches[-1]._replace(stop=block.stop)
            else:
                stretches.append(block)
        return "".join(stretch.text() for stretch in stretches)

    def offset(self, line: int) -> int:
        """Return how many characters come before this line."""
        block = self._block_of(line)
        lines_above = self._lines_of(block)[: line - self._firsts[block]]
        return self._offsets[block] + sum(map(len, lines_above))

    def start_near(self, offset: int) -> tuple[int, int]:
        """Return a line that starts at this offset or not long before it, and that line's own offset."""
        block = bisect_right(self._offsets, offset, hi=len(self._blocks)) - 1
        return self._firsts[block], self._offsets[block]

    def locate(self, line: int, column: int, encoding: str) -> tuple[int, int]:
        """Return a position's line and its index into that line. A position past an end means that end."""
        if line >= len(self):
            last_line = self.line(len(self) - 1) or "\n"
            if last_line == without_line_end(last_line):
                return len(self) - 1, len(last_line)
            return len(self), 0
        text = self.line(line)
        content = text.removesuffix("\n") if self._cr_is_text else without_line_end(text)
        if content.isascii():
            return line, min(column, len(content))
        codec, unit_size = CODE_UNITS[encoding]
        encoded = content.encode(codec, "surrogatepass")[: column * unit_size]
        errors = "replace" if unit_size == 1 else "surrogatepass"
        return line, len(encoded.decode(codec, errors))

    def replace(self, start: int, stop: int, text: str) -> None:
        """Put the text in the place of these lines."""
        # The block of the next line is cut again too, in case the text does not end its last line.
        low = self._block_of(start)
        high = self._block_of(stop)
        before = self._lines_of(low)[: start - self._firsts[low]]
        after = self._lines_of(high)[stop - self._firsts[high] :]
        blocks = self._cut("".join([*before, text, *after]))
        self._keep([*self._blocks[:low], *blocks, *self._blocks[high + 1 :]])

    def _keep(self, blocks: list[_Block]) -> None:
        self._blocks = blocks or [_EMPTY]
        self._firsts = list(accumulate([block.lines for block in self._blocks], initial=0))
        self._offsets = list(accumulate([block.stop - block.start for block in self._blocks], initial=0))
        self._last_split: tuple[int, list[str]] = (-1, [])

    def _block_of(self, line: int) -> int:
        line = min(line, len(self) - 1)
        return max(bisect_right(self._firsts, line, hi=len(self._blocks)) - 1, 0)

    def _lines_of(self, block: int) -> list[str]:
        if self._last_split[0] != block:
            self._last_split = block, self.split(self._blocks[block].text())
        return self._last_split[1]

    def _cut(self, text: str) -> Iterator[_Block]:
        line_ends = "\n" if self._cr_is_text else "\r\n"
        start = 0
        while start < len(text):
            stop = text.find("\n", start + _BLOCK) + 1 or len(text)
            line_count = count_line_ends(text, start, stop, cr_is_text=self._cr_is_text)
            if text[stop - 1] not in line_ends:
                line_count += 1
            yield _Block(text, start, stop, line_count)
            start = stop


def count_line_ends(text: str, start: int, stop: int, *, cr_is_text: bool = False) -> int:
    newlines = text.count("\n", start, stop)
    if cr_is_text or text.find("\r", start, stop) < 0:
        return newlines
    return newlines + text.count("\r", start, stop) - text.count("\r\n", start, stop)
