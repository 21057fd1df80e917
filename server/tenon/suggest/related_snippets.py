"""The parts of other open tabs that share names with the code at the cursor."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

MOST_TABS = 12
TAB_LIMIT = 200_000  # characters that are read of a tab

_NAME = re.compile(r"[^\W\d]\w{2,}")
_PASSAGE_LENGTH = 700
_MOST_PASSAGES = 8


class _Candidate(NamedTuple):
    label: str
    passage: str
    shared_names: frozenset[str]


def related_snippets(tabs: Mapping[str, str], near: str, line: str, budget: int) -> list[tuple[str, str]]:
    """Return passages with their tabs' labels, the most related last.

    Rare names count most, and so do those on the cursor's line.
    """
    names_nearby = set(_NAME.findall(near))
    names_on_line = set(_NAME.findall(line))
    candidates = []
    for label, text in tabs.items():
        for passage, names in _passages(text):
            shared_names = names & names_nearby
            if shared_names:
                candidates.append(_Candidate(label, passage, shared_names))
    occurrences = Counter(name for candidate in candidates for name in candidate.shared_names)

    def rarity(names: frozenset[str]) -> float:
        return sum(1 / occurrences[name] for name in names)

    def score(candidate: _Candidate) -> float:
        return 4 * rarity(candidate.shared_names & names_on_line) + math.log1p(rarity(candidate.shared_names))

    candidates.sort(key=score, reverse=True)
    chosen = []
    for label, passage, _ in candidates[:_MOST_PASSAGES]:
        if len(passage) <= budget:
            budget -= len(passage)
            chosen.append((label, passage))
    return chosen[::-1]


@lru_cache(MOST_TABS + 4)
def _passages(text: str) -> list[tuple[str, frozenset[str]]]:
    """Cut a text into passages, and return each with the names in it."""
    text = text[:TAB_LIMIT].replace("\r\n", "\n")
    passages = []
    start = 0
    while start < len(text):
        end = _passage_end(text, start)
        passage = text[start:end].strip("\n")
        passages.append((passage, frozenset(_NAME.findall(passage))))
        start = end
    return passages


def _passage_end(text: str, start: int) -> int:
    limit = start + _PASSAGE_LENGTH
    if limit < len(text):
        # A definition stays with its body where a blank line allows it.
        for gap in ("\n\n\n", "\n\n", "\n"):
            index = text.rfind(gap, start + _PASSAGE_LENGTH // 3, limit)
            if index >= 0:
                return index + 1
    return limit
