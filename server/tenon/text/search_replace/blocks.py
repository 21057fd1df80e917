"""Reads the blocks of a diff. The file decides whether a line that looks like a marker is content."""

import re
from bisect import bisect_left
from dataclasses import dataclass, field

from tenon.core.errors import ToolError
from tenon.text.line_ends import margin_of, split_lines, without_line_end
from tenon.text.search_replace.document import IndexedDocument, trimmed
from tenon.text.search_replace.matcher import locate

_OPENER = re.compile(r"[ \t]*(<{3,}|-{3,}) *SEARCH>?[ \t]*")
_DIVIDER = re.compile(r"[ \t]*={3,}[ \t]*")
_CLOSER = re.compile(r"[ \t]*(>{3,}|\+{3,}) *REPLACE>?[ \t]*")
_TITLE = re.compile(r"[^\s=;{}(][^=;{}]{0,80}(?<![(,:])(?<!\(\))")
_USUAL_WIDTH = 7
_FORMAT = (
    "Write each block like this, with every marker on a line of its own:\n"
    "<<<<<<< SEARCH\nlines as they are in the file\n=======\nlines to put there\n>>>>>>> REPLACE"
)


@dataclass(frozen=True)
class SearchReplaceBlock:
    """One block of a diff. Its lines have no line ends."""

    search: tuple[str, ...]
    replace: tuple[str, ...]
    number: int = field(compare=False)


def parse_blocks(diff: str, document: IndexedDocument) -> list[SearchReplaceBlock]:
    """Return the blocks. What stands between them, such as prose or a code fence, is skipped."""
    lines = [without_line_end(line) for line in split_lines(diff.removeprefix("\ufeff"))]
    last_closers = _last_closers(lines)
    blocks: list[SearchReplaceBlock] = []
    position = 0
    while position < len(lines):
        number = len(blocks) + 1
        if _OPENER.fullmatch(lines[position]):
            end = _block_end(lines, position, last_closers, document, number)
            blocks.append(_divide(lines[position], lines[position + 1 : end], document, number))
            position = end
        elif _is_stray(lines, position):
            raise ToolError(f"Block {number} has no SEARCH marker, so this edit failed.", advice=_FORMAT)
        position += 1
    if not blocks:
        raise ToolError("The diff holds no SEARCH/REPLACE block, so this edit failed.", advice=_FORMAT)
    return blocks


def _is_stray(lines: list[str], position: int) -> bool:
    """Tell whether the line remains of a block that lost its start, rather than being a doubled marker."""
    line = lines[position]
    if position and _CLOSER.fullmatch(lines[position - 1]) and _CLOSER.fullmatch(line):
        return False
    cut_opener = position == len(lines) - 1 and line.startswith("<<<")
    return bool(_CLOSER.fullmatch(line)) or trimmed(line) == "=" * _USUAL_WIDTH or cut_opener


def _block_end(
    lines: list[str], start: int, last_closers: set[int], document: IndexedDocument, number: int
) -> int:
    margin = margin_of(lines[start])
    depth = 0
    divided = False
    quotes_opener: bool | None = None
    for position in range(start + 1, len(lines)):
        line = lines[position]
        if quotes_opener is None and _OPENER.fullmatch(line):
            quotes_opener = document.holds(lines[start + 1 : position + 1])
        if margin_of(line) not in ("", margin):
            continue
        if _DIVIDER.fullmatch(line):
            divided = True
        elif _OPENER.fullmatch(line):
            depth += 1
        elif _CLOSER.fullmatch(line):
            # A whole block may be quoted inside this one, or a lone marker that the file holds.
            if position not in last_closers and (depth or not divided or document.holds([line])):
                depth = max(depth - 1, 0)
            elif not depth or quotes_opener:
                return position
            else:
                depth -= 1
    raise ToolError(
        f"Block {number} has no closing REPLACE marker and may have been cut off, so this edit failed.",
        advice=f"Send the whole diff again, in smaller blocks if it is long. {_FORMAT}",
    )


def _last_closers(lines: list[str]) -> set[int]:
    """Return the closing markers after which the rest of the diff opens every block that it closes."""
    found = set()
    unopened = 0
    for position in reversed(range(len(lines))):
        if _CLOSER.fullmatch(lines[position]):
            if not unopened:
                found.add(position)
            unopened += 1
        elif unopened and _OPENER.fullmatch(lines[position]):
            unopened -= 1
    return found


def _divide(opener: str, body: list[str], document: IndexedDocument, number: int) -> SearchReplaceBlock:
    dividers = _dividers(opener, body)
    if not dividers:
        raise ToolError(f"Block {number} has no ======= divider, so this edit failed.", advice=_FORMAT)
    quoted = bisect_left(dividers[:-1], True, key=lambda divider: not _is_quoted(body, divider, document))
    chosen = dividers[quoted]
    search = body[:chosen]
    replace = body[chosen + 1 :]
    further = [divider - chosen - 1 for divider in dividers if divider > chosen]
    # A lone underline of another width is more likely a heading's than a divider.
    lost = len(trimmed(body[chosen])) != _USUAL_WIDTH and chosen and _is_quoted(body, chosen, document)
    if lost or (further and not _are_content(replace, further, document)):
        raise ToolError(
            f"Block {number} does not show which line of = signs divides SEARCH from REPLACE, so "
            "this edit failed.",
            advice="Send one divider in each block. If the other lines are text of the file, make all "
            "three markers 9 characters wide.",
        )
    return SearchReplaceBlock(tuple(search), tuple(replace), number)


def _dividers(opener: str, body: list[str]) -> list[int]:
    """Return the lines that could be the divider, preferring those as wide as the opening marker."""
    margins = ("", margin_of(opener))
    found = [i for i, line in enumerate(body) if _DIVIDER.fullmatch(line) and margin_of(line) in margins]
    opener_width = len(trimmed(opener).partition("SEARCH")[0].rstrip())
    for width in (opener_width, _USUAL_WIDTH):
        fitting = [index for index in found if len(trimmed(body[index])) == width]
        if fitting and width >= _USUAL_WIDTH:
            return fitting
    return found


def _is_quoted(body: list[str], divider: int, document: IndexedDocument) -> bool:
    """Tell whether the file holds everything up to and including this line of = signs."""
    return bool(locate(document, body[: divider + 1]).matches)


def _are_content(replace: list[str], rules: list[int], document: IndexedDocument) -> bool:
    """Tell whether each of these lines of = signs in REPLACE has a reason to be there."""
    openers = (i for i, line in enumerate(replace) if line.startswith("<<<") or _OPENER.fullmatch(line))
    closers = (i for i, line in enumerate(replace) if line.startswith((">>>", "+++")))
    between_markers = range(min(openers, default=len(replace)), max(closers, default=0))
    last_filled = max(i for i, line in enumerate(replace) if trimmed(line))

    def is_content(index: int) -> bool:
        rule = replace[index]
        above = replace[max(index - 2, 0) : index]
        if index in between_markers or replace[index + 2 : index + 3] == [rule] or above[:-1] == [rule]:
            return True
        title = above[-1] if above and _TITLE.fullmatch(above[-1]) else ""
        if index == last_filled:
            # Models often close a block with a second divider, so only a fitting underline counts here.
            return bool(title) and (len(title) == len(rule) or document.holds([rule]))
        return bool(title) or document.holds([rule])

    return all(map(is_content, rules))
