"""An edit as changes of tokens within single lines, which is what can be repeated elsewhere."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import pairwise

from tenon.text.line_ends import without_line_end
from tenon.text.recent_edits import RecentEdit

WORD = re.compile(r"\w+")
KEYWORDS = frozenset(
    """
    and as assert async await bool break case catch char class const continue def default do double elif else
    elseif enum except export extends false final finally float fn for from func function if import in int
    interface is let local long new nil none not null or pass private protected pub public raise return self
    static str string struct super switch this throw true try type undefined var void while with yield
    """.split()  # noqa: SIM905
)

_TOKEN = re.compile(r"\w+|\s+|.")
_WORD_RUN = re.compile(r"[^\W\d_]+(?:,? [^\W\d_]+){3,}")
_PROSE = re.compile(
    r""""(?:\\.|[^"\\])*"|(?<!\w)[a-z]{0,2}'(?:\\.|[^'\\])*'|(?:(?<!\S)(?:#|//|--\s|/\*\s)|^\s*\*\s).*"""
)


@dataclass(frozen=True)
class TokenChange:
    """The line `before + old[0] + kept[0] + old[1] … + after` got `new` for `old`, part by part."""

    before: str
    swaps: tuple[tuple[str, str], ...]  # old and new
    kept: tuple[str, ...]
    after: str


@dataclass(frozen=True)
class ObservedEdit:
    buffer: str
    line: int
    old: str
    new: str
    change: TokenChange


def observed_edits(edit: RecentEdit) -> list[ObservedEdit]:
    """Return the edit line by line. An edit that adds or removes lines gives none."""
    if len(edit.old) != len(edit.new):
        return []
    pairs = zip(map(without_line_end, edit.old), map(without_line_end, edit.new), strict=True)
    return [
        ObservedEdit(edit.buffer, line, old, new, _change(old, new))
        for line, (old, new) in enumerate(pairs, edit.line)
        if old.strip() != new.strip() and old.strip() and new.strip()
    ]


def tokens(text: str) -> list[str]:
    return _TOKEN.findall(text)


def whole_word(name: str) -> str:
    """Return a regular expression for the name where it is no part of a longer one."""
    return rf"(?<![\w$]){re.escape(name)}(?![\w$])"


def is_prose(line: str, column: int) -> bool:
    """Return whether a column is in a string, a comment or a sentence, as far as this line shows."""
    for span in _PROSE.finditer(line):
        if span.start() < column < span.end():
            is_interpolated = re.search(r"\{[^{}]*$", line[span.start() : column])
            return not is_interpolated
    return any(map(_is_sentence, _WORD_RUN.findall(_PROSE.sub("", line))))


def _is_sentence(run: str) -> bool:
    """Return whether a run of words has three in a row that are no keywords, and is no list of names."""
    if run.count(" ") <= 2 * run.count(","):
        return False
    words = run.replace(",", "").split()
    return any(KEYWORDS.isdisjoint(words[start : start + 3]) for start in range(len(words) - 2))


@lru_cache(256)
def _change(old_line: str, new_line: str) -> TokenChange:
    old = tokens(old_line)
    new = tokens(new_line)
    # The shared ends come off first, so that like changes of unlike lines are cut alike.
    head = _shared_length(old, new)
    tail = _shared_length(old[head:][::-1], new[head:][::-1])
    before = "".join(old[:head])
    after = "".join(old[len(old) - tail :])
    old = old[head : len(old) - tail]
    new = new[head : len(new) - tail]
    if _swaps_one_word(old, new):
        places = [index for index in range(len(old)) if old[index] != new[index]]
        between = ("".join(old[left + 1 : right]) for left, right in pairwise(places))
        return TokenChange(before, ((old[0], new[0]),) * len(places), tuple(between), after)
    swaps = []
    kept = []
    old_start = 0
    new_start = 0
    for block in SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks():
        unchanged = "".join(old[block.a : block.a + block.size])
        if WORD.search(unchanged):
            swaps.append(("".join(old[old_start : block.a]), "".join(new[new_start : block.b])))
            kept.append(unchanged)
            old_start = block.a + block.size
            new_start = block.b + block.size
    swaps.append(("".join(old[old_start:]), "".join(new[new_start:])))
    return TokenChange(before, tuple(swaps), tuple(kept), after)


def _shared_length(old: list[str], new: list[str]) -> int:
    """Return how many tokens both lists start with."""
    length = 0
    while length < min(len(old), len(new)) and old[length] == new[length]:
        length += 1
    return length


def _swaps_one_word(old: list[str], new: list[str]) -> bool:
    """Detect a change like `n * n` to `size * size`, which has no word between its swaps to part them."""
    pairs = {pair for pair in zip(old, new, strict=False) if pair[0] != pair[1]}
    return len(old) == len(new) and len(pairs) == 1 and all(map(WORD.match, pairs.pop()))
