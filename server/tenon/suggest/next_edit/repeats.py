"""The user's last change, at the next places where it fits. It needs no model."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice

from tenon.suggest.next_edit.patterns import EditPattern, pattern_in
from tenon.suggest.next_edit.renames import Rename, rename_in
from tenon.suggest.next_edit.token_changes import examples_in
from tenon.text.line_ends import without_line_end
from tenon.text.recent_edits import RecentEdit

_MOST_PASSED = 1  # places between the examples that the user left; more show that the pattern is no rule
_MOST_TRIED = 300  # lines in a buffer that hold the change's words
_LONGEST_LINE = 400


def repeats(
    edits: Sequence[RecentEdit], buffers: Sequence[str], cursor: int, lines_of: Callable[[str], Sequence[str]]
) -> Iterator[RecentEdit]:
    """Best first: from the line `cursor` of the first buffer on, then from its top, then in the others."""
    newest = examples_in(edits[-1]) if edits else []
    if not newest:
        return
    swaps = newest[-1].change.swaps
    examples = {(one.buffer, one.line): one for edit in edits for one in examples_in(edit)}
    like = [one for one in examples.values() if set(one.change.swaps) == set(swaps) and one != newest[-1]]
    like.append(newest[-1])
    in_order = [one for one in like if one.change.swaps == swaps]
    lines = lines_of(like[-1].buffer)
    rule = rename_in(like, lines) or pattern_in(in_order)
    if rule is None:
        return
    if isinstance(rule, EditPattern):
        taken = [one.line for one in in_order[-2:] if one.buffer == like[-1].buffer]
        passed = _sites(rule, like[-1].buffer, lines, range(min(taken) + 1, max(taken)))
        if len(list(islice(passed, _MOST_PASSED + 1))) > _MOST_PASSED:
            return
    done = {(one.buffer, one.line) for one in like if isinstance(rule, EditPattern)}
    for buffer in buffers:
        lines = lines_of(buffer)
        start = min(cursor, len(lines)) if buffer == buffers[0] else 0
        sites = _sites(rule, buffer, lines, chain(range(start, len(lines)), range(start)))
        yield from (site for site in sites if (buffer, site.line) not in done)


def _sites(
    rule: Rename | EditPattern, buffer: str, lines: Sequence[str], order: Iterable[int]
) -> Iterator[RecentEdit]:
    for word in sorted(set(rule.anchors), key=len, reverse=True):
        order = [number for number in order if word in lines[number]]
    for number in islice((one for one in order if rule.reaches(buffer, one)), _MOST_TRIED):
        old = without_line_end(lines[number])
        if len(old) <= _LONGEST_LINE and (new := rule.applied(old)) != old:
            yield RecentEdit(buffer, number, (lines[number],), (new + lines[number][len(old) :],))
