"""What the user's last change calls for at other places. It needs no model."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Protocol

from tenon.suggest.names.source_file import is_parsable
from tenon.suggest.next_edit.callers import signature_change_in
from tenon.suggest.next_edit.patterns import EditPattern, pattern_in
from tenon.suggest.next_edit.renames import rename_in
from tenon.suggest.next_edit.text_renames import TextRename, text_rename_in
from tenon.suggest.next_edit.token_changes import ObservedEdit, observed_edits
from tenon.text.line_ends import without_line_end
from tenon.text.recent_edits import RecentEdit

_MOST_PASSED = 1  # places between the examples that the user left; more show that the pattern is no rule
_MOST_TRIED = 300  # lines in a buffer that hold the change's words
_LONGEST_LINE = 400
_PRIMITIVE_TYPES = frozenset(["bool", "boolean", "double", "float", "int", "long", "number", "str", "string"])

LinesOf = Callable[[str], Sequence[str]]


class Rule(Protocol):
    @property
    def search_word(self) -> str | None:
        """The word by which to find closed files that may need the change, or None if there are none."""

    def edits(self, buffer: str, lines: Sequence[str], start: int) -> Iterator[RecentEdit]:
        """Yield a file's edits from the line `start` on, and then from its top."""


@dataclass(frozen=True)
class _LineRule:
    """A change that is made in each line by itself."""

    change: TextRename | EditPattern
    done: frozenset[tuple[str, int]] = frozenset()  # buffers and lines
    only_in: str | None = None  # a buffer
    block: range | None = None  # the lines of that buffer, if not all
    search_word = None

    def edits(self, buffer: str, lines: Sequence[str], start: int) -> Iterator[RecentEdit]:
        if self.only_in not in (None, buffer):
            return iter(())
        numbers = chain(range(start, len(lines)), range(start))
        allowed = (number for number in numbers if self.block is None or number in self.block)
        sites = _sites(self.change, buffer, lines, allowed)
        return (site for site in sites if (buffer, site.line) not in self.done)


def rules_in(edits: Sequence[RecentEdit], lines_of: LinesOf) -> list[Rule]:
    """Return the rules that the edits show, the surest first. This parses files, so call it in a thread."""
    if not edits:
        return []
    rules = [_repeat_in(edits, lines_of), signature_change_in(edits, lines_of)]
    return [rule for rule in rules if rule]


def edits_by(rule: Rule, buffers: Sequence[str], cursor: int, lines_of: LinesOf) -> Iterator[RecentEdit]:
    """Yield edits, best first: from the first buffer's line `cursor` on, from its top, then in the others."""
    for buffer in buffers:
        lines = lines_of(buffer)
        start = min(cursor, len(lines)) if buffer == buffers[0] else 0
        for edit in rule.edits(buffer, lines, start):
            if max(map(len, edit.old)) <= _LONGEST_LINE:
                yield edit


def _repeat_in(edits: Sequence[RecentEdit], lines_of: LinesOf) -> Rule | None:
    newest = observed_edits(edits[-1])
    if not newest:
        return None
    last = newest[-1]
    observed = _newest_by_line(edits, last)
    same_change = [edit for edit in observed if set(edit.change.swaps) == set(last.change.swaps)]
    lines = lines_of(last.buffer)
    rename = rename_in(observed, lines_of)
    if rename:
        return rename
    text_rename = None if is_parsable(last.buffer, lines) else text_rename_in(same_change, lines)
    if text_rename:
        return _LineRule(text_rename)

    same_order = [edit for edit in same_change if edit.change.swaps == last.change.swaps]
    pattern = pattern_in(same_order)
    if pattern is None:
        return None
    edited = [edit.line for edit in same_order[-2:] if edit.buffer == last.buffer]
    any_line = replace(pattern, needs_likeness=False)
    passed_over = _sites(any_line, last.buffer, lines, range(min(edited) + 1, max(edited)))
    if len(list(islice(passed_over, _MOST_PASSED + 1))) > _MOST_PASSED:
        return None
    # The user has seen the lines between the examples, and has left them as they are.
    in_buffer = [edit.line for edit in same_change if edit.buffer == last.buffer]
    seen = {(last.buffer, line) for line in range(min(in_buffer), max(in_buffer))}
    done = frozenset(seen.union((edit.buffer, edit.line) for edit in same_change))
    # Fields that only have a type such as `string` in common need not mean the same. So a change of that
    # type stays in its block, until the user makes it in a second one.
    if _PRIMITIVE_TYPES.issuperset(pattern.anchors):
        block = _block_around(lines, last.line)
        if block and all(edit.buffer == last.buffer and edit.line in block for edit in same_order):
            return _LineRule(pattern, done, last.buffer, block)
    # While this file has places that are too doubtful to offer, no offer takes the user away from it.
    doubtful = _sites(any_line, last.buffer, lines, range(last.line + 1, len(lines)))
    return _LineRule(pattern, done, last.buffer if next(doubtful, None) else None)


def _block_around(lines: Sequence[str], number: int) -> range | None:
    """Return the lines around one that are indented at least as far, or None if it is not indented."""
    line = lines[number]
    indent = line.removesuffix(line.lstrip())
    if not indent:
        return None
    outside = [index for index, other in enumerate(lines) if other.strip() and not other.startswith(indent)]
    above = max((index for index in outside if index < number), default=-1)
    below = min((index for index in outside if index > number), default=len(lines))
    return range(above + 1, below)


def _newest_by_line(edits: Sequence[RecentEdit], last: ObservedEdit) -> list[ObservedEdit]:
    """Return each line's newest edit, with `last` at the end."""
    by_place = {}
    for edit in edits:
        for observed in observed_edits(edit):
            by_place[observed.buffer, observed.line] = observed
    return [*(edit for edit in by_place.values() if edit != last), last]


def _sites(
    rule: TextRename | EditPattern, buffer: str, lines: Sequence[str], numbers: Iterable[int]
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
