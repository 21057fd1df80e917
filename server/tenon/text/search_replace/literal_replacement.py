"""Replaces literal text wherever it occurs."""

import heapq
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence

from tenon.core.errors import ToolError
from tenon.text.line_ends import line_end, with_line_end
from tenon.text.search_replace.blocks import SearchReplaceBlock

_LINE_END = re.compile(r"\r\n|\r|\n")
_MOST_WRITTEN = 256 * 2**20  # characters, as in the largest file that Tenon reads


def require_bounded(written: int) -> None:
    """Refuse replacements that add up to so many characters that they could fill the memory."""
    if written > _MOST_WRITTEN:
        raise ToolError(
            f"Replacing every occurrence would write over {_MOST_WRITTEN >> 20} MB, so nothing was changed.",
            advice="Quote more text, so that only the places that you mean match.",
        )


def replace_everywhere(text: str, blocks: Sequence[SearchReplaceBlock]) -> tuple[str, Counter[int]]:
    """Return the new text and the count by block number. It takes one pass, so two names can trade places."""
    usual_end = line_end(text)
    counts: Counter[int] = Counter()
    sizes = {block.number: len("\n".join(block.replace)) for block in blocks}
    written = 0
    pieces = []
    position = 0
    for block, start, stop in _occurrences(text, blocks):
        counts[block.number] += 1
        written += sizes[block.number]
        require_bounded(written)
        pieces.append(text[position:start])
        position = stop
        if len(block.replace) > 1:
            following = _LINE_END.match(text, stop)
            ends = _LINE_END.findall(text, start, following.end() if following else stop) or [usual_end]
            for index, line in enumerate(block.replace[:-1]):
                pieces.append(line + ends[min(index, len(ends) - 1)])
        pieces += block.replace[-1:]
    replaced = "".join([*pieces, text[position:]])
    # Deleting the last line must not give the file a final newline that it lacked.
    deletes_last = any(
        not block.replace and block.search[-1] and text.endswith(block.search[-1]) for block in blocks
    )
    if deletes_last and replaced.endswith(("\n", "\r")):
        replaced = replaced.removesuffix("\n").removesuffix("\r")
    return replaced, counts


def _occurrences(
    text: str, blocks: Sequence[SearchReplaceBlock]
) -> Iterator[tuple[SearchReplaceBlock, int, int]]:
    """Yield the occurrences from left to right, the longest first.

    A regular expression would take quadratic time on repetitive text.
    """
    plain = with_line_end(text)
    # These are the offsets in `plain` of the newlines that were CRLFs.
    crlfs = [found.start() - index for index, found in enumerate(re.finditer("\r\n", text))]
    needles = [("\n".join(block.search), block) for block in blocks]
    needles.sort(key=lambda pair: -len(pair[0]))
    upcoming = [(-1, rank) for rank in range(len(needles))]
    position = 0
    while upcoming:
        start, rank = heapq.heappop(upcoming)
        needle, block = needles[rank]
        if start >= position:
            position = start + len(needle)
            deletes_from_line_start = not block.replace and plain[start - 1 : start] in ("", "\n")
            if deletes_from_line_start and plain.startswith("\n", position):
                position += 1  # Deleting whole lines leaves no blank ones.
            yield block, start + bisect_left(crlfs, start), position + bisect_left(crlfs, position)
        start = plain.find(needle, position)
        if start >= 0:
            heapq.heappush(upcoming, (start, rank))
