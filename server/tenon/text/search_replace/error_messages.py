"""Tells the model why a block or a string has no place, and what the file holds instead."""

import re
from collections import Counter
from collections.abc import Sequence

from tenon.text.display import printable
from tenon.text.line_ends import without_line_end
from tenon.text.search_replace.blocks import SearchReplaceBlock
from tenon.text.search_replace.document import IndexedDocument, fold, trimmed
from tenon.text.search_replace.matcher import MOST_MATCHES, BlockMatch

_MOST_LINES_QUOTED = 24
_WIDEST_QUOTE = 240
_MOST_PROBES = 3
_MOST_LINES_SCORED = 50_000
_GUTTER = re.compile(r"\s*\d+ ?\|")


def explain_missing(document: IndexedDocument, block: SearchReplaceBlock) -> str:
    name = f"Block {block.number}"
    if not any(map(trimmed, block.search)):
        return (
            f"{name} has an empty SEARCH, which is valid only for an empty or new file. "
            "Quote the lines next to the place, or use write_to_file to replace everything."
        )
    if not document.lines:
        return f"{name} does not match: the file is empty or new. Leave SEARCH empty to fill it."
    search = list(block.search)
    advice = "Copy SEARCH from the file's lines, without their numbers."
    if all(_GUTTER.match(line) for line in search if trimmed(line)):
        search = [_GUTTER.sub("", line, count=1) for line in search]
        advice = "Line numbers such as `12 | ` are not in the file: leave them out of SEARCH and REPLACE."
    elif document.holds(search):
        advice = "Only the indentation differs, and not by the same amount on each line. " + advice
    elif sum(len(trimmed(line)) for line in block.replace) > 20 and document.holds(block.replace):
        line = next(document.starts(block.replace)) + 1
        advice += f" The text of REPLACE already stands at line {line}, so this change may be done."
    return f"{name} does not match{_nearest_lines(document, search)}{advice}"


def explain_missing_string(document: IndexedDocument, old: str) -> str:
    search = old.strip("\n").split("\n")
    advice = "Copy old_string exactly from the file's lines, without their numbers."
    if all(_GUTTER.match(line) for line in search):
        search = [_GUTTER.sub("", line, count=1) for line in search]
        advice = "Line numbers such as `12 | ` are not in the file: leave them out of both strings."
    elif document.holds(search):
        advice = "Only the white space differs. " + advice
    return f"old_string is not in the file{_nearest_lines(document, search)}{advice}"


def quote_nearest(document: IndexedDocument, search: Sequence[str]) -> str:
    """Quote the passage that is most like these lines. Return an empty string if none is close."""
    start = _nearest(document, search)
    if start is None:
        return ""
    differing = _first_difference(document, search, start)
    first = max(start - 1, differing - _MOST_LINES_QUOTED // 2)
    focus = search[min(max(differing - start, 0), len(search) - 1)]
    return _quote(document, first, start + len(search) + 3, focus)


def explain_ambiguous(
    document: IndexedDocument, block: SearchReplaceBlock, matches: Sequence[BlockMatch]
) -> str:
    places = list_places(document, [match.start for match in matches], block.search[0])
    advice = "Add the text around the place you mean to SEARCH, or set `all` to change every one."
    return f"Block {block.number} matches {places}\n{advice}"


def explain_ambiguous_string(document: IndexedDocument, old: str, starts: Sequence[int]) -> str:
    places = list_places(document, starts, old.partition("\n")[0])
    advice = "Add the text around the place you mean, or set `replace_all` to change every one."
    return f"old_string matches {places}\n{advice}"


def explain_unclear(
    document: IndexedDocument, block: SearchReplaceBlock, match: BlockMatch, reason: str
) -> str:
    lines = _quote(document, match.start, match.stop, block.search[0])
    return f"Block {block.number}: {reason}. The file has:\n{lines}\nCopy these lines whole and exactly."


def explain_overlap(
    document: IndexedDocument, block: SearchReplaceBlock, match: BlockMatch, other: SearchReplaceBlock
) -> str:
    lines = _quote(document, match.start, match.stop, "".join(block.search[:1]))
    return f"Blocks {other.number} and {block.number} change the same lines:\n{lines}\nJoin them into one."


def _nearest_lines(document: IndexedDocument, search: Sequence[str]) -> str:
    """End a sentence that says that there is no match, and quote the lines most like `search`."""
    nearest = quote_nearest(document, search) if document.lines else ""
    if not nearest:
        return ", and nothing in the file is close.\nRead the file again. "
    return f".\nThe nearest lines are:\n{nearest}\n"


def list_places(document: IndexedDocument, starts: Sequence[int], focus: str) -> str:
    """Count the matches that start on these lines, number the lines, and quote the first few."""
    number = f"more than {MOST_MATCHES}" if len(starts) > MOST_MATCHES else len(starts)
    lines = list(dict.fromkeys(starts[:MOST_MATCHES]))
    noun = "lines" if len(lines) > 1 else "line"
    numbers = ", ".join(str(line + 1) for line in lines)
    quotes = "\n…\n".join(_quote(document, line - 1, line + 2, focus) for line in lines[:3])
    return f"{number} places, at {noun} {numbers}:\n{quotes}"


def _quote(document: IndexedDocument, start: int, stop: int, focus: str) -> str:
    """Quote the lines with their numbers. A very long line is cut to the part most like `focus`."""
    start = max(start, 0)
    lines = document.lines[start : min(stop, start + _MOST_LINES_QUOTED)]
    return "\n".join(
        f"{number} | {printable(_excerpt(without_line_end(line), trimmed(focus)))}"
        for number, line in enumerate(lines, start + 1)
    )


def _excerpt(line: str, focus: str) -> str:
    if len(line) <= _WIDEST_QUOTE:
        return line
    _, offset = _longest_edge(line, focus)
    start = max(offset - _WIDEST_QUOTE // 2, 0)
    stop = start + _WIDEST_QUOTE
    before = "…" if start > 0 else ""
    after = "…" if stop < len(line) else ""
    return before + line[start:stop] + after


def _longest_edge(text: str, line: str) -> tuple[int, int]:
    """Return the length of a long start or end of the line that occurs in the text, and where they part."""
    size = len(line)
    while size >= 6:
        offset = text.find(line[:size])
        if offset >= 0:
            return size, offset + size
        offset = text.find(line[-size:])
        if offset >= 0:
            return size, offset
        size = size * 2 // 3
    return 0, 0


def _nearest(document: IndexedDocument, search: Sequence[str]) -> int | None:
    """Return the first line of the passage most like SEARCH, whose longest lines propose the candidates."""
    from rapidfuzz import fuzz, process

    lines = document.bare_lines
    sent = [trimmed(line) for line in search]
    starts: Counter[int] = Counter()
    longest_first = sorted(range(len(sent)), key=lambda index: -len(sent[index]))
    for index in longest_first[:_MOST_PROBES]:
        size, offset = _longest_edge(document.plain, sent[index])
        hit = document.plain.count("\n", 0, offset)
        if size:
            starts[hit - index] += 1
        first = max(hit - _MOST_LINES_SCORED // 2, 0) if len(lines) > _MOST_LINES_SCORED else 0
        choices = [line[:_WIDEST_QUOTE] for line in lines[first : first + _MOST_LINES_SCORED]]
        probe = sent[index][:_WIDEST_QUOTE]
        for _, _, line in process.extract(probe, choices, scorer=fuzz.ratio, limit=20, score_cutoff=50):
            starts[first + line - index] += bool(probe)

    def sample(passage: Sequence[str]) -> str:
        return "\n".join(line[:_WIDEST_QUOTE] for line in passage[:_MOST_LINES_QUOTED])

    def likeness(start: int) -> float:
        return fuzz.ratio(sample(sent), sample(lines[max(start, 0) : max(start + len(sent), 0)]))

    proposed = [start for start, votes in starts.items() if votes]
    fallback = 0 if len(lines) <= _MOST_LINES_QUOTED else None
    return max(proposed, key=likeness, default=fallback)


def _first_difference(document: IndexedDocument, search: Sequence[str], start: int) -> int:
    for line, sent in enumerate(search, start):
        if 0 <= line < len(document.lines) and fold(document.bare_lines[line]) != fold(trimmed(sent)):
            return line
    return start
