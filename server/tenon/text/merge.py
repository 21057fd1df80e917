"""Three-way merge in which the user's text always wins."""

import re
from bisect import bisect_left
from dataclasses import dataclass, field

from tenon.text.diffs import apply_to_text, text_hunks
from tenon.text.hunks import Hunk, shortest_hunks
from tenon.text.line_ends import line_end, with_line_end, without_line_end

_WORD = re.compile(r"\w+|\S")


@dataclass(frozen=True)
class MergeResult:
    text: str  # `current`, with every change that met none of the user's
    conflicts: tuple[int, ...] = ()  # the lines of `current`, from 1, where a change was left out
    # After conflicts, this is `base` with all the other changes.
    rest: str | None = field(default=None, compare=False)


def merge(base: str, changed: str, current: str, *, adjacent_conflicts: bool = True) -> MergeResult:
    """Carry the change from `base` to `changed` into `current`."""
    if current == base:
        return MergeResult(changed)
    if changed in (base, current):
        return MergeResult(current)
    if line_end(current) != line_end(base) and base != without_line_end(base):
        # Converting a file's line ends is no reason for a conflict.
        base = with_line_end(base, line_end(current))
        changed = with_line_end(changed, line_end(current))

    theirs = text_hunks(base, current)
    ends = [hunk.end for hunk in theirs]
    shifts = [0]
    for hunk in theirs:
        shifts.append(shifts[-1] + len(hunk.lines) - (hunk.end - hunk.start))

    hunks = text_hunks(base, changed)
    kept = []
    left_out = set()
    conflicts = []
    for hunk in hunks:
        index = bisect_left(ends, hunk.start)
        while index < len(theirs) and theirs[index].start <= hunk.end:
            other = theirs[index]
            if other == hunk:
                break
            if adjacent_conflicts or _are_in_conflict(hunk, other):
                left_out.add(hunk)
                conflicts.append(other.start + shifts[index] + 1)
                break
            index += 1
        else:
            shift = shifts[bisect_left(ends, hunk.start + 1)]
            kept.append(Hunk(hunk.start + shift, hunk.end + shift, hunk.lines))
    rest = apply_to_text(base, [hunk for hunk in hunks if hunk not in left_out]) if conflicts else None
    return MergeResult(apply_to_text(current, kept), tuple(dict.fromkeys(conflicts)), rest)


def holds_change(base: str, changed: str, current: str) -> bool:
    """Tell whether `current` has the change from `base` to `changed` in it, whatever was typed besides."""
    if merge(base, changed, current, adjacent_conflicts=False) == MergeResult(current):
        return True
    # Typing in or beside the changed lines hides that. By words, the change must lie on the way to `current`.
    old = _WORD.findall(base)
    new = _WORD.findall(changed)
    now = _WORD.findall(current)
    return old != new and _distance(old, new) + _distance(new, now) == _distance(old, now)


def _distance(old: list[str], new: list[str]) -> int:
    return sum(hunk.end - hunk.start + len(hunk.lines) for hunk in shortest_hunks(old, new))


def _are_in_conflict(ours: Hunk, theirs: Hunk) -> bool:
    """Tell whether two hunks that touch cannot both be kept."""
    overlap = ours.start < theirs.end and theirs.start < ours.end
    same_gap = ours.start == ours.end == theirs.start == theirs.end
    first, second = sorted((ours, theirs), key=lambda hunk: (hunk.start, hunk.end))
    would_join = bool(first.lines and second.lines) and first.lines[-1] == without_line_end(first.lines[-1])
    return overlap or same_gap or would_join
