"""Reads the findings in a reviewer's answer, and follows their lines through later versions of a file."""

import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from tenon.core.findings import Finding
from tenon.text.line_ends import split_lines, without_line_end
from tenon.text.line_map import LineMap

FindFile = Callable[[str], Path | None]  # gives the file that a name stands for, if there is one

_NUMBERED = re.compile(r"(?:#+ +)?[*_]*(?:Finding +)?\d{1,3}[.):][*_]* +")
_BULLET = re.compile(r"[-*+•] +")
_HEADING = re.compile(r"#+ +")
# After a file's name, this matches `:12`, `:12-14`, `:12:5`, `#L12-L14`, `, line 12` and ` (lines 12-14)`.
_LINES = re.compile(
    r"[`*]{0,9}+(?:: ?L?|#L|[,:]? \(?(?:at |on )?[Ll]ines? )(\d{1,9})(?::\d+)?(?:[-–]L?(\d{1,9}))?"
)
_NAME_START = re.compile(r"(?<![^\s`*\"'(\[（：])[^\s`*]")
_LONGEST_NAME = 300  # characters
_MARKUP = " \t`*_\"'[]()"
_AFTER_PLACE = re.compile(r"[`*_\"')]*(?:\]\([^)]*\))?[\s*:：.,—–-]*")


@dataclass(frozen=True)
class Remark:
    """What the reviewer says of some lines."""

    path: Path
    start: int  # the first line, from 0
    end: int  # the line after the last
    message: str


@dataclass
class _Item:
    """A list item, a section or a paragraph that may be a finding."""

    is_numbered: bool
    is_section: bool  # It has a heading, so the paragraphs that follow belong to it.
    place: Remark | None
    lines: list[str] = field(default_factory=list)


def remarks_in(answer: str, find_file: FindFile) -> Iterator[Remark]:
    """Yield each item of the answer that names a file and a line. An item's first place counts."""
    for item in _items(answer, find_file):
        message = "\n".join(item.lines).strip()
        if item.place and message:
            yield replace(item.place, message=message)


def _items(answer: str, find_file: FindFile) -> list[_Item]:
    items: list[_Item] = []
    item: _Item | None = None
    is_in_code = False
    is_after_gap = False
    for line in answer.splitlines():
        is_in_code ^= line.lstrip().startswith("```")
        is_at_margin = bool(line[:1].strip()) and not (is_in_code or line.startswith("```"))
        numbered = _NUMBERED.match(line)
        heading = _HEADING.match(line)
        marker = numbered or heading or _BULLET.match(line)
        words = line[marker.end() :] if marker else line
        place, is_leading = (None, False) if is_in_code else _first_place(words, find_file)
        # Bullets and places under a numbered item are its details, unless it has a place already.
        is_detail = item is not None and item.is_numbered and not (is_leading and item.place)

        if is_at_margin and (numbered or heading or ((marker or is_leading) and not is_detail)):
            item = _Item(bool(numbered), bool(heading) or line.startswith("**"), place)
            item.lines.append(place.message if place and is_leading else _without_stray_bold(words))
            items.append(item)
        elif item and is_at_margin and is_after_gap and item.place and not (item.is_section or marker):
            item = None  # This is a closing remark, such as what the reviewer looked at.
        elif item:
            item.lines.append(line)
            # The prose under a plain heading, such as "What I checked", is no finding.
            if item.is_numbered or is_leading or not item.is_section or marker:
                item.place = item.place or place
        is_after_gap = not line.strip()
    return items


def _first_place(line: str, find_file: FindFile) -> tuple[Remark | None, bool]:
    """Return the line's first place, with the rest of the line, and whether nothing stands before it."""
    for lines in _LINES.finditer(line):
        # A name may hold spaces, so the longest one that is a file counts.
        for name in _NAME_START.finditer(line, max(lines.start() - _LONGEST_NAME, 0), lines.start()):
            path = find_file(line[name.start() : lines.start()])
            if path:
                first = int(lines[1])
                last = max(int(lines[2] or first), first)
                separator = _AFTER_PLACE.match(line, lines.end())
                assert separator
                remark = Remark(path, first - 1, last, _without_stray_bold(line[separator.end() :]))
                return remark, not line[: name.start()].strip(_MARKUP)
    return None, False


def _without_stray_bold(text: str) -> str:
    return text.replace("**", "", 1) if text.count("**") % 2 else text


def line_hashes(text: str) -> str:
    """Return a line with a hash for each line of the text. That is enough to follow lines, and no secret."""
    lines = map(without_line_end, split_lines(text.removeprefix("\ufeff")))
    return "".join(f"{zlib.crc32(line.encode(errors='replace')):08x}\n" for line in lines)


def followed(finding: Finding, hashes: str) -> Finding | None:
    """Return the finding as it lies in the text with these `line_hashes`, or None if its lines changed."""
    if hashes == finding.line_hashes:
        return finding
    start = _line_map(finding.line_hashes, hashes).find(finding.start, finding.end).start
    end = start + finding.end - finding.start
    if hashes.split()[start:end] != finding.line_hashes.split()[finding.start : finding.end]:
        return None
    return replace(finding, start=start, end=end, line_hashes=hashes)


_line_map = lru_cache(maxsize=4)(LineMap)  # The findings of one file share their comparison.
