"""A command's output in bounded memory, as a terminal would show it."""

import re
from collections.abc import Sequence

from tenon.text.display import shorten
from tenon.text.encoding import decode
from tenon.text.tracebacks import ERROR_SIGN, has_passed, next_match, tracebacks

MOST_KEPT = 10 * 2**20  # bytes

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])")
_TO_LINE_START = re.compile(r"\x1b\[[01]?G")
_LINES_UP = re.compile(r"\x1b\[(\d{0,3})[AF]")
_CONTROL = re.compile(r"[^\n\x08]\x08|[\x00-\x08\x0b-\x1f\x7f]")
_ANY_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
_MOST_ERRORS = 20_000  # looked at
_NOT_ASCII = bytes(range(128, 256))


class OutputBuffer:
    """A buffer that keeps the head and the tail of a command's output."""

    def __init__(self, budget: int) -> None:
        self._head_room = budget // 3
        self._tail_room = budget - self._head_room
        self._head = bytearray()
        self._tail = bytearray()
        self._dropped = 0

    def add(self, data: bytes) -> None:
        room = self._head_room - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        excess = len(self._tail) - self._tail_room
        if excess > 0:
            del self._tail[:excess]
            self._dropped += excess

    def take(self) -> bytes:
        """Return what came since the last call, and empty the buffer."""
        output = self.peek()
        self._head = bytearray()
        self._tail = bytearray()
        self._dropped = 0
        return output

    def peek(self) -> bytes:
        """Return what `take` would, and leave it in the buffer."""
        if not self._dropped:
            return bytes(self._head + self._tail)
        # Half a character would pass for another encoding.
        first = self._head.rstrip(_NOT_ASCII)
        last = self._tail.lstrip(_NOT_ASCII)
        return b"%s...\n[%s bytes were not kept.]\n...%s" % (first, f"{self._dropped:,}".encode(), last)


def as_text(output: bytes) -> str:
    return plain(decode(output)[0])


def plain(output: str) -> str:
    """Return the output without escape codes, and with each redrawn line as it was left."""
    if not _ANY_CONTROL.search(output):
        return output
    lines: list[str] = []
    for line in _TO_LINE_START.sub("\r", output).split("\n"):
        up = sum(int(number or 1) for number in _LINES_UP.findall(line))
        if up:
            del lines[-up:]
            line = _LINES_UP.split(line)[-1]
        drawn = [part for part in _ESCAPE.sub("", line).split("\r") if part]
        lines.append(_CONTROL.sub("", drawn[-1]) if drawn else "")
    return "\n".join(lines)


def abridged(output: str, room: int, line_numbers: Sequence[int] = ()) -> str:
    """Return the head, the tail, and the tracebacks and errors between them.

    A long traceback may take half as much room again. `line_numbers` are those of a folded output's lines.
    """
    if len(output) <= room:
        return output
    whole = _tracebacks_to_keep(output, room)
    room = max(room - sum(end - start for start, end in whole), room // 2)
    head_end = output.rfind("\n", room // 10, room // 5) + 1 or room // 5
    errors = _error_lines(output, _gaps(head_end, len(output) - room // 2, whole), room * 3 // 10)
    tail_start = len(output) - (room - head_end - sum(len(line) + 8 for line in errors.values()))
    tail_start = output.find("\n", tail_start, tail_start + room // 10) + 1 or tail_start

    def number_at(offset: int) -> int:
        index = output.count("\n", 0, offset)
        return line_numbers[index] if line_numbers else index + 1

    parts = []
    shown_from = 0
    for start, end in _gaps(head_end, tail_start, whole):
        first = number_at(start)
        lines = f"Lines {first}-{max(number_at(end) - 1, first)} are left out"
        kept = "".join(
            f"{number_at(offset)}: {line}\n" for offset, line in errors.items() if start <= offset < end
        )
        parts.append(output[shown_from:start].removesuffix("\n"))
        parts.append(f"[{lines}, but for these:\n{kept}]" if kept else f"[{lines}.]")
        shown_from = end
    return "\n".join([*parts, output[shown_from:]])


def _tracebacks_to_keep(output: str, room: int) -> list[tuple[int, int]]:
    """Return the offsets of the last traceback, and of as many distinct earlier ones as fit."""
    distinct = {output[start:end]: (start, end + 1) for start, end in tracebacks(output)}
    if not distinct:
        return []
    *earlier, (start, end) = sorted(distinct.values())
    if end - start > room:
        # Some languages put the cause first, and others last.
        first_part_end = output.rfind("\n", start, start + room // 2) + 1 or start + room // 2
        last_part_start = output.find("\n", end - room // 2, end - 1) + 1 or end - room // 2
        return [(start, first_part_end), (last_part_start, end)]
    kept = [(start, end)]
    room = room * 3 // 4 - (end - start)
    for start, end in earlier:
        if end - start <= room:
            kept.append((start, end))
            room -= end - start
    return sorted(kept)


def _gaps(start: int, end: int, kept: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Return the parts of a span that lie outside the kept spans."""
    gaps = []
    for kept_start, kept_end in [*kept, (end, end)]:
        if start < min(kept_start, end):
            gaps.append((start, min(kept_start, end)))
        start = max(start, kept_end)
    return gaps


def _error_lines(output: str, gaps: list[tuple[int, int]], room: int) -> dict[int, str]:
    """Return the lines in the gaps that look like errors, by their offsets."""
    lines: dict[int, str] = {}
    kinds: set[str] = set()  # their texts without numbers, so that one that repeats hides no other
    looked_at = 0
    for start, end in gaps:
        while looked_at < _MOST_ERRORS and (found := next_match(ERROR_SIGN, output, start, end)):
            looked_at += 1
            first = output.rfind("\n", 0, found.start()) + 1
            start = output.find("\n", found.end()) + 1 or end
            text = output[max(first, found.start() - 150) : min(start, found.end() + 300)].rstrip()
            line = shorten(text, 300)
            kind = re.sub(r"\d+", "", text)
            if kind not in kinds and len(line) + 8 < room and not has_passed(output[first:start]):
                kinds.add(kind)
                lines[found.start()] = line
                room -= len(line) + 8
    return lines
