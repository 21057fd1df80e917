"""Tells a formatter's work from a person's. It changes layout, quotes and punctuation, but no word."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tenon.text.diffs import apply_to_text, text_hunks
from tenon.text.hunks import Hunk
from tenon.text.lines import Lines

_OPTIONAL = re.compile(r"[,;](?=\s*(?:[)\]}]|$))", re.MULTILINE)
# The spaces in a string count, and so does one that parts two words of a command, as in `rm build /cache`.
_TOKEN = re.compile(r'"[^"\n]*"|\w+|(?<=\w) (?=[/.-]\w)|(?<=\w/) (?=\w)|\S')
_LONE_PARAMETER = re.compile(r"\((\w+)\)(?=\s*=>)")
_LAYOUT_ONLY = {*"(),;"}


class _Group(NamedTuple):
    """Lines of the old text, from `first` to `last`, and of the new one, from `start` to `end`."""

    first: int
    last: int
    start: int
    end: int


def is_reformatted(old: str, new: str) -> bool:
    """Tell whether the two texts differ only as a formatter would make them."""
    return without_formatting("", old, new) == old


def without_formatting(before: str, after: str, current: str) -> str:
    """Return `current`, with the lines that a change wrote put back as they were before a formatter ran."""
    written = text_hunks(after, before)
    lines = Lines(after)
    restored = [
        Hunk(group.start, group.end, tuple(lines[group.first : group.last]))
        for group in _formatted_groups(after, current)
        if any(_touches(Hunk(group.first, group.last, ()), hunk) for hunk in written)
    ]
    return apply_to_text(current, restored)


def _touches(group: Hunk, written: Hunk) -> bool:
    if group.start == group.end:  # The formatter added blank lines.
        return written.start <= group.start <= written.end and written.start < written.end
    return group.start < written.end and written.start < group.end


def _formatted_groups(old: str, new: str) -> Iterator[_Group]:
    """Yield the runs of lines that differ only in their formatting."""
    old_lines = Lines(old)[:]
    new_lines = Lines(new)[:]
    old_depths = _depths(old_lines)
    new_depths = _depths(new_lines)
    shift = 0
    for hunk in text_hunks(old, new):
        for group in _pair_up(old_lines[hunk.start : hunk.end], list(hunk.lines)):
            first = hunk.start + group.first
            last = hunk.start + group.last
            start = hunk.start + shift + group.start
            end = hunk.start + shift + group.end
            # Moving a line into a block or out of one changes its meaning.
            is_as_deep = _first_depth(old_depths[first:last]) == _first_depth(new_depths[start:end])
            if is_as_deep and _is_same_code("".join(old_lines[first:last]), "".join(new_lines[start:end])):
                yield _Group(first, last, start, end)
        shift += len(hunk.lines) - (hunk.end - hunk.start)


def _depths(lines: list[str]) -> list[int]:
    """Return how many blocks each line lies in, counted from 1. A blank line has 0."""
    depths = []
    indents: list[int] = []
    for line in lines:
        if line.strip():
            indent = len(line.expandtabs()) - len(line.expandtabs().lstrip())
            indents = [*(outer for outer in indents if outer < indent), indent]
        depths.append(len(indents) if line.strip() else 0)
    return depths


def _first_depth(depths: list[int]) -> int:
    return next(filter(None, depths), 0)


def _pair_up(old: list[str], new: list[str]) -> list[_Group]:
    """Pair up the runs of lines that hold the same words, from the top and then from the bottom."""
    from_top = _leading_groups(old, new, backwards=False)
    old_rest = old[from_top[-1].last :] if from_top else old
    new_rest = new[from_top[-1].end :] if from_top else new
    from_bottom = [
        _Group(len(old) - last, len(old) - first, len(new) - end, len(new) - start)
        for first, last, start, end in _leading_groups(old_rest[::-1], new_rest[::-1], backwards=True)
    ]
    return [*from_top, *reversed(from_bottom)]


def _leading_groups(old: list[str], new: list[str], *, backwards: bool) -> list[_Group]:
    old_words = [_words(line, backwards) for line in old]
    new_words = [_words(line, backwards) for line in new]
    groups = []
    last = end = 0
    while last < len(old) or end < len(new):
        first = last
        start = end
        ours: list[str] = []
        theirs: list[str] = []
        while not ours or len(ours) != len(theirs):
            if len(ours) <= len(theirs) and last < len(old):
                ours += old_words[last]
                last += 1
            elif end < len(new):
                theirs += new_words[end]
                end += 1
            else:
                break
        if ours != theirs:
            break
        # A line that holds only a closing bracket belongs to the lines above it.
        while not backwards and last < len(old) and not old_words[last]:
            last += 1
        while not backwards and end < len(new) and not new_words[end]:
            end += 1
        groups.append(_Group(first, last, start, end))
    return groups


def _words(line: str, backwards: bool) -> list[str]:
    words = [token for token in _tokens(line) if token not in _LAYOUT_ONLY]
    return words[::-1] if backwards else words


def _is_same_code(old: str, new: str) -> bool:
    ours = _tokens(old)
    theirs = _tokens(new)
    if old.strip().count("\n") == new.strip().count("\n"):
        return ours == theirs
    # Wrapping a long line adds brackets, and splitting statements drops their semicolons.
    return _words(old, backwards=False) == _words(new, backwards=False)


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(_LONE_PARAMETER.sub(r"\1", _OPTIONAL.sub("", text)).replace("'", '"'))
