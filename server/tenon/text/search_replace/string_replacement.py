"""Replaces a substring, which may begin and end anywhere in a line. No line end outside it changes."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import islice

from tenon.core.errors import ToolError
from tenon.text.diffs import apply_hunks
from tenon.text.hunks import Hunk, shortest_hunks
from tenon.text.line_ends import line_end, split_lines, with_line_end
from tenon.text.omission_detection import reject_omissions
from tenon.text.search_replace import error_messages
from tenon.text.search_replace.diff_application import ReplaceResult
from tenon.text.search_replace.document import IndexedDocument, fold
from tenon.text.search_replace.literal_replacement import require_bounded
from tenon.text.search_replace.matcher import MOST_MATCHES

_LINE_END = re.compile(r"\r\n|\r|\n")
_WORD_OR_SIGN = re.compile(r"\w+|\W")
_LONGEST_RESTYLED = 20_000  # characters; comparing the words of longer strings would hold up the server


def replace_string(text: str, old: str, new: str, *, everywhere: bool = False) -> ReplaceResult:
    """Put `new` in the place of `old`, which is not empty, or raise `ToolError`."""
    plain = with_line_end(text)
    old = with_line_end(old)
    new = with_line_end(new)
    if old == new:
        raise ToolError("old_string and new_string are the same, so this edit would change nothing.")
    if old.strip() and old not in plain and f"{plain}\n".endswith(old):
        # A listing does not show that the file lacks a final newline.
        old = old.removesuffix("\n")
        new = new.removesuffix("\n")
    starts = _starts(plain, old, everywhere)
    if max(len(old), len(new)) > _LONGEST_RESTYLED and old not in plain:
        raise ToolError(
            "old_string has other quotes, dashes or spaces than the file, and is too long to adjust.",
            advice=f"Copy the text exactly, or keep both strings under {_LONGEST_RESTYLED:,} characters.",
        )
    require_bounded(len(starts) * len(new))
    reject_omissions(old, new)

    # These are the offsets in `plain` of the newlines that were CRLFs.
    crlfs = [found.start() - index for index, found in enumerate(re.finditer("\r\n", text))]
    usual_end = line_end(text)
    needs_line_ends = "\n" in new and "\r" in text
    next_end = _LINE_END.search(text)
    pieces = []
    position = 0
    for plain_start in starts:
        plain_stop = plain_start + len(old)
        replacement = _with_typography_of(plain[plain_start:plain_stop], old, new)
        start = plain_start + bisect_left(crlfs, plain_start)
        stop = plain_stop + bisect_left(crlfs, plain_stop)
        if needs_line_ends:
            # Occurrences on one long line share its end, so it is searched for once.
            if next_end and next_end.start() < stop:
                next_end = _LINE_END.search(text, stop)
            replacement = _with_ends_of(text[start:stop], replacement, next_end[0] if next_end else usual_end)
        pieces += [text[position:start], replacement]
        position = stop
    return ReplaceResult("".join([*pieces, text[position:]]), len(starts))


def _starts(plain: str, old: str, everywhere: bool) -> list[int]:
    """Return the offsets at which to replace. An exact match wins over one with other quotes or dashes."""
    haystack = plain
    needle = old
    if old not in plain:
        haystack = fold(plain)
        needle = fold(old)
    if needle not in haystack:
        raise ToolError(error_messages.explain_missing_string(IndexedDocument.of(plain), old))
    if everywhere:
        return list(_find_all(haystack, needle, step=len(needle)))
    # Occurrences that overlap are ambiguous too.
    starts = list(islice(_find_all(haystack, needle, step=1), MOST_MATCHES + 1))
    if len(starts) > 1:
        lines = [plain.count("\n", 0, start) for start in starts]
        raise ToolError(error_messages.explain_ambiguous_string(IndexedDocument.of(plain), old, lines))
    return starts


def _find_all(haystack: str, needle: str, step: int) -> Iterator[int]:
    start = haystack.find(needle)
    while start >= 0:
        yield start
        start = haystack.find(needle, start + step)


def _with_typography_of(passage: str, old: str, new: str) -> str:
    """Return `new` with the passage's own quotes and dashes wherever it only repeats `old`."""
    if passage == old:
        return new
    hunks = shortest_hunks(_WORD_OR_SIGN.findall(old), _WORD_OR_SIGN.findall(new))
    return "".join(apply_hunks(_WORD_OR_SIGN.findall(passage), hunks))


def _with_ends_of(passage: str, new: str, next_end: str) -> str:
    """Return `new` with the passage's line ends. A changed line ends as the one that it replaces does."""
    ends = _LINE_END.findall(passage) or [next_end]
    hunks = []
    for hunk in shortest_hunks(split_lines(with_line_end(passage)), split_lines(new)):
        replaced_ends = ends[hunk.start : max(hunk.end, hunk.start + 1)] or ends[-1:]
        lines = []
        for index, line in enumerate(hunk.lines):
            lines.append(with_line_end(line, replaced_ends[min(index, len(replaced_ends) - 1)]))
        hunks.append(Hunk(hunk.start, hunk.end, tuple(lines)))
    return "".join(apply_hunks(split_lines(passage), hunks))
