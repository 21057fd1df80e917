"""The user's last few edits. Keystrokes on the same lines count as one."""

from collections import deque
from collections.abc import Collection
from dataclasses import dataclass

from tenon.text.diffs import shared_ends

_KEPT = 6
_LONGEST = 400  # characters on either side; more is a paste or a formatter's work


@dataclass(frozen=True)
class Edit:
    buffer: str
    start: int  # of its first line
    old: str
    new: str


class RecentEdits:
    def __init__(self) -> None:
        self.texts: dict[str, str] = {}  # by buffer, as last seen
        self.edits: deque[Edit] = deque(maxlen=_KEPT)  # oldest first

    def keep_only(self, buffers: Collection[str]) -> None:
        for closed in self.texts.keys() - buffers:
            del self.texts[closed]

    def note(self, buffer: str, text: str) -> None:
        old, self.texts[buffer] = self.texts.get(buffer, text), text
        if old == text:
            return
        head, shared = shared_ends(old, text)
        start = old.rfind("\n", 0, head) + 1
        line_end = old.find("\n", len(old) - shared)
        tail = len(old) - line_end if line_end >= 0 else 0
        edit = Edit(buffer, start, old[start : len(old) - tail], text[start : len(text) - tail])
        if self.edits and (last := self.edits[-1]).buffer == buffer:
            at = start - last.start
            if at >= 0 and at + len(edit.old) <= len(last.new) and last.new.startswith(edit.old, at):
                new = last.new[:at] + edit.new + last.new[at + len(edit.old) :]
                edit = Edit(buffer, last.start, self.edits.pop().old, new)
        if edit.old != edit.new and max(len(edit.old), len(edit.new)) <= _LONGEST:
            self.edits.append(edit)
