"""Each file's text as the model last saw it: the base of its edits."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from tenon.text.lines import Lines

# Larger files are not followed: their edits start from the current text.
MOST_CHARACTERS = 4_000_000


@dataclass(frozen=True)
class SeenText:
    text: str | None  # None once the model knows that the file is gone
    whole: bool
    ranges: tuple[tuple[int, int], ...] = ()  # the lines shown so far, while not whole


class SeenFiles:
    """`known` belongs to the task's state, and changes only through `record`. None forgets a file."""

    def __init__(
        self, known: Mapping[Path, SeenText], record: Callable[[Path, SeenText | None], None]
    ) -> None:
        self.known = known
        self._record = record
        # The rest of a reply was written before its results existed, so these count from the next request.
        self._on_the_way: dict[Path, SeenText] = {}

    def draft(self) -> "SeenFiles":
        """A copy to try edits on. Nothing in it reaches the task."""
        known = dict(self.known)

        def record(path: Path, seen: SeenText | None) -> None:
            known.pop(path, None) if seen is None else known.update({path: seen})

        return SeenFiles(known, record)

    def get(self, path: Path) -> SeenText | None:
        return self.known.get(path)

    def arriving(self, path: Path) -> SeenText | None:
        """What the model will know of the file once the next request has gone out."""
        return self._on_the_way.get(path) or self.known.get(path)

    def show(self, path: Path, text: str | None, lines: tuple[int, int] | None = None) -> None:
        """The next request shows the model these lines (from 1, both included), or the whole file."""
        if text is not None and len(text) > MOST_CHARACTERS:
            self.forget(path)
            return
        if text is None or lines is None:
            self._on_the_way[path] = SeenText(text, whole=True)
            return
        earlier = self._on_the_way.get(path) or self.known.get(path)
        ranges = _joined([lines, *(earlier.ranges if earlier and earlier.text == text else ())])
        if ranges[0][0] <= 1 and ranges[0][1] >= len(Lines(text)):
            self._on_the_way[path] = SeenText(text, whole=True)
        elif not (earlier and earlier.whole and earlier.text is not None):
            self._on_the_way[path] = SeenText(text, whole=False, ranges=ranges)

    def show_changes(self, path: Path, text: str | None, *, complete: bool) -> None:
        """The next request shows the model a diff up to this text, perhaps cut short."""
        earlier = self.known.get(path)
        if path not in self._on_the_way:
            self._on_the_way[path] = SeenText(text, whole=complete and earlier is not None and earlier.whole)

    def wrote(self, path: Path, text: str | None, *, whole: bool) -> None:
        """The model knows at once what its own edit makes of the text that it saw."""
        shown = self._on_the_way.pop(path, None)
        if text is not None and len(text) > MOST_CHARACTERS:
            self.forget(path)
            return
        self._record(path, SeenText(text, whole))
        if shown and shown.whole and not whole:
            self._on_the_way[path] = SeenText(text, whole=True)

    def forget(self, path: Path) -> None:
        self._record(path, None)
        self._on_the_way.pop(path, None)

    def deliver(self) -> None:
        """A request is going out with all that was shown."""
        for path, seen in self._on_the_way.items():
            self._record(path, seen)
        self._on_the_way.clear()

    def drop_undelivered(self) -> None:
        self._on_the_way.clear()


def _joined(ranges: list[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
    joined: list[tuple[int, int]] = []
    for first, last in sorted(ranges):
        if joined and first <= joined[-1][1] + 1:
            joined[-1] = (joined[-1][0], max(last, joined[-1][1]))
        else:
            joined.append((first, last))
    return tuple(joined)
