"""Chooses the lines of pytest's failure reports that can go when there is no room for all."""

import re
from enum import IntEnum

from tenon.text.tracebacks import tracebacks

_GROUP_MARGIN = re.compile(r"^ +\| ?")  # before each line of an exception group
_FRAME_ABOVE_SOURCE = re.compile(r'\S.*:\d+: in \S| *File ".+", line \d+')
_FRAME_BELOW_SOURCE = re.compile(r"[^\s>].*:\d+:(?: \w*)?$")
_LIBRARY = re.compile(r"(?:site|dist)-packages[/\\]|lib/python3|\\Lib\\|<frozen ")
_ERROR = re.compile(r"E(?: |$)|[\w.]+(?:Error|Exception|Warning|Group)(?::|$)")
_DECORATION = re.compile(r"[\s^~_+-]*$")
_FIRST_ERROR_LINES = 3  # of a message; the rest may be a long diff
_ROOM_FOR_NOTE = 60


class _Rank(IntEnum):
    """How much a line tells, from most to least."""

    ESSENTIAL = 0
    REPEATED_FRAME = 1
    DETAIL = 2
    SOURCE = 3
    NOISE = 4


def dispensable_lines(output: str, room: int) -> list[list[int]]:
    """Return, for each failure that must shrink, the indexes of the output's lines to leave out."""
    lines = output.split("\n")
    failures: list[range] = []
    line_index = 0
    offset = 0
    for start, end in tracebacks(output):
        line_index += output.count("\n", offset, start)
        offset = start
        if output.startswith("_", start):
            failures.append(range(line_index, line_index + output.count("\n", start, end) + 1))

    size = sum(len(lines[index]) + 1 for failure in failures for index in failure)
    excess = min(len(output) - room, size - room * 3 // 4)
    if excess <= 0:
        return []
    excess += _ROOM_FOR_NOTE * len(failures)

    ranks: dict[int, _Rank] = {}
    known_frames: set[str] = set()
    for failure in failures:
        ranks |= _ranks(lines, failure, known_frames)
    left_out = set()
    for index in sorted(ranks, key=lambda index: (ranks[index], index), reverse=True):
        if ranks[index] == _Rank.ESSENTIAL or (excess <= 0 and ranks[index] != _Rank.NOISE):
            break
        left_out.add(index)
        excess -= len(lines[index]) + 1
    by_failure = ([index for index in failure if index in left_out] for failure in failures)
    return [indexes for indexes in by_failure if indexes]


def _ranks(lines: list[str], failure: range, known_frames: set[str]) -> dict[int, _Rank]:
    """Rank one failure's lines, and add its frames to `known_frames`."""
    ranks = {failure[0]: _Rank.ESSENTIAL}
    source: list[int] = []  # the lines whose frame is yet to be named
    below_frame: _Rank | None = None  # the rank of the indented lines after a frame
    error_lines = 0
    for index in failure[1:]:
        line = _GROUP_MARGIN.sub("", lines[index][:1000])
        error_lines = error_lines + 1 if _ERROR.match(line) else 0
        if not line.startswith(" "):
            below_frame = None
        is_above_source = _FRAME_ABOVE_SOURCE.match(line)
        if error_lines:
            ranks[index] = _Rank.ESSENTIAL if error_lines <= _FIRST_ERROR_LINES else _Rank.DETAIL
        elif is_above_source or _FRAME_BELOW_SOURCE.match(line):
            if _LIBRARY.search(line):
                ranks[index] = _Rank.NOISE
                source_rank = _Rank.NOISE
            else:
                ranks[index] = _Rank.REPEATED_FRAME if line in known_frames else _Rank.ESSENTIAL
                source_rank = _Rank.SOURCE if line in known_frames else _Rank.DETAIL
                known_frames.add(line)
            if is_above_source:
                below_frame = source_rank
            else:
                for waiting in source:
                    has_failed = lines[waiting].startswith(">")
                    ranks[waiting] = source_rank if has_failed else max(source_rank, _Rank.SOURCE)
            source = []
        elif _DECORATION.match(line):
            ranks[index] = _Rank.NOISE
        elif below_frame:
            ranks[index] = below_frame
        else:
            ranks[index] = _Rank.SOURCE
            source.append(index)
    return ranks
