"""Finds the places that a SEARCH names, keeping only those that fit it best."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache

from tenon.text.line_ends import without_line_end
from tenon.text.search_replace.document import IndexedDocument, fold, trimmed
from tenon.text.search_replace.indentation import shifts

MOST_MATCHES = 10
_MOST_LINES_COMPARED = 1_000_000
_MOST_FRAGMENTS = 100_000
# Chinese, Japanese and Korean run words together, so each of their characters is a token.
_WORD = r"(?:[^\W\u2e80-\ud7ff]|[$\u0300-\u036f])"
_INSIDE_TOKEN = re.compile(
    rf"(?<={_WORD})(?={_WORD})"
    r"|(?<=\d)(?=\.\d)|(?<=\d\.)(?=\d)"
    r"|(?<=[A-Za-z])(?=-[A-Za-z])|(?<=[A-Za-z]-)(?=[A-Za-z])"
    r"|(?<=[-+*/%&|^<>=!:])(?==)|(?<=[-=])(?=>)|(?<=([-+*/&|<>:]))(?=\1)|(?<=\\)(?=\w)"
)


class MatchQuality(IntEnum):
    """How closely a passage matches SEARCH. A lower value is better."""

    EXACT = 0
    TRAILING_SPACE = 1
    RESTYLED = 2
    FRAGMENT = 3
    NONE = 4


@dataclass(frozen=True)
class BlockMatch:
    """A passage that matches SEARCH: the lines from `start` up to `stop`."""

    start: int
    stop: int
    # Blank lines at the edges of SEARCH that the file does not have.
    missing_above: int = 0
    missing_below: int = 0
    # Where SEARCH starts in the first line, if it is a fragment.
    column: int | None = None


@dataclass(frozen=True)
class BestMatches:
    quality: MatchQuality
    matches: Sequence[BlockMatch]


def locate(document: IndexedDocument, search: Sequence[str]) -> BestMatches:
    filled = [index for index, line in enumerate(search) if trimmed(line)]
    if not filled:
        is_whole_file = len(search) >= len(document.lines) and not any(document.bare_lines)
        if not is_whole_file:
            return BestMatches(MatchQuality.NONE, [])
        whole = BlockMatch(0, len(document.lines), missing_below=len(search) - len(document.lines))
        return BestMatches(MatchQuality.EXACT, [whole])
    located = _whole_lines(document, search)
    if located.matches:
        return located
    above = filled[0]
    below = len(search) - filled[-1] - 1
    core = search[above : len(search) - below]
    if above or below:
        located = _whole_lines(document, core)
        if located.matches:
            widened = [_widen(document, match, above, below) for match in located.matches]
            return BestMatches(located.quality, widened)
    needle = "\n".join(core)
    places = _fragments(document.plain, needle) or _fragments(fold(document.plain), fold(needle))
    matches = [BlockMatch(line, line + len(core), above, below, column) for line, column in places]
    return BestMatches(MatchQuality.FRAGMENT if matches else MatchQuality.NONE, matches)


def _whole_lines(document: IndexedDocument, search: Sequence[str]) -> BestMatches:
    @cache
    def quality_of(lines: tuple[str, ...]) -> MatchQuality:
        found = [without_line_end(line) for line in lines]
        if found == list(search):
            return MatchQuality.EXACT
        if all(real.rstrip(" \t") == sent.rstrip(" \t") for real, sent in zip(found, search, strict=True)):
            return MatchQuality.TRAILING_SPACE
        return MatchQuality.RESTYLED if shifts(search, found) else MatchQuality.NONE

    starts: dict[MatchQuality, list[int]] = {quality: [] for quality in MatchQuality}
    for tried, start in enumerate(document.starts(search)):
        if len(starts[MatchQuality.EXACT]) > MOST_MATCHES:
            break
        if tried > MOST_MATCHES and tried * len(search) > _MOST_LINES_COMPARED:
            # Too repetitive to prove any place the only one, so all count as equal.
            all_starts = sorted(start for group in starts.values() for start in group)
            starts = {MatchQuality.RESTYLED: all_starts}
            break
        passage = tuple(document.lines[start : start + len(search)])
        starts[quality_of(passage)].append(start)
    for quality, group in starts.items():
        if group and quality is not MatchQuality.NONE:
            matches = [BlockMatch(start, start + len(search)) for start in group[: MOST_MATCHES + 1]]
            return BestMatches(quality, matches)
    return BestMatches(MatchQuality.NONE, [])


def _widen(document: IndexedDocument, match: BlockMatch, above: int, below: int) -> BlockMatch:
    """Extend the match over as many of the blank lines around SEARCH as the file has."""
    start = match.start
    stop = match.stop
    while above and start and not trimmed(document.lines.line(start - 1)):
        start -= 1
        above -= 1
    while below and stop < len(document.lines) and not trimmed(document.lines.line(stop)):
        stop += 1
        below -= 1
    return BlockMatch(start, stop, above, below)


def _fragments(text: str, needle: str) -> list[tuple[int, int]]:
    """Return the line and column of each occurrence that splits no token."""
    places: list[tuple[int, int]] = []
    offset = -1
    for _ in range(_MOST_FRAGMENTS):
        offset = text.find(needle, offset + 1)
        if offset < 0 or len(places) > MOST_MATCHES:
            return places
        if not _INSIDE_TOKEN.match(text, offset) and not _INSIDE_TOKEN.match(text, offset + len(needle)):
            line = text.count("\n", 0, offset)
            column = offset - text.rfind("\n", 0, offset) - 1
            places.append((line, column))
    return places if len(places) > 1 else []
