"""Lines as editors count them."""

import re

# str.splitlines also breaks at form feeds and U+2028, which editors do not.
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


def split_lines(text: str) -> list[str]:
    """Return the lines with their ends, so that joining them gives the text back."""
    lines: list[str] = []
    start = 0
    while start < len(text):  # A piece at a time, since no other thread runs during a search.
        end = text.find("\n", start + 100_000) + 1 or len(text)
        lines += _LINE.findall(text, start, end)
        start = end
    return lines


def line_end(text: str) -> str:
    """Return the line end that most of the text uses."""
    crlf = text.count("\r\n")
    counts = {"\n": text.count("\n") - crlf, "\r\n": crlf, "\r": text.count("\r") - crlf}
    return max(counts, key=counts.__getitem__)


def with_line_end(text: str, end: str = "\n") -> str:
    plain = text.replace("\r\n", "\n").replace("\r", "\n")
    return plain if end == "\n" else plain.replace("\n", end)


def margin_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def without_line_end(line: str) -> str:
    return line.rstrip("\r\n")


def same_lines(first: str, second: str) -> bool:
    """Compare two texts apart from line ends, a final newline and a BOM, which editors report variously."""
    return first == second or normalized(first) == normalized(second)


def normalized(text: str) -> str:
    """Return the text with LF line ends, and without a BOM or a final newline."""
    return with_line_end(text.removeprefix("\ufeff")).removesuffix("\n")
