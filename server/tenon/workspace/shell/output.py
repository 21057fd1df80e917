"""A command's output in bounded memory, as a terminal would show it."""

import re

from tenon.text.display import shorten
from tenon.text.encoding import decode

MOST_KEPT = 10 * 2**20  # bytes

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])")
_TO_LINE_START = re.compile(r"\x1b\[[01]?G")
_LINES_UP = re.compile(r"\x1b\[(\d{0,3})[AF]")
_CONTROL = re.compile(r"[^\n\x08]\x08|[\x00-\x08\x0b-\x1f\x7f]")
_ANY_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
_ERROR_SIGN = re.compile(
    r"^E  |^not ok|(?:Error|Exception)\b|[✗✘×]|(?<![a-z])(?<!\b0 )"
    r"(?:[Ee]rror|ERROR|ERR!|[Ff]ail(?:ed|ure)?|FAIL|[Ff]atal|FATAL|panic(?:ked)?|Traceback)(?![a-z_])",
    re.MULTILINE,
)
_PASSED = re.compile(r"\b(?:PASS(?:ED)?|SKIPPED)\b|^\s*(?:ok\b|[✓✔√])|\.\.\. ok$")  # whatever its name says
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


def abridged(output: str, room: int) -> str:
    """Return the head, the tail, and the lines between them that look like errors."""
    if len(output) <= room:
        return output
    start = output.rfind("\n", room // 10, room // 5) + 1 or room // 5
    errors = _error_lines(output, start, len(output) - room // 2, room * 3 // 10)
    end = len(output) - (room - start - len(errors))
    end = output.find("\n", end, end + room // 10) + 1 or end
    first = output.count("\n", 0, start) + 1
    last = max(output.count("\n", 0, end), first)
    if errors:
        gap = f"[Lines {first}-{last} are left out, but for these:\n{errors}\n]"
    else:
        gap = f"[Lines {first}-{last} are left out.]"
    head = output[:start].removesuffix("\n")
    return f"{head}\n{gap}\n{output[end:]}"


def _error_lines(output: str, start: int, end: int, room: int) -> str:
    lines: dict[str, str] = {}  # by their text without numbers, so that one that repeats hides no other
    number = 1
    counted = 0  # the offset up to which `number` has counted the lines
    for _ in range(_MOST_ERRORS):
        found = _next_error(output, start, end)
        if not found:
            break
        first = output.rfind("\n", 0, found.start()) + 1
        start = output.find("\n", found.end()) + 1 or end
        number += output.count("\n", counted, first)
        counted = first
        text = output[max(first, found.start() - 150) : min(start, found.end() + 300)].rstrip()
        line = f"{number}: {shorten(text, 300)}"
        kind = re.sub(r"\d+", "", text)
        if kind not in lines and len(line) < room and not _PASSED.search(output[first:start][-1000:]):
            lines[kind] = line
            room -= len(line) + 1
    return "\n".join(lines.values())


def _next_error(output: str, start: int, end: int) -> re.Match[str] | None:
    while start < end:  # A piece at a time, since no other thread runs during a search.
        stop = output.find("\n", start + 50_000, end) + 1 or end
        found = _ERROR_SIGN.search(output, start, stop)
        if found:
            return found
        start = stop
    return None
