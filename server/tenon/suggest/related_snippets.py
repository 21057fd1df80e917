"""The parts of other open tabs that share names with the code at the cursor."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache

MOST_TABS = 12

_NAME = re.compile(r"[^\W\d]\w{2,}")
READ_OF_A_TAB = 200_000  # characters
_PASSAGE = 700


def related(tabs: Mapping[str, str], near: str, line: str, budget: int) -> list[tuple[str, str]]:
    """Labels with passages, the most related last. Rare names count most, and those on the cursor's line."""
    wanted, on_line = set(_NAME.findall(near)), set(_NAME.findall(line))
    found = [
        (label, passage, shared)
        for label, text in tabs.items()
        for passage, names in _passages(text)
        if (shared := names & wanted)
    ]
    spread = Counter(name for _, _, shared in found for name in shared)

    def rarity(names: frozenset[str]) -> float:
        return sum(1 / spread[name] for name in names)

    found.sort(key=lambda one: -4 * rarity(one[2] & on_line) - math.log1p(rarity(one[2])))
    chosen = []
    for label, passage, _ in found[:8]:
        if len(passage) <= budget:
            budget -= len(passage)
            chosen.append((label, passage))
    return chosen[::-1]


@lru_cache(MOST_TABS + 4)
def _passages(text: str) -> list[tuple[str, frozenset[str]]]:
    text = text[:READ_OF_A_TAB].replace("\r\n", "\n")
    passages, start = [], 0
    while start < len(text):
        end = start + _PASSAGE
        if end < len(text):  # A definition stays with its body where a blank line allows it.
            cuts = (text.rfind(gap, start + _PASSAGE // 3, end) + 1 for gap in ("\n\n\n", "\n\n", "\n"))
            end = next(filter(None, cuts), end)
        passage = text[start:end].strip("\n")
        passages.append((passage, frozenset(_NAME.findall(passage))))
        start = end
    return passages
