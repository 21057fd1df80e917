"""What the user typed during a turn that was no answer. It starts their next message."""

import re

_ESCAPE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|O.)?")
# What Backspace, Ctrl-W and Ctrl-U erase.
_ERASED = {"\x7f": r".\Z", "\b": r".\Z", "\x17": r"\S+ *\Z", "\x15": r".+\Z"}


class Typeahead:
    def __init__(self) -> None:
        self._lines: list[str] = []
        self.unfinished = ""  # the line that Enter has not ended yet

    def press(self, keys: str) -> None:
        for key in _ESCAPE.sub("", keys):
            if key in "\r\n":
                self.add_line(self.take_unfinished())
            elif key in _ERASED:
                self.unfinished = re.sub(_ERASED[key], "", self.unfinished)
            elif key >= " " or key == "\t":
                self.unfinished += key

    def add_line(self, line: str) -> None:
        self._lines.append(line)

    def take_unfinished(self) -> str:
        line = self.unfinished
        self.unfinished = ""
        return line

    def take(self) -> str:
        text = "\n".join([*self._lines, self.take_unfinished()]).strip("\n")
        self._lines = []
        return text if text.strip() else ""
