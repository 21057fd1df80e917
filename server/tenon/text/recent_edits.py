"""The user's last edits, as whole changes: keystrokes on the same lines count as one."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

_KEPT = 50
_LONGEST = 400  # characters on either side; more is a paste or a formatter's work


@dataclass(frozen=True)
class RecentEdit:
    """From `line` on, counted from 0, the `old` lines become the `new` ones. Lines keep their ends."""

    buffer: str
    line: int
    old: tuple[str, ...]
    new: tuple[str, ...]

    @property
    def end(self) -> int:
        """The line after the edit, once it is made."""
        return self.line + len(self.new)

    @property
    def id(self) -> str:
        """A name that stays the same when lines come and go above the edit."""
        return hashlib.sha256(ascii((self.buffer, self.old, self.new)).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Jump(RecentEdit):
    """An offer that changes nothing: it leads to a place that needs an edit which only the user can make."""

    column: int  # in characters
    note: str


class RecentEdits:
    """The work of keeping this list grows with the size of a change, and not with that of the buffer."""

    def __init__(self) -> None:
        self._settled: list[RecentEdit] = []
        # The last report touched these. With several cursors, there are several.
        self._growing: list[RecentEdit] = []

    @property
    def edits(self) -> list[RecentEdit]:
        """The edits, oldest first, each at the line where it now stands."""
        return [edit for edit in (*self._settled, *self._growing) if edit.old != edit.new]

    def note(self, changes: Sequence[RecentEdit], *, by_user: bool = True) -> None:
        """Take what the editor reported at once. Another's change ends the edits that it touches."""
        earlier = self._growing
        touched: list[RecentEdit] = []
        by_user = by_user and len(changes) <= _KEPT
        for change in map(_trimmed, changes):
            grown = [edit for edit in (*earlier, *touched) if _overlaps(edit, change)]
            # A settled edit follows a later correction of its lines, which is also an edit of its own.
            self._settled = _after(self._settled, change, joins=by_user)
            earlier = _after(earlier, change, joins=False)
            touched = _after(touched, change, joins=False)
            whole = _joined(grown[-1], change) if grown else change
            if by_user and _is_small(whole):
                touched.append(whole)
        self._settled = (self._settled + earlier)[-_KEPT:]
        self._growing = touched[-_KEPT:]

    def forget(self, buffer: str) -> None:
        self._settled = [edit for edit in self._settled if edit.buffer != buffer]
        self._growing = [edit for edit in self._growing if edit.buffer != buffer]


def _trimmed(change: RecentEdit) -> RecentEdit:
    """A range that ends at the start of a line has not touched that line."""
    if len(change.old) > 1 and len(change.new) > 1 and change.old[-1] == change.new[-1]:
        return replace(change, old=change.old[:-1], new=change.new[:-1])
    return change


def _after(edits: list[RecentEdit], change: RecentEdit, *, joins: bool) -> list[RecentEdit]:
    """Return the edits as they stand after a change. Those it overlaps take it in, or are dropped."""
    kept = []
    for edit in edits:
        if _overlaps(edit, change):
            whole = _joined(edit, change)
            if joins and _is_small(whole):
                kept.append(whole)
        elif edit.buffer == change.buffer and edit.line >= change.line:
            kept.append(replace(edit, line=edit.line + len(change.new) - len(change.old)))
        else:
            kept.append(edit)
    return kept


def _overlaps(edit: RecentEdit, change: RecentEdit) -> bool:
    return (
        edit.buffer == change.buffer and change.line < edit.end and edit.line < change.line + len(change.old)
    )


def _joined(edit: RecentEdit, change: RecentEdit) -> RecentEdit:
    ahead = change.line - edit.line
    old = change.old[: max(-ahead, 0)] + edit.old + change.old[edit.end - change.line :]
    new = edit.new[: max(ahead, 0)] + change.new + edit.new[ahead + len(change.old) :]
    return RecentEdit(edit.buffer, min(edit.line, change.line), old, new)


def _is_small(edit: RecentEdit) -> bool:
    return max(sum(map(len, edit.old)), sum(map(len, edit.new))) <= _LONGEST
