"""Which lines of one list became which of another."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

_MOST_ANCHORED = 50_000  # lines; finding anchors in more would take seconds
# The shortest diff needs one bit for each pair of lines. Past this many, a leaner method takes over.
_MOST_PAIRS = 400_000_000


@dataclass(frozen=True)
class Hunk:
    """The old lines from `start` up to `end`, counted from 0, become `lines`."""

    start: int
    end: int
    lines: tuple[str, ...]


def hunks_between(old: Sequence[str], new: Sequence[str]) -> list[Hunk]:
    """Return the hunks as a person sees them, by patience diff.

    The shortest diff would pair the like bodies of two functions, and so call one a renaming of the other.
    """
    if len(old) + len(new) > _MOST_ANCHORED:
        return shortest_hunks(old, new)
    hunks: list[Hunk] = []
    old_start = new_start = 0
    for old_end, new_end in [*_anchors(old, new), (len(old), len(new))]:
        if old_start != old_end or new_start != new_end:
            for hunk in shortest_hunks(old[old_start:old_end], new[new_start:new_end]):
                placed = Hunk(hunk.start + old_start, hunk.end + old_start, hunk.lines)
                first_free_line = hunks[-1].end + 1 if hunks else 0
                hunks.append(_slide_to_paragraph(placed, old, first_free_line))
        old_start = old_end + 1
        new_start = new_end + 1
    return hunks


def shortest_hunks(old: Sequence[str], new: Sequence[str]) -> list[Hunk]:
    from rapidfuzz.distance import Indel, Levenshtein

    numbers: dict[str, int] = {}
    before = [numbers.setdefault(line, len(numbers)) for line in old]
    after = [numbers.setdefault(line, len(numbers)) for line in new]
    if len(old) * len(new) <= _MOST_PAIRS:
        edits = Indel.editops(before, after)
    else:
        edits = Levenshtein.editops(before, after, score_hint=64)
    hunks = []
    old_start = new_start = 0
    for same in edits.as_matching_blocks():
        if same.a != old_start or same.b != new_start:
            hunks.append(Hunk(old_start, same.a, tuple(new[new_start : same.b])))
        old_start = same.a + same.size
        new_start = same.b + same.size
    return hunks


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """Return the longest run, in order on both sides, of the lines that each side has just once."""
    old_counts = Counter(old)
    new_counts = Counter(new)
    new_indexes = {
        line: index
        for index, line in enumerate(new)
        if new_counts[line] == old_counts[line] == 1 and line.strip()
    }
    pairs = [(index, new_indexes[line]) for index, line in enumerate(old) if line in new_indexes]
    tops: list[int] = []  # by length, the lowest place in `new` at which a run ends
    lengths = []
    for _, place in pairs:
        length = bisect_left(tops, place)
        tops[length : length + 1] = [place]
        lengths.append(length)
    run: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(tops) - len(run) - 1:
            run.append(pair)
    return run[::-1]


def _slide_to_paragraph(hunk: Hunk, old: Sequence[str], highest: int) -> Hunk:
    """Slide an insertion or a removal up, if it then ends with a blank line and so is a whole block."""
    removed = old[hunk.start : hunk.end]
    block = hunk.lines or tuple(removed)
    if (hunk.lines and removed) or not (block[0].strip() and block[-1].strip()):
        return hunk
    for steps in range(1, min(len(block) - 1, hunk.start - highest) + 1):
        if old[hunk.start - steps] != block[-steps]:
            break
        if not block[-steps - 1].strip():
            return Hunk(hunk.start - steps, hunk.end - steps, hunk.lines[-steps:] + hunk.lines[:-steps])
    return hunk
