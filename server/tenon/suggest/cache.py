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
        """None if anything else has changed."""
        if (self.buffer, self.after) == (earlier.buffer, earlier.after) and self.before.startswith(
            earlier.before
        ):
            return self.before[len(earlier.before) :]
        return None


class SuggestionCache:
    def __init__(self) -> None:
        self._given: deque[tuple[CursorSnapshot, str]] = deque(maxlen=_KEPT)

    def keep(self, spot: CursorSnapshot, suggestion: str) -> None:
        self._given.appendleft((spot, suggestion))

    def recall(self, spot: CursorSnapshot) -> str | None:
        """What is left of a suggestion. Empty if the model had nothing to offer at this very spot."""
        for origin, suggestion in self._given:
            if origin == spot:
                return suggestion
            if origin.buffer != spot.buffer:
                continue
            if spot.before.startswith(origin.before) and spot.after.endswith(origin.after):
                typed = spot.before[len(origin.before) :]
                paired = spot.after[: len(spot.after) - len(origin.after)]  # closers that the editor added
                fits = suggestion.startswith(typed) and suggestion.endswith(paired)
                if fits and (rest := suggestion[len(typed) : len(suggestion) - len(paired)]).strip():
                    return rest
        return None
