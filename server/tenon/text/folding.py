"""Folds the lines that repeat in a command's output, and leaves what is data.

Each line has a shape, which is its text without the parts that vary. Where common shapes follow each other,
in any order, only the first line of each shape, the last line and the odd ones stay.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from tenon.text.pytest_failures import dispensable_lines
from tenon.text.tracebacks import ERROR_SIGN, has_passed, tracebacks

_SHORT_OUTPUT = 2000  # characters, up to which nothing is folded
# Beyond these, folding would take seconds.
_MOST_CHARACTERS = 1_000_000
_MOST_LINES = 50_000
_COMMON = 5  # times that a shape or a word occurs
_FEWEST_FOLDED = 8  # lines
_MOST_DISTINCT_ERRORS = 100  # More that differ only in their numbers count as one that repeats.
_LONGEST_TRACEBACK = 200  # lines; a longer one is a recursion, whose frames are folded
_STEEP = 10  # times the usual step between one line's number and the next
_MOST_JUMPS = 10  # that are kept in a column

_TIME = re.compile(r"(?:\d{4}-\d\d-\d\d[T ])?\b\d\d:\d\d:\d\d(?:[.,]\d+)?")
_NUMBER = re.compile(r"\b(?=[a-f]*\d)[0-9a-f]{7,}\b|\d+(?:\.\d+)*")
_LETTERS = re.compile(r"[^\W\d_]")
_PLACE = re.compile(r"\w\.[A-Za-z]+(?::|\(|\", line )\d+|^\s*\d+:\d+ ")
_TEST = re.compile(r"FAIL|^\s*not ok|^E  |::|[✗✘×✖]")
_WARNING = re.compile("warn", re.IGNORECASE)
_DIFF_JSON_OR_TABLE = re.compile(r'[-+](?![-+])|\s*(?:[-+] |"[^"]*":|[|│])')
_HUNK = re.compile(r"^@@ -\d", re.MULTILINE)
# A program that prints files or lists, unless it only passes on what a pipe gives it.
_PRINTS_DATA = re.compile(
    r"(?:^|[;&(\n]|\|\||\b(?:do|then|sudo|xargs)\b)[ \t]*+(?:[\w/]*/)?"
    r"(?:cat(?! *(?:>|<<))|sed(?! -i)|tail(?! -[fF])|head|nl|tac|bat|awk|cut|sort|jq|yq|xxd|od|hexdump|diff"
    r"|ls|find|fd|tree|du|df|wc|ps|[ef]?grep|rg|sqlite3|psql|mysql|Get-Content|Get-ChildItem"
    r"|git(?: -C \S+| -\S+)* (?:diff|show|log|status|blame|grep|branch|tag|ls-\w+)"
    r"|\w+ (?:list|ls|freeze))(?![^\s;&|)])"
)


@dataclass(frozen=True)
class FoldedOutput:
    text: str
    line_numbers: Sequence[int] = ()  # of each line in the full output; empty if nothing was folded


@dataclass(frozen=True)
class _Entry:
    """A line, or a whole traceback."""

    number: int
    text: str
    is_traceback: bool = False

    @property
    def last_number(self) -> int:
        return self.number + self.text.count("\n")


def fold(output: str, command: str, room: int) -> FoldedOutput:
    """Fold lines that differ in their numbers.

    If the rest would have to be cut, fold those that differ in a name too, and shorten pytest's failures.
    """
    if not _SHORT_OUTPUT < len(output) <= _MOST_CHARACTERS or output.count("\n") > _MOST_LINES:
        return FoldedOutput(output)
    is_data = _PRINTS_DATA.search(command) or _HUNK.search(output)
    folded = FoldedOutput(output) if is_data else _without_repeats(output, room)
    return _with_short_failures(folded, room) if len(folded.text) > room else folded


def _with_short_failures(folded: FoldedOutput, room: int) -> FoldedOutput:
    lines = dict(enumerate(folded.text.split("\n")))
    numbers = folded.line_numbers or range(1, len(lines) + 1)
    for indexes in dispensable_lines(folded.text, room):
        first = indexes[0]
        lines[first] = f"[{len(indexes)} of lines {numbers[first]}-{numbers[indexes[-1]]} are left out.]"
        for index in indexes[1:]:
            del lines[index]
    return FoldedOutput("\n".join(lines.values()), [numbers[index] for index in lines])


def _without_repeats(output: str, room: int) -> FoldedOutput:
    entries = list(_entries(output))
    folded = _fold(entries, _shapes(entries, ignore_names=False))
    if len(folded.text) > room:
        folded = _fold(entries, _shapes(entries, ignore_names=True))
    return folded


def _entries(output: str) -> Iterator[_Entry]:
    lines = output.split("\n")
    taken = 0  # lines
    offset = 0  # of the first line that is not taken
    for start, end in tracebacks(output):
        first = taken + output.count("\n", offset, start)
        yield from (_Entry(index + 1, lines[index]) for index in range(taken, first))
        taken = first + output.count("\n", start, end) + 1
        offset = end + 1
        if taken - first <= _LONGEST_TRACEBACK:
            yield _Entry(first + 1, output[start:end], is_traceback=True)
        else:
            yield from (_Entry(index + 1, lines[index], is_traceback=True) for index in range(first, taken))
    yield from (_Entry(index + 1, lines[index]) for index in range(taken, len(lines)))


def _shapes(entries: list[_Entry], *, ignore_names: bool) -> list[str | None]:
    """Return each entry's shape, or None for one that must stay."""
    texts = [_TIME.sub("", entry.text) for entry in entries]
    masks = [" ".join(_NUMBER.sub(" # ", text).split()) for text in texts]
    mask_counts = Counter(masks)
    word_counts = Counter(word for text in texts for word in text.split()) if ignore_names else Counter()

    def shape(entry: _Entry, text: str, mask: str) -> str | None:
        if entry.is_traceback or len(text.split()) == 1:  # One word alone is an item of a listing.
            return text
        if _DIFF_JSON_OR_TABLE.match(text):
            return None
        place = _PLACE.search(text)
        if has_passed(text):
            if ignore_names and not re.search("FAIL|SKIP", text):
                return "a test that passed"
        elif ERROR_SIGN.search(text):
            is_noise = mask_counts[mask] > _MOST_DISTINCT_ERRORS and not place and not _TEST.search(text)
            return mask if is_noise else text
        if place:
            return f"{place[0]} {mask}"
        if not ignore_names:
            is_figures = len(_LETTERS.findall(mask)) < sum(map(len, _NUMBER.findall(text)))
            return text if is_figures else mask
        if not _LETTERS.search(mask):
            return text
        if mask_counts[mask] >= _COMMON or _WARNING.search(text):
            return mask
        return _without_names(text, word_counts) or mask

    return list(map(shape, entries, texts, masks))


def _without_names(text: str, word_counts: Counter[str]) -> str:
    """Return the line without its rare words, or nothing if they are what the line is about."""
    words = [word for word in text.split() if _LETTERS.search(word) and not re.fullmatch(r"v[\d.]+", word)]
    common = [word for word in words if word_counts[word] >= _COMMON]
    names = len(words) - len(common)
    return f"{' '.join(common)} and a name" if common and names == 1 else ""


def _fold(entries: list[_Entry], shapes: list[str | None]) -> FoldedOutput:
    counts = Counter(shapes)
    hidden: set[int] = set()
    pairs = zip(entries, shapes, strict=True)
    for is_common, run in groupby(pairs, lambda pair: pair[1] is not None and counts[pair[1]] >= _COMMON):
        if is_common:
            hidden.update(_repeats(list(run)))

    lines: list[str] = []
    numbers: list[int] = []
    for is_hidden, group in groupby(entries, lambda entry: entry.number in hidden):
        neighbours = list(group)
        first = neighbours[0].number
        last = neighbours[-1].last_number
        if is_hidden and last - first + 1 >= _FEWEST_FOLDED:
            lines.append(f"[Lines {first}-{last} are folded: {last - first + 1} more like those above.]")
            numbers.append(first)
        else:
            lines += (entry.text for entry in neighbours)
            numbers += range(first, last + 1)
    return FoldedOutput("\n".join(lines), numbers)


def _repeats(run: list[tuple[_Entry, str | None]]) -> Iterator[int]:
    """Yield the line numbers of the entries that say nothing new."""
    by_shape: dict[str | None, list[_Entry]] = defaultdict(list)
    for entry, shape in run[:-1]:
        by_shape[shape].append(entry)
    most = max(map(len, by_shape.values()), default=0)
    for alike in by_shape.values():
        is_odd_shape = len(alike) * 10 < most and len(alike) < 20
        if not is_odd_shape:
            odd = _with_odd_numbers(alike)
            yield from (entry.number for entry in alike[1:] if entry.number not in odd)


def _with_odd_numbers(alike: list[_Entry]) -> set[int]:
    """Return the lines with an odd value, such as one status 500 among 200s, or a spike in a curve."""
    odd: set[int] = set()
    values = [_NUMBER.findall(_TIME.sub("", entry.text)) for entry in alike]
    for column in zip(*values, strict=False):
        counts = Counter(column)
        if len(counts) <= _COMMON:
            rare = {value for value, times in counts.items() if times * 10 <= len(alike) and times < 20}
            odd.update(entry.number for entry, value in zip(alike, column, strict=True) if value in rare)
        for index in _jumps(column):
            odd.update((alike[index].number, alike[index + 1].number))
    return odd


def _jumps(column: Sequence[str]) -> list[int]:
    """Return the indexes after which the value changes far more than it usually does."""
    try:
        steps = [abs(after - before) for before, after in pairwise(map(float, column))]
    except ValueError:  # These are hashes or versions.
        return []
    if not any(steps):
        return []
    usual = max(sorted(steps)[len(steps) * 9 // 10], min(filter(None, steps)))
    counts = Counter(steps)
    # A spike makes the same step twice at most, while a counter that starts again makes it each time.
    jumps = [index for index, step in enumerate(steps) if step > usual * _STEEP and counts[step] <= 2]
    return sorted(jumps, key=lambda index: -steps[index])[:_MOST_JUMPS]
