"""A text's lines, kept in blocks. Splitting 50 MB at once would hold up every thread for a second."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

from tenon.text.line_ends import split_lines

_BLOCK = 1 << 14  # characters, up to the next newline


class Lines:
    """Lines count from 0, and keep their ends. With `cr_is_text`, a lone CR ends no line."""

    def __init__(self, text: str, *, cr_is_text: bool = False) -> None:
        self._cr_is_text = cr_is_text
        self._blocks = list(_cut(text)) or [""]
        self._counts = list(map(self._count, self._blocks))
        self._index()

    def __len__(self) -> int:
        return self._firsts[-1]

    def __getitem__(self, span: slice) -> list[str]:
        start, stop, _ = span.indices(len(self))
        found: list[str] = []
        for block in range(self._block_of(start), self._block_of(stop - 1) + 1):
            first = self._firsts[block]
            found += self._lines_of(block)[max(start - first, 0) : max(stop - first, 0)]
        return found

    def line(self, number: int) -> str:
        """Empty past the end."""
        return "".join(self[number : number + 1])

    def split(self, text: str) -> list[str]:
        if "\r" in text and not self._cr_is_text:
            return split_lines(text)
        *whole, rest = text.split("\n")
        return [f"{line}\n" for line in whole] + [rest] * bool(rest)

    def text(self) -> str:
        return "".join(self._blocks)

    def offset(self, line: int) -> int:
        """How many characters come before this line."""
        block = self._block_of(line)
        return self._offsets[block] + sum(map(len, self._lines_of(block)[: line - self._firsts[block]]))

    def start_near(self, offset: int) -> tuple[int, int]:
        """A line that starts at this offset or not long before it, and that line's own offset."""
        block = bisect_right(self._offsets, offset, hi=len(self._blocks)) - 1
        return self._firsts[block], self._offsets[block]

    def replace(self, start: int, stop: int, text: str) -> None:
        """Puts the text in the place of these lines."""
        # The block of the next line is cut again too, in case the text does not end its last line.
        low, high = self._block_of(start), self._block_of(stop)
        before = self._lines_of(low)[: start - self._firsts[low]]
        after = self._lines_of(high)[stop - self._firsts[high] :]
        blocks = list(_cut("".join([*before, text, *after]))) or [""] * (low == 0)
        self._blocks[low : high + 1] = blocks
        self._counts[low : high + 1] = map(self._count, blocks)
        self._index()

    def _index(self) -> None:
        self._firsts = list(accumulate(self._counts, initial=0))
        self._offsets = list(accumulate(map(len, self._blocks), initial=0))
        self._last_split: tuple[int, list[str]] = (-1, [])

    def _block_of(self, line: int) -> int:
        return max(bisect_right(self._firsts, min(line, len(self) - 1), hi=len(self._blocks)) - 1, 0)

    def _lines_of(self, block: int) -> list[str]:
        if self._last_split[0] != block:
            self._last_split = block, self.split(self._blocks[block])
        return self._last_split[1]

    def _count(self, block: str) -> int:
        ends, unended = block.count("\n"), block[-1:] not in ("", "\n")
        if self._cr_is_text or "\r" not in block:
            return ends + unended
        return ends + block.count("\r") - block.count("\r\n") + (unended and block[-1] != "\r")


def _cut(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = text.find("\n", start + _BLOCK) + 1 or len(text)
        yield text[start:end]
        start = end
