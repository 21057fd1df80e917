"""Places a patch's chunks in a text, from the top down.

The format says that the first exact match wins, so others are only reported. Nothing says which of several
loose matches is meant, so those are refused.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice

from tenon.core.errors import ToolError
from tenon.text.line_ends import without_line_end
from tenon.text.omission_detection import reject_omissions
from tenon.text.patch import Chunk, Row
from tenon.text.search_replace.document import IndexedDocument, Splice, ending, fold
from tenon.text.search_replace.error_messages import list_places, quote_nearest
from tenon.text.search_replace.matcher import MOST_MATCHES

_UNUSUAL_SPACE = re.compile("[\u2000-\u200a\u205f\u3000]")
_MOST_LINES_COMPARED = 100_000_000  # for one patch; that takes about a second


def _with_plain_typography(line: str) -> str:
    return _UNUSUAL_SPACE.sub(" ", fold(line)).strip()


# The forms in which lines are compared, strictest first. Each is tried on all the rest of the file.
_FORMS: tuple[Callable[[str], str], ...] = (without_line_end, str.rstrip, str.strip, _with_plain_typography)


class _Finder:
    def __init__(self, document: IndexedDocument) -> None:
        self._document = document
        self._lines_by_form: dict[Callable[[str], str], list[str]] = {}
        self._distinct_lines: dict[Callable[[str], str], set[str]] = {}  # for the forms that have missed
        self._lines_compared = 0

    def find(self, passage: Sequence[str], cursor: int, *, at_end: bool = False) -> int | None:
        """Return the line at which the passage starts, at the cursor or below it."""
        end = len(self._document.lines)
        if at_end:
            cursor = max(cursor, end - len(passage))
        return next(self.find_all(passage, cursor, end), None)

    def find_all(self, passage: Sequence[str], cursor: int, end: int) -> Iterator[int]:
        """Yield the starts of the passage between these lines, in the strictest form that matches."""
        last_start = end - len(passage)
        for form in _FORMS:
            wanted = [form(line) for line in passage]
            # Without this, each chunk that fits only loosely would read the rest of the file in vain.
            if form in self._distinct_lines and not self._distinct_lines[form].issuperset(wanted):
                continue
            has_matched = False
            for start in self._matching(range(cursor, last_start + 1), wanted, self._lines(form)):
                has_matched = True
                yield start
            if has_matched:
                return
            if form not in self._distinct_lines:
                self._distinct_lines[form] = set(self._lines(form))

    def _matching(self, starts: range, wanted: list[str], lines: list[str]) -> Iterator[int]:
        longest = max(wanted, key=len)  # It is the least likely to match by chance.
        offset = wanted.index(longest)
        for start in starts:
            if lines[start + offset] != longest:
                continue
            self._lines_compared += len(wanted)
            if self._lines_compared > _MOST_LINES_COMPARED:
                raise ToolError(
                    "The patch was not applied: its lines repeat too often in the file to be placed.",
                    advice="Send shorter chunks, each with an `@@` line.",
                )
            if lines[start : start + len(wanted)] == wanted:
                yield start

    def _lines(self, form: Callable[[str], str]) -> list[str]:
        if form not in self._lines_by_form:
            blocks = self._document.lines.in_blocks()
            self._lines_by_form[form] = [form(line) for block in blocks for line in block]
        return self._lines_by_form[form]


def apply_chunks(text: str, chunks: Sequence[Chunk], name: str, notes: list[str]) -> str:
    """Apply every chunk, or raise `ToolError`. Lines that no chunk removes stay exactly as they are.

    This adds to `notes` what the model should hear of chunks that fit in other places too.
    """
    document = IndexedDocument.of(text)
    finder = _Finder(document)
    splices: list[Splice] = []
    cursor = 0
    unanchored: dict[int, tuple[int, list[str]]] = {}  # the start and old lines, by the chunk's number
    claimed: list[int] = []  # the lines at which an `@@` line or a chunk matched
    for number, chunk in enumerate(chunks, 1):
        for anchor in chunk.anchors:
            line = finder.find([anchor], cursor)
            if line is None:
                subject = f"The `@@` line of chunk {number} for {name}"
                raise _not_found(subject, [anchor], cursor, finder, document)
            claimed.append(line)
            cursor = line + 1

        placed = _place(chunk, cursor, finder, len(document.lines))
        if placed is None:
            raise _not_found(f"Chunk {number} for {name}", chunk.old_lines, cursor, finder, document)
        start, fitted = placed
        reject_omissions("\n".join(fitted.old_lines), "\n".join(fitted.new_lines))
        splices += _splices(fitted.rows, start, document)
        if fitted.old_lines:
            claimed.append(start)
            cursor = start + len(fitted.old_lines)
            if not chunk.anchors and not chunk.ends_file:
                unanchored[number] = (start, list(fitted.old_lines))
    claimed.append(len(document.lines))
    repeats = []
    for number, (start, passage) in unanchored.items():
        # A place that would leave no room for the next chunk is not a candidate.
        end = claimed[bisect_right(claimed, start)]
        starts = list(islice(finder.find_all(passage, start, end), MOST_MATCHES + 1))
        if len(starts) > 1:
            repeats.append(_explain_repeat(f"Chunk {number} for {name}", passage, starts, document))
    notes += repeats
    # Lines that are added to the end of the file may come first in the patch.
    splices.sort(key=lambda splice: splice.start)
    document.drop_index()
    return document.spliced(splices).text()


def _explain_repeat(
    subject: str, passage: Sequence[str], starts: Sequence[int], document: IndexedDocument
) -> str:
    """Return a note on a chunk that matches in several places. Raise `ToolError` if none is exact."""
    places = list_places(document, starts, passage[0])
    matched = document.lines[starts[0] : starts[0] + len(passage)]
    if list(map(without_line_end, matched)) != list(passage):
        raise ToolError(
            f"No part of the patch was applied. {subject} has no exact match, and nearly matches {places}",
            advice="Copy the lines exactly, add an `@@` line or more context, and send the patch again.",
        )
    count_and_lines = places.partition(":")[0]
    return f"{subject} matched {count_and_lines}. Only the first was changed: check that you meant it."


def _place(chunk: Chunk, cursor: int, finder: _Finder, line_count: int) -> tuple[int, Chunk] | None:
    """Return the line at which the chunk starts, and the chunk as it fits there."""
    for variant in _variants(chunk):
        if not variant.old_lines:
            is_anchored = variant.anchors and not variant.ends_file
            return (cursor if is_anchored else line_count), variant
        start = finder.find(variant.old_lines, cursor, at_end=variant.ends_file)
        if start is not None:
            return start, variant
    return None


def _variants(chunk: Chunk) -> Iterator[Chunk]:
    """Yield the chunk, and then the same without an empty last line, which may only mean a final newline."""
    yield chunk
    rows = list(chunk.rows)
    last_old = max(index for index, row in enumerate(rows) if row.sign != "+")
    if rows[last_old].text:
        return
    if rows[last_old].sign == " " and last_old < len(rows) - 1:
        rows[last_old] = Row("+", "")  # It still has to set the added lines apart.
    else:
        del rows[last_old]
    yield replace(chunk, rows=rows)


def _splices(rows: Sequence[Row], start: int, document: IndexedDocument) -> Iterator[Splice]:
    for is_kept, group in groupby(rows, lambda row: row.sign == " "):
        run = Chunk(rows=list(group))
        stop = start + len(run.old_lines)
        if not is_kept:
            lines = []
            for offset, text in enumerate(run.new_lines):
                # A new line ends as the line that it replaces does, or else as the line above it.
                neighbour = document.lines.line(max(min(start + offset, stop - 1), 0))
                lines.append(text + (ending(neighbour) or document.spare_end))
            yield Splice(start, stop, tuple(lines))
        start = stop


def _not_found(
    subject: str, passage: Sequence[str], cursor: int, finder: _Finder, document: IndexedDocument
) -> ToolError:
    elsewhere = finder.find(passage, cursor)
    above = finder.find(passage, 0)
    if elsewhere is not None:
        advice = f"It is at line {elsewhere + 1}, which is not the end: leave out `*** End of File`."
    elif above is not None:
        advice = (
            f"It is at line {above + 1}, but the search had passed line {cursor}. Put chunks in the file's "
            "order, without overlap, and do not repeat an `@@` line in its chunk or in the next."
        )
    else:
        nearest = quote_nearest(document, passage)
        advice = f"The nearest lines are:\n{nearest}\n" if nearest else "Read the file again. "
        advice += "Copy whole lines from the file, also after `@@`, without line numbers."
    return ToolError(
        f"{subject} does not match, so no part of the patch was applied.",
        advice=f"{advice} Send the whole patch again, corrected.",
    )
