"""Turns a block and its match into the smallest change, written in the file's style."""

from collections.abc import Hashable, Iterator, Sequence

from tenon.text.diffs import shared_ends
from tenon.text.line_ends import margin_of, without_line_end
from tenon.text.search_replace.blocks import SearchReplaceBlock
from tenon.text.search_replace.document import IndexedDocument, Splice, ending, fold, trimmed
from tenon.text.search_replace.indentation import reindent, shifts
from tenon.text.search_replace.matcher import BlockMatch

_NEARBY_LINES = 60
_MOST_PAIRS_ALIGNED = 400_000_000
_MOST_CHARACTERS_ALIGNED = 20_000
_INDENTED_DIFFERENTLY = "the lines of SEARCH are indented differently from the file's"


class AmbiguousReplacementError(Exception):
    """The place is certain, but not what should be written there. The message says why."""


def splices_for(document: IndexedDocument, block: SearchReplaceBlock, match: BlockMatch) -> list[Splice]:
    """Return the block's edits. Lines that it leaves as they are appear in none, so they keep every byte."""
    search = list(block.search[match.missing_above : len(block.search) - match.missing_below])
    replace = _without_blank_edges(block.replace, match)
    found = [without_line_end(line) for line in document.lines[match.start : match.stop]]
    if match.column is not None:
        search, replace = _complete_lines(search, replace, found, match.column)
    if _only_first_line_lost_indentation(document, search, replace, match):
        search[0] = replace[0] = margin_of(found[0]) + search[0]
    nearby = document.lines[max(match.start - _NEARBY_LINES, 0) : match.stop + _NEARBY_LINES]
    restyled = reindent(search, replace, found, nearby)
    if restyled is None:
        raise AmbiguousReplacementError(
            "SEARCH is indented deeper than the file, and REPLACE cannot move left as far"
        )
    splices = []
    for old, new in _changes(search, replace):
        lines = _with_typography(restyled[new], search[old], found[old])
        start = match.start + old.start
        stop = match.start + old.stop
        # A line takes the end of the one it replaces; added lines take their neighbour's.
        ends = [ending(line) for line in document.lines[start:stop]]
        neighbour = max(stop - 1, match.start)
        spare = ending(document.lines.line(neighbour)) if document.lines else document.spare_end
        ended = (line + (ends[index] if index < len(ends) else spare) for index, line in enumerate(lines))
        splices.append(Splice(start, stop, tuple(ended)))
    return splices


def _without_blank_edges(replace: Sequence[str], match: BlockMatch) -> list[str]:
    """Return REPLACE without the blank lines at its edges that SEARCH has too and the file lacks."""
    start = 0
    stop = len(replace)
    while start < min(match.missing_above, stop) and not trimmed(replace[start]):
        start += 1
    while stop > max(len(replace) - match.missing_below, start) and not trimmed(replace[stop - 1]):
        stop -= 1
    return list(replace[start:stop])


def _complete_lines(
    search: list[str], replace: list[str], found: list[str], column: int
) -> tuple[list[str], list[str]]:
    """Grow a block that names part of a line into one of whole lines."""
    before = found[0][:column]
    last_line_column = column if len(search) == 1 else 0
    after = found[-1][last_line_column + len(search[-1]) :]
    replace = replace or [""]
    adds_above = search[0] in replace[1:] and search[0] != replace[0]
    adds_below = search[-1] in replace[:-1] and search[-1] != replace[-1]
    if (trimmed(before) and adds_above) or (trimmed(after) and adds_below):
        raise AmbiguousReplacementError(
            "SEARCH leaves out part of a line, which the added lines would tear off"
        )
    if before and not trimmed(before):
        if len(search) == 1:
            before = ""  # An ordinary shift of indentation.
        elif margin_of(search[0]) or margin_of(replace[0]) or not any(map(margin_of, search)):
            raise AmbiguousReplacementError(_INDENTED_DIFFERENTLY)

    def complete(lines: list[str]) -> list[str]:
        return (before + "\n".join(lines) + after).split("\n")

    search = complete(search)
    if not shifts(search, found):  # A no-break space matched a space that indents.
        raise AmbiguousReplacementError(_INDENTED_DIFFERENTLY)
    return search, complete(replace)


def _only_first_line_lost_indentation(
    document: IndexedDocument, search: list[str], replace: list[str], match: BlockMatch
) -> bool:
    """Tell whether lines added below an unindented one-line SEARCH already sit at the file's depth."""
    if len(search) != 1 or replace[:1] != search or not search[0][:1].isalpha():
        return False
    margin = margin_of(document.lines.line(match.start))
    added = [line for line in replace[1:] if trimmed(line)]
    if not margin or not added or not all(line.startswith(margin) for line in added):
        return False
    below = document.lines[match.stop : match.stop + _NEARBY_LINES]
    margin_below = next((margin_of(line) for line in below if trimmed(line)), "")
    depth = max(margin, margin_below, key=len)
    continues = trimmed(added[0])[0] in ".?:&|+-" or (depth == margin and search[0].endswith(":"))
    return margin_of(added[0]) == depth and not continues


def _changes(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[slice, slice]]:
    """Yield the slices in which two sequences differ."""
    from rapidfuzz.distance import Indel

    numbers: dict[Hashable, int] = {}
    left = [numbers.setdefault(element, len(numbers)) for element in old]
    right = [numbers.setdefault(element, len(numbers)) for element in new]
    head, tail = shared_ends(left, right)
    left = left[head : len(left) - tail]
    right = right[head : len(right) - tail]
    common = []
    if len(left) * len(right) <= _MOST_PAIRS_ALIGNED:
        common = [(run.a, run.b, run.size) for run in Indel.editops(left, right).as_matching_blocks()]
    old_start = new_start = 0
    for old_run, new_run, size in [*common, (len(left), len(right), 0)]:
        if old_start != old_run or new_start != new_run:
            yield slice(head + old_start, head + old_run), slice(head + new_start, head + new_run)
        old_start = old_run + size
        new_start = new_run + size


def _with_typography(lines: list[str], search: list[str], found: list[str]) -> list[str]:
    """Put back the file's quotes and dashes where the model only misquoted them."""
    sent = "\n".join(map(trimmed, search))
    real = "\n".join(map(trimmed, found))
    if sent == real or not lines:
        return lines
    text = "\n".join(lines)
    if max(len(text), len(sent)) <= _MOST_CHARACTERS_ALIGNED:
        text = _keep_unchanged_characters(text, sent, real)
    invented = {character for character in set(sent) - set(real) if fold(character) != character}
    for character in invented:
        text = text.replace(character, real[sent.index(character)])
    return text.split("\n")


def _keep_unchanged_characters(text: str, sent: str, real: str) -> str:
    pieces = []
    position = kept = 0
    for old, new in _changes(sent, text):
        pieces += [real[position : old.start], text[new]]
        kept += old.start - position
        position = old.stop
    kept += len(sent) - position
    # In a sentence that was written anew, characters agree only by chance.
    if kept < 0.6 * min(len(sent), len(text)):
        return text
    return "".join([*pieces, real[position:]])
