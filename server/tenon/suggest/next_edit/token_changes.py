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


def examples_in(edit: RecentEdit) -> list[ObservedEdit]:
    """None if the edit adds or removes lines."""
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


def is_prose(line: str, column: int) -> bool:
    """In a string, a comment or a sentence, as far as this line shows. What a string fills in is code."""
    if around := next((one for one in _PROSE.finditer(line) if one.start() < column < one.end()), None):
        return not re.search(r"\{[^{}]*$", line[around.start() : column])
    runs = (
        run.replace(",", "").split()
        for run in _WORD_RUN.findall(_PROSE.sub("", line))
        if run.count(" ") > 2 * run.count(",")
    )
    return any(KEYWORDS.isdisjoint(words[at : at + 3]) for words in runs for at in range(len(words) - 2))


@lru_cache(256)
def _change(old_line: str, new_line: str) -> TokenChange:
    old, new = tokens(old_line), tokens(new_line)
    # The shared ends come off first, so that like changes of unlike lines are cut alike.
    most = min(len(old), len(new))
    head = next((at for at in range(most) if old[at] != new[at]), most)
    tail = next((at for at in range(most - head) if old[-1 - at] != new[-1 - at]), most - head)
    before, after = "".join(old[:head]), "".join(old[len(old) - tail :])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if _swaps_one_word(old, new):
        places = [at for at in range(len(old)) if old[at] != new[at]]
        between = ("".join(old[left + 1 : right]) for left, right in pairwise(places))
        return TokenChange(before, ((old[0], new[0]),) * len(places), tuple(between), after)
    swaps, kept, old_at, new_at = [], [], 0, 0
    for block in SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks():
        if WORD.search(same := "".join(old[block.a : block.a + block.size])):
            swaps.append(("".join(old[old_at : block.a]), "".join(new[new_at : block.b])))
            kept.append(same)
            old_at, new_at = block.a + block.size, block.b + block.size
    swaps.append(("".join(old[old_at:]), "".join(new[new_at:])))
    return TokenChange(before, tuple(swaps), tuple(kept), after)


def _swaps_one_word(old: list[str], new: list[str]) -> bool:
    """As `n * n` to `size * size` does, which has no word between its swaps to tell them apart by."""
    pairs = {pair for pair in zip(old, new, strict=False) if pair[0] != pair[1]}
    return len(old) == len(new) and len(pairs) == 1 and all(map(WORD.match, pairs.pop()))
