"""Each file's text as the model last saw it: the base of its edits."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from tenon.text.lines import Lines

# Of a larger file only a hash is kept, so its edits start from the current text.
MOST_CHARACTERS = 4_000_000


@dataclass(frozen=True)
class SeenText:
    text: str | None  # None once the model knows that the file is gone
    whole: bool
    ranges: tuple[tuple[int, int], ...] = ()  # the lines shown so far, while not whole


class SeenFiles:
    """Tracks what the model knows of each file.

    `known` belongs to the task's state, and changes only through `record`. Recording None forgets a file.
    """

    def __init__(
        self, known: Mapping[Path, SeenText], record: Callable[[Path, SeenText | None], None]
    ) -> None:
        self.known = known
        self._record = record
        # The rest of a reply was written before its results existed, so these count from the next request.
        self._undelivered: dict[Path, SeenText] = {}
        self._huge_hashes: dict[Path, set[int]] = {}  # of each huge text that the model saw or wrote
        self._undelivered_hashes: dict[Path, int] = {}

    def draft(self) -> "SeenFiles":
        """Return a copy to try edits on. Nothing in it reaches the task."""
        known = dict(self.known)

        def record(path: Path, seen: SeenText | None) -> None:
            if seen is None:
                known.pop(path, None)
            else:
                known[path] = seen

        draft = SeenFiles(known, record)
        draft._huge_hashes = {path: set(hashes) for path, hashes in self._huge_hashes.items()}
        return draft

    def get(self, path: Path) -> SeenText | None:
        return self.known.get(path)

    def has_changed_unseen(self, path: Path, text: str) -> bool:
        """Tell whether a file that is too large to follow has changed since the model saw it."""
        hashes = self._huge_hashes.get(path)
        return bool(hashes and path not in self.known and hash(text) not in hashes)

    def after_next_request(self, path: Path) -> SeenText | None:
        """Return what the model will know of the file once the next request has gone out."""
        return self._undelivered.get(path) or self.known.get(path)

    def has_shown(self, path: Path, text: str, line: int) -> bool:
        """Tell whether the model will know this line of this text once the next request has gone out."""
        seen = self.after_next_request(path)
        if seen is None or seen.text != text:
            return False
        return seen.whole or any(first <= line <= last for first, last in seen.ranges)

    def show(self, path: Path, text: str | None, lines: tuple[int, int] | None = None) -> None:
        """Note that the next request shows these lines (from 1, both included), or the whole file."""
        if text is not None and len(text) > MOST_CHARACTERS:
            self.forget(path)
            self._undelivered_hashes[path] = hash(text)
            return
        if text is None or lines is None:
            self._undelivered[path] = SeenText(text, whole=True)
            return
        earlier = self.after_next_request(path)
        earlier_ranges = earlier.ranges if earlier and earlier.text == text else ()
        ranges = _merge_ranges([lines, *earlier_ranges])
        first_line, last_line = ranges[0]
        if first_line <= 1 and last_line >= len(Lines(text)):
            self._undelivered[path] = SeenText(text, whole=True)
        elif not (earlier and earlier.whole and earlier.text is not None):
            self._undelivered[path] = SeenText(text, whole=False, ranges=ranges)

    def show_changes(self, path: Path, text: str | None, *, complete: bool) -> None:
        """Note that the next request shows a diff up to this text, perhaps cut short."""
        earlier = self.known.get(path)
        if path not in self._undelivered:
            self._undelivered[path] = SeenText(text, whole=complete and earlier is not None and earlier.whole)

    def wrote(self, path: Path, text: str | None, *, whole: bool) -> None:
        """Note the model's own edit. It knows at once what that makes of the text that it saw."""
        shown = self._undelivered.pop(path, None)
        if text is not None and len(text) > MOST_CHARACTERS:
            self.forget(path)
            self._huge_hashes.setdefault(path, set()).add(hash(text))
            return
        self._record(path, SeenText(text, whole))
        if shown and shown.whole and not whole:
            self._undelivered[path] = SeenText(text, whole=True)

    def forget(self, path: Path) -> None:
        self._record(path, None)
        self._undelivered.pop(path, None)

    def deliver(self) -> None:
        """Record all that was shown, since a request is going out with it."""
        for path, seen in self._undelivered.items():
            self._record(path, seen)
        for path, text_hash in self._undelivered_hashes.items():
            self._huge_hashes.setdefault(path, set()).add(text_hash)
        self.drop_undelivered()

    def drop_undelivered(self) -> None:
        self._undelivered.clear()
        self._undelivered_hashes.clear()


def _merge_ranges(ranges: list[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
    merged: list[tuple[int, int]] = []
    for first, last in sorted(ranges):
        if merged and first <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(last, merged[-1][1]))
        else:
            merged.append((first, last))
    return tuple(merged)
