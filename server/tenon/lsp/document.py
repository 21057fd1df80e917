"""The server's copy of one open buffer. pygls' own copy splits lines where editors do not."""

import os
import re
import time
from pathlib import Path

from lsprotocol import types

from tenon.core.editor import Buffer
from tenon.core.text import split_lines
from tenon.workspace.diffs import bare, hunks_between

TASK_FOLDER = ".tenon/chat"

_CODE_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
_UP_TO_NEWLINE = re.compile(r"[^\n]*\n|[^\n]+")


def is_unnamed(uri: str) -> bool:
    """Neovim gives every unnamed buffer the bare URI `file://`."""
    return uri.startswith("untitled:") or uri in ("file://", "file:///")


class Document:
    def __init__(
        self, item: types.TextDocumentItem, path: Path, encoding: str, *, cr_is_text: bool = False
    ) -> None:
        """With `cr_is_text`, as in Neovim, a lone CR ends no line in a file that has newlines."""
        self.uri = item.uri
        self.path = path
        self.language: str = getattr(item.language_id, "value", item.language_id)
        self.version = item.version
        self.is_task = path.match(f"{TASK_FOLDER}/*.md")  # Tenon's own, and no part of the project
        self.unnamed = is_unnamed(item.uri)
        self.unsaved = self.unnamed
        self.saved_at = 0.0
        self.touched = time.monotonic()
        self._codec, self._unit = _CODE_UNITS[encoding]
        self._split = _UP_TO_NEWLINE.findall if cr_is_text and "\n" in item.text else split_lines
        self._lines = self._split(item.text)
        self._text: str | None = item.text

    @property
    def text(self) -> str:
        if self._text is None:
            self._text = "".join(self._lines)
        return self._text

    @property
    def line_count(self) -> int:
        return len(self._lines)

    def buffer(self) -> Buffer:
        return Buffer(self.path, self.text, self.version, self.unsaved, self.saved_at, self.unnamed)

    def mark_saved(self) -> None:
        if (self.unsaved or not self.saved_at) and not self.unnamed:
            self.unsaved, self.saved_at = False, time.time()

    def change(self, change: types.TextDocumentContentChangeEvent) -> None:
        self.unsaved, self.touched = True, time.monotonic()
        if isinstance(change, types.TextDocumentContentChangeWholeDocument):
            self._lines, self._text = self._split(change.text), change.text
            return
        (first, start), (last, end) = sorted(
            (self._locate(change.range.start), self._locate(change.range.end))
        )
        # The neighbours are split again too: a change can join a CR with an LF, or remove a line's end.
        low, high = max(first - 1, 0), last + 2
        before = "".join(self._lines[low:first]) + self.line(first)[:start]
        after = self.line(last)[end:] + "".join(self._lines[last + 1 : high])
        self._lines[low:high] = self._split(before + change.text + after)
        self._text = None

    def offset(self, position: types.Position) -> int:
        line, column = self._locate(position)
        return sum(map(len, self._lines[:line])) + column

    def position(self, offset: int) -> types.Position:
        return self._position(0, self.text[:offset])

    def edits_to(self, old: str, new: str) -> list[types.TextEdit]:
        """The smallest edits, so that the cursor, marks and folds stay put. Safe to call from a thread."""
        lines, edits = self._split(old), []
        for hunk in hunks_between(lines, self._split(new)):
            removed = lines[hunk.start : hunk.end]
            if len(removed) == len(hunk.lines):
                pairs = list(enumerate(zip(removed, hunk.lines, strict=True), hunk.start))
            else:
                pairs = [(hunk.start, ("".join(removed), "".join(hunk.lines)))]
            for line, (was, becomes) in pairs:
                head, tail = _unchanged_ends(was, becomes)
                start, end = self._position(line, was[:head]), self._position(line, was[: len(was) - tail])
                span = types.Range(start=start, end=end)
                edits.append(types.TextEdit(range=span, new_text=becomes[head : len(becomes) - tail]))
        return edits

    def line(self, number: int) -> str:
        return self._lines[number] if number < len(self._lines) else ""

    def _locate(self, position: types.Position) -> tuple[int, int]:
        """A line and an index into it. A position past an end means that end."""
        if position.line >= len(self._lines):
            last = self._lines[-1] if self._lines else "\n"
            return (len(self._lines) - 1, len(last)) if last == bare(last) else (len(self._lines), 0)
        line = self._lines[position.line]
        content = bare(line) if self._split is split_lines else line.removesuffix("\n")
        if content.isascii():
            return position.line, min(position.character, len(content))
        units = content.encode(self._codec, "surrogatepass")[: position.character * self._unit]
        return position.line, len(
            units.decode(self._codec, "replace" if self._unit == 1 else "surrogatepass")
        )

    def _position(self, line: int, passed: str) -> types.Position:
        """Where one is after `passed`, from the start of `line`."""
        *whole, last = self._split(passed + ".")
        units = len(last[:-1].encode(self._codec, "surrogatepass")) // self._unit
        return types.Position(line=line + len(whole), character=units)


def _unchanged_ends(old: str, new: str) -> tuple[int, int]:
    """How many characters both share at the start and at the end, never half of a CRLF."""

    def splits_crlf(text: str, at: int) -> bool:
        return at > 0 and text[at - 1 : at + 1] == "\r\n"

    head = len(os.path.commonprefix([old, new]))
    head -= splits_crlf(old, head) or splits_crlf(new, head)
    tail = len(os.path.commonprefix([old[head:][::-1], new[head:][::-1]]))
    tail -= splits_crlf(old, len(old) - tail) or splits_crlf(new, len(new) - tail)
    return head, max(tail, 0)
