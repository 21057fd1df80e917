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
    """As a person sees them, by patience diff.

    The shortest diff would pair the like bodies of two functions, and so call one a renaming of the other.
    """
    if len(old) + len(new) > _MOST_ANCHORED:
        return shortest_hunks(old, new)
    hunks: list[Hunk] = []
    old_at = new_at = 0
    for old_end, new_end in [*_anchors(old, new), (len(old), len(new))]:
        if (old_at, new_at) != (old_end, new_end):
            for hunk in shortest_hunks(old[old_at:old_end], new[new_at:new_end]):
                placed = Hunk(hunk.start + old_at, hunk.end + old_at, hunk.lines)
                hunks.append(_as_a_paragraph(placed, old, hunks[-1].end + 1 if hunks else 0))
        old_at, new_at = old_end + 1, new_end + 1
    return hunks


def shortest_hunks(old: Sequence[str], new: Sequence[str]) -> list[Hunk]:
    from rapidfuzz.distance import Indel, Levenshtein

    numbers: dict[str, int] = {}
    before, after = ([numbers.setdefault(line, len(numbers)) for line in lines] for lines in (old, new))
    if len(old) * len(new) <= _MOST_PAIRS:
        edits = Indel.editops(before, after)
    else:
        edits = Levenshtein.editops(before, after, score_hint=64)
    hunks, old_at, new_at = [], 0, 0
    for same in edits.as_matching_blocks():
        if (same.a, same.b) != (old_at, new_at):
            hunks.append(Hunk(old_at, same.a, tuple(new[new_at : same.b])))
        old_at, new_at = same.a + same.size, same.b + same.size
    return hunks


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The longest run, in order on both sides, of the lines that each side has just once."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: at for at, line in enumerate(new) if in_new[line] == in_old[line] == 1 and line.strip()}
    pairs = [(at, places[line]) for at, line in enumerate(old) if line in places]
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


def _as_a_paragraph(hunk: Hunk, old: Sequence[str], highest: int) -> Hunk:
    """An insertion or a removal can often slide up. Where it ends with a blank line, it is a whole block."""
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
