"""The user's last change, at the next places where it fits. It needs no model."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice

from tenon.suggest.next_edit.patterns import EditPattern, pattern_in
from tenon.suggest.next_edit.renames import Rename, rename_in
from tenon.suggest.next_edit.token_changes import ObservedEdit, observed_edits
from tenon.text.line_ends import without_line_end
from tenon.text.recent_edits import RecentEdit

_MOST_PASSED = 1  # places between the examples that the user left; more show that the pattern is no rule
_MOST_TRIED = 300  # lines in a buffer that hold the change's words
_LONGEST_LINE = 400


def repeats(
    edits: Sequence[RecentEdit], buffers: Sequence[str], cursor: int, lines_of: Callable[[str], Sequence[str]]
) -> Iterator[RecentEdit]:
    """Yield edits, best first: from the first buffer's line `cursor` on, from its top, then in the others."""
    newest = observed_edits(edits[-1]) if edits else []
    if not newest:
        return
    last = newest[-1]
    same_change = _with_same_change(edits, last)
    same_order = [edit for edit in same_change if edit.change.swaps == last.change.swaps]
    lines = lines_of(last.buffer)
    rule = rename_in(same_change, lines) or pattern_in(same_order)
    if rule is None:
        return
    done = set()
    if isinstance(rule, EditPattern):
        edited = [edit.line for edit in same_order[-2:] if edit.buffer == last.buffer]
        passed_over = _sites(rule, last.buffer, lines, range(min(edited) + 1, max(edited)))
        if len(list(islice(passed_over, _MOST_PASSED + 1))) > _MOST_PASSED:
            return
        done = {(edit.buffer, edit.line) for edit in same_change}
    for buffer in buffers:
        lines = lines_of(buffer)
        start = min(cursor, len(lines)) if buffer == buffers[0] else 0
        sites = _sites(rule, buffer, lines, chain(range(start, len(lines)), range(start)))
        yield from (site for site in sites if (buffer, site.line) not in done)


def _with_same_change(edits: Sequence[RecentEdit], last: ObservedEdit) -> list[ObservedEdit]:
    """Return each line's newest edit if it makes the same swaps as `last`, which comes at the end."""
    by_place = {}
    for edit in edits:
        for observed in observed_edits(edit):
            by_place[observed.buffer, observed.line] = observed
    swaps = set(last.change.swaps)
    earlier = [edit for edit in by_place.values() if set(edit.change.swaps) == swaps and edit != last]
    return [*earlier, last]


def _sites(
    rule: Rename | EditPattern, buffer: str, lines: Sequence[str], numbers: Iterable[int]
) -> Iterator[RecentEdit]:
    for word in sorted(set(rule.anchors), key=len, reverse=True):
        numbers = [number for number in numbers if word in lines[number]]
    covered = (number for number in numbers if rule.covers(buffer, number))
    for number in islice(covered, _MOST_TRIED):
        old = without_line_end(lines[number])
        if len(old) > _LONGEST_LINE:
            continue
        new = rule.apply(old)
        if new != old:
            line_end = lines[number][len(old) :]
            yield RecentEdit(buffer, number, (lines[number],), (new + line_end,))
