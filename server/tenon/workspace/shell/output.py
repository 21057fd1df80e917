"""A command's output in flat memory: its head and its tail, as a terminal would show them."""

import re

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])")
_TO_LINE_START = re.compile(r"\x1b\[[01]?G")
_LINES_UP = re.compile(r"\x1b\[(\d{0,3})[AF]")
_CONTROL = re.compile(r"[^\n\x08]\x08|[\x00-\x08\x0b-\x1f\x7f]")


class Capture:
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
        if (excess := len(self._tail) - self._tail_room) > 0:
            del self._tail[:excess]
            self._dropped += excess

    def take(self) -> str:
        """What came since the last call."""
        head, tail, dropped = self._head, self._tail, self._dropped
        self._head, self._tail, self._dropped = bytearray(), bytearray(), 0
        if not dropped:
            return plain((head + tail).decode(errors="replace"))
        first, last = (plain(part.decode(errors="replace")) for part in (head, tail))
        gap = f"[{dropped:,} bytes left out. To see them, send the output to a file and search it.]"
        return f"{first}\n{gap}\n{last}"


def plain(output: str) -> str:
    """Without escape codes, and with each redrawn line as it was left."""
    lines: list[str] = []
    for line in _TO_LINE_START.sub("\r", output).split("\n"):
        if up := sum(int(number or 1) for number in _LINES_UP.findall(line)):
            del lines[-up:]
            line = _LINES_UP.split(line)[-1]
        drawn = [part for part in _ESCAPE.sub("", line).split("\r") if part]
        lines.append(_CONTROL.sub("", drawn[-1]) if drawn else "")
    return "\n".join(lines)
