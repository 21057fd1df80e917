"""Replaces literal text wherever it occurs."""

import re
from collections import Counter
from collections.abc import Sequence

from tenon.core.text import line_end
from tenon.workspace.search_replace.blocks import Block

_LINE_END = r"(?:\r\n|\r(?!\n)|\n)"


def replace_everywhere(text: str, blocks: Sequence[Block]) -> tuple[str, Counter[int]]:
    """The new text and the count by block number. One pass, so that two names can trade places."""
    longest_first = sorted(blocks, key=lambda block: -sum(len(line) + 1 for line in block.search))
    # The empty group names the block and, coming last, leaves the fast scan for literal text in place.
    pattern = re.compile("|".join(f"{_pattern(block)}()" for block in longest_first))
    usual_end = line_end(text)
    counts: Counter[int] = Counter()

    def replacement(found: re.Match[str]) -> str:
        block = longest_first[(found.lastindex or 1) - 1]
        counts[block.number] += 1
        if len(block.replace) < 2:
            return "".join(block.replace)
        ends = re.findall(_LINE_END, text[found.start() : found.end() + 2]) or [usual_end]
        ended = (line + ends[min(index, len(ends) - 1)] for index, line in enumerate(block.replace[:-1]))
        return "".join(ended) + block.replace[-1]

    replaced = pattern.sub(replacement, text)
    # Deleting the last line must not give the file a final newline that it lacked.
    deletes_last = any(
        not block.replace and block.search[-1] and text.endswith(block.search[-1]) for block in blocks
    )
    if deletes_last and replaced.endswith(("\n", "\r")):
        replaced = replaced.removesuffix("\n").removesuffix("\r")
    return replaced, counts


def _pattern(block: Block) -> str:
    literal = _LINE_END.join(map(re.escape, block.search))
    if block.replace:
        return literal
    # Deleting whole lines leaves no blank ones.
    return rf"(?:(?<![^\r\n]){literal}{_LINE_END}|{literal})"
