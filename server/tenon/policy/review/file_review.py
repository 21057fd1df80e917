"""One file of a review: its hunks, the user's own version, and where the hunks are while the user types."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass

from tenon.core.approvals import ProposedFile, ProposedText
from tenon.core.editor import Buffer
from tenon.core.errors import ToolError, UsageError
from tenon.core.reviews import FileKind, ReviewFile, ReviewHunk, Verdict
from tenon.text.diffs import apply_to_text, keep_line_ends, text_hunks, unified_diff
from tenon.text.display import one_line
from tenon.text.hunks import Hunk
from tenon.text.line_ends import same_lines, without_line_end
from tenon.text.line_map import LineMap, LineSpan
from tenon.text.lines import Lines
from tenon.workspace.files import Files


@dataclass
class HunkReview:
    id: int
    change: Hunk  # against the text that the edit was previewed on
    removed: tuple[str, ...]  # without line ends
    added: tuple[str, ...]
    verdict: Verdict | None = None


class FileReview:
    def __init__(self, proposed: ProposedFile, texts: ProposedText | None, files: Files) -> None:
        """A file without `texts` is to be deleted. This compares whole texts, so call it in a thread."""
        self.path = proposed.path
        self.uri = proposed.uri
        self.texts = texts
        self.is_revised = False
        self.kind: FileKind
        if texts is None:
            self.kind = "delete"
            self._base = "".join(f"{line}\n" for hunk in proposed.hunks for line in hunk.removed)
        else:
            self.kind = "create" if texts.before is None else "edit"
            self._base = texts.before or ""
        self.hunks: list[HunkReview] = []
        self._diff = ""
        self._model_ids = [hunk.id for hunk in proposed.hunks]
        self._propose(texts.after if texts else None, iter(self._model_ids))

        self._files = files
        self._file = files.root / proposed.path
        self._placed_in: Buffer | None = None
        self._line_map = LineMap("", "")

    def revise(self, text: str, new_ids: Iterator[int]) -> None:
        """Replace the hunks by undecided ones that lead to this text."""
        if self.texts is None:
            raise UsageError(f"{one_line(self.path)} is to be deleted, so it has no text to change.")
        text = keep_line_ends(self.texts.after, text)
        if text == self.texts.before:
            raise UsageError(f"That would leave {one_line(self.path)} as it is. Reject it instead.")
        self.is_revised = text != self.texts.after
        self._propose(text, new_ids if self.is_revised else iter(self._model_ids))

    def kept_hunks(self) -> list[HunkReview]:
        return [hunk for hunk in self.hunks if hunk.verdict != "rejected"]

    def kept_text(self) -> str:
        """Return what the hunks that are not rejected make of the file."""
        return apply_to_text(self._base, [hunk.change for hunk in self.kept_hunks()])

    def span_of(self, hunk: HunkReview) -> LineSpan:
        return self._line_map.find(hunk.change.start, hunk.change.end)

    def has_changed(self) -> bool:
        """Tell whether the buffer was opened, changed or closed since the hunks were placed."""
        editor = self._files.editor
        if editor.capabilities_for(self._file).tells_when_asked:
            return False  # An editor that reports no typing draws no hunks either.
        buffer = editor.buffer(self._file)
        if buffer is None or self._placed_in is None:
            return buffer is not self._placed_in
        return (buffer.version, buffer.text) != (self._placed_in.version, self._placed_in.text)

    async def place_hunks(self) -> None:
        buffer = self._files.editor.buffer(self._file)
        text = await self._current_text(buffer)
        self._line_map = await asyncio.to_thread(self._map_to, text)
        self._placed_in = buffer

    def state(self, numbers: Iterator[int]) -> ReviewFile:
        hunks = []
        for hunk in self.hunks:
            span = self.span_of(hunk)
            hunks.append(
                ReviewHunk(
                    id=hunk.id,
                    number=next(numbers),
                    line=span.start + 1,
                    proposed_line=hunk.change.start + 1,
                    line_count=span.end - span.start,
                    removed=hunk.removed,
                    added=hunk.added,
                    touched=span.touched,
                    verdict=hunk.verdict,
                )
            )
        version = self._placed_in.version if self._placed_in else None
        return ReviewFile(self.path, self.uri, self.kind, self.is_revised, self._diff, version, tuple(hunks))

    def _propose(self, text: str | None, ids: Iterator[int]) -> None:
        lines = Lines(self._base)
        # A new file that is empty gets a hunk too, so that it can have a verdict.
        changes = text_hunks(self._base, text or "") or [Hunk(0, 0, ())]
        self.hunks = []
        for change in changes:
            removed = tuple(map(without_line_end, lines[change.start : change.end]))
            added = tuple(map(without_line_end, change.lines))
            self.hunks.append(HunkReview(next(ids), change, removed, added))
        self._diff = unified_diff(self.path, None if self.kind == "create" else self._base, text)

    async def _current_text(self, buffer: Buffer | None) -> str:
        """Return the text that the edit would be merged into."""
        if buffer and (buffer.unsaved or buffer.text == self._base):
            return buffer.text
        # A buffer with nothing unsaved may be stale, or read in the wrong encoding. Then the disk counts.
        try:
            snapshot = await self._files.read(self._file)
        except ToolError:
            return ""
        return snapshot.text or ""

    def _map_to(self, text: str) -> LineMap:
        # The base of a deletion was joined from bare lines, so it may end differently from the file.
        if self.kind == "delete" and same_lines(self._base, text):
            text = self._base
        return LineMap(self._base, text)
