"""Recent suggestions, so that typing along one or backspacing into it asks no model."""

from collections import deque
from dataclasses import dataclass

_KEPT = 8


@dataclass(frozen=True)
class CursorSnapshot:
    """A cursor in a buffer, with all the text on its two sides."""

    buffer: str
    before: str
    after: str

    def typed_since(self, earlier: "CursorSnapshot") -> str | None:
        """Return what was typed at the cursor, or None if anything else has changed."""
        if self.buffer != earlier.buffer or self.after != earlier.after:
            return None
        return self.before[len(earlier.before) :] if self.before.startswith(earlier.before) else None


class SuggestionCache:
    def __init__(self) -> None:
        self._entries: deque[tuple[CursorSnapshot, str]] = deque(maxlen=_KEPT)

    def add(self, snapshot: CursorSnapshot, suggestion: str) -> None:
        self._entries.appendleft((snapshot, suggestion))

    def get(self, snapshot: CursorSnapshot) -> str | None:
        """Return what is left of a suggestion. It is empty if the model had none at this very place."""
        for origin, suggestion in self._entries:
            if origin == snapshot:
                return suggestion
            remainder = _remainder(suggestion, origin, snapshot)
            if remainder.strip():
                return remainder
        return None


def _remainder(suggestion: str, origin: CursorSnapshot, now: CursorSnapshot) -> str:
    """Return the part that the user has yet to type, or an empty string if they typed something else."""
    if now.buffer != origin.buffer:
        return ""
    if not (now.before.startswith(origin.before) and now.after.endswith(origin.after)):
        return ""
    typed = now.before[len(origin.before) :]
    added_closers = now.after[: len(now.after) - len(origin.after)]  # by the editor
    if not (suggestion.startswith(typed) and suggestion.endswith(added_closers)):
        return ""
    return suggestion[len(typed) : len(suggestion) - len(added_closers)]
