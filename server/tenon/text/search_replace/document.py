"""A file's lines, indexed so that a passage is found without a loop over them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from tenon.text.line_ends import line_end, with_line_end, without_line_end
from tenon.text.lines import Lines

_TYPOGRAPHIC = {"'": "‘’‚‛", '"': "“”„‟", "-": "‐‑‒–—―−", " ": "\u00a0\u202f"}
_SPACE = " \t\r\n"


def fold(text: str) -> str:
    """Replace typographic quotes, dashes and spaces with plain ones. Every offset stays the same."""
    if not text.isascii():
        for plain, variants in _TYPOGRAPHIC.items():
            for variant in variants:
                text = text.replace(variant, plain)
    return text


def ending(line: str) -> str:
    return line[len(without_line_end(line)) :]


def trimmed(line: str) -> str:
    return line.strip(_SPACE)


@dataclass(frozen=True, order=True)
class Splice:
    """An edit that puts `lines`, with their ends, in place of the lines from `start` up to `stop`."""

    start: int
    stop: int
    lines: tuple[str, ...]


class IndexedDocument:
    """A file's lines, each with an end. `text` takes the last end off again if the file had none."""

    def __init__(self, lines: Lines, *, final_newline: bool, spare_end: str = "\n") -> None:
        self.lines = lines
        self.spare_end = ending(lines.line(0)) or spare_end  # outlasts the last line
        self._final_newline = final_newline
        self._held: dict[tuple[str, ...], bool] = {}

    @classmethod
    def of(cls, text: str) -> "IndexedDocument":
        lines = Lines(text)
        final_newline = text[-1:] in "\r\n"
        if not final_newline:
            last = len(lines) - 1
            nearest_end = line_end("".join(lines[-2:]))
            lines.replace(last, last + 1, lines.line(last) + nearest_end)
        return cls(lines, final_newline=final_newline)

    def text(self) -> str:
        lines = self.lines.copy()
        last = len(lines) - 1
        if lines and not self._final_newline:
            lines.replace(last, last + 1, without_line_end(lines.line(last)))
        return lines.text()

    def spliced(self, splices: Sequence[Splice]) -> "IndexedDocument":
        """Return a copy with the splices applied. They come in the file's order and do not overlap."""
        result = self.lines.copy()
        for splice in splices:
            shift = len(result) - len(self.lines)
            above = max(splice.start + shift - 1, 0)
            lines = result[above : splice.start + shift]
            # Where line ends are mixed, a CR and a blank line's LF must not fuse into one CRLF.
            for line in splice.lines:
                lines.append("\r\n" if line == "\n" and _ends_in_cr(lines) else line)
            if _ends_in_cr(lines) and self.lines.line(splice.stop) == "\n":
                lines[-1] += "\n"
            result.replace(above, splice.stop + shift, "".join(lines))
        return IndexedDocument(result, final_newline=self._final_newline, spare_end=self.spare_end)

    def drop_index(self) -> None:
        """Free what searching has built, which is as large as the text. A later search builds it again."""
        for name in ("plain", "bare_lines", "_outline"):
            vars(self).pop(name, None)

    @cached_property
    def plain(self) -> str:
        """The text with LF line ends."""
        return with_line_end(self.lines.text())

    @cached_property
    def bare_lines(self) -> list[str]:
        return [line.strip(_SPACE) for block in self.lines.in_blocks() for line in block]

    def starts(self, passage: Sequence[str]) -> Iterator[int]:
        """Yield each line at which the passage starts, whatever its typography and the space around it."""
        needle = f"\n{_outline(passage)}"
        line = position = 0
        found = self._outline.find(needle)
        while found >= 0:
            line += self._outline.count("\n", position, found)
            yield line
            position = found
            found = self._outline.find(needle, found + 1)

    def holds(self, passage: Sequence[str]) -> bool:
        key = tuple(passage)
        if key not in self._held:
            self._held[key] = next(self.starts(passage), None) is not None
        return self._held[key]

    @cached_property
    def _outline(self) -> str:
        outline = "\n"
        for lines in self.lines.in_blocks():
            outline += _outline(lines)  # It grows in place, where `join` would need all the pieces beside it.
        return outline


def _ends_in_cr(lines: list[str]) -> bool:
    return bool(lines) and lines[-1].endswith("\r")


def _outline(lines: Sequence[str]) -> str:
    stripped = [line.strip(_SPACE) for line in lines]
    return fold("\n".join([*stripped, ""]))
