"""The part of a document that an inline edit rewrites, and where it is after the user has typed."""

from dataclasses import dataclass
from typing import Self

from tenon.suggest.postprocess.syntax import Nesting, scan
from tenon.text.diffs import keep_line_ends
from tenon.text.line_ends import line_end, split_lines, with_line_end
from tenon.text.line_map import LineMap
from tenon.text.lines import Lines, count_line_ends
from tenon.text.merge import MergeResult, merge

_BOM = "\ufeff"
_NEAR = 20_000  # characters on each side, which is far more than a request shows


@dataclass(frozen=True)
class Excerpt:
    """A selection with the text around it, all with LF line ends."""

    before: str
    selected: str
    after: str
    language: str
    open_quote: str  # what ends the string or the comment in which the selection starts, if it is in one

    @property
    def prefix(self) -> str:
        """The text before the selection on its first line."""
        return self.before.rpartition("\n")[2]

    @property
    def suffix(self) -> str:
        """The text after the selection on its last line."""
        return self.after.partition("\n")[0]

    @property
    def lines_above(self) -> list[str]:
        return self.before.split("\n")[:-1]

    @property
    def lines_below(self) -> list[str]:
        return self.after.split("\n")[1:]

    def mentions(self, text: str) -> bool:
        return text in self.before + self.selected + self.after


@dataclass(frozen=True)
class Target:
    base: str  # the whole document, as it was when the model was asked
    start: int
    end: int

    @classmethod
    def of(cls, base: str, start: int, end: int) -> Self:
        """Leave out the selection's blank edges, which models do not keep, but take in its indentation."""
        first_column = 1 if base.startswith(_BOM) else 0
        start = max(start, first_column)
        selected = base[start:end]
        if selected.strip():
            end = start + len(selected.rstrip())
            start += len(selected) - len(selected.lstrip())
        else:
            end = start
        line_start = max(base.rfind("\n", 0, start) + 1, base.rfind("\r", 0, start) + 1, first_column)
        prefix = base[line_start:start]
        suffix = with_line_end(base[end : end + _NEAR]).partition("\n")[0]
        if not suffix.strip():
            end += len(suffix)
        if not prefix.strip():
            start -= len(prefix)
            if not selected.strip() and suffix.strip():
                end = start
        return cls(base, start, end)

    def excerpt(self, language: str) -> Excerpt:
        """Return the selection in its context. This scans the document, so call it in a thread."""
        before = with_line_end(self.base[: self.start].removeprefix(_BOM))
        selected = with_line_end(self.base[self.start : self.end])
        after = with_line_end(self.base[self.end : self.end + _NEAR])
        return Excerpt(before[-_NEAR:], selected, after, language, scan(before, language, Nesting()).quote)

    def replaced(self, text: str) -> str:
        """Return the whole document with this text, which has LF line ends, in the selection's place."""
        selected = self.base[self.start : self.end]
        if "\n" in selected:
            text = keep_line_ends(selected, text)
        else:
            text = with_line_end(text, line_end(self.base))
        return self.base[: self.start] + text + self.base[self.end :]

    def line_range(self) -> range:
        """Return the numbers of the selection's lines in the base, from 0."""
        first = count_line_ends(self.base, 0, self.start)
        if self.start == len(self.base) and self.base[-1:] in ("", "\n", "\r"):
            return range(first, first)  # No line follows the last line end.
        return range(first, first + count_line_ends(self.base, self.start, self.end) + 1)

    def line_range_in(self, current: str) -> range:
        lines = self.line_range()
        span = LineMap(self.base, current).find(lines.start, lines.stop)
        return range(span.start, span.end)

    def following(self, current: str) -> "Target":
        """Return this target, or a new one on the present text if the user has typed in its lines."""
        if self._lines_in(current) == self._lines_in(self.base):
            return self
        lines = Lines(current)
        now = self.line_range_in(current)
        return Target.of(current, lines.offset(now.start), lines.offset(now.stop))

    def merged(self, text: str, current: str) -> MergeResult:
        """Put the text in the selection's place in the present document."""
        # Typing on the next line is no conflict. But new lines must not land beside code that has gone.
        selected = set(filter(str.strip, self._lines_in(self.base)))
        is_gone = self.start < self.end and bool(selected) and selected.isdisjoint(self._lines_in(current))
        return merge(self.base, self.replaced(text), current, adjacent_conflicts=is_gone)

    def _lines_in(self, document: str) -> list[str]:
        lines = self.line_range_in(document)
        return split_lines(with_line_end("".join(Lines(document)[lines.start : lines.stop])))
