"""The server's copy of one open buffer. pygls' own copy splits lines where editors do not."""

import re
import time
from pathlib import Path

from lsprotocol import types

from tenon.agent.editor_disk import spelling_key, time_of
from tenon.core.editor import Buffer
from tenon.text.diffs import shared_ends, text_hunks
from tenon.text.line_ends import without_line_end
from tenon.text.lines import Lines
from tenon.text.recent_edits import RecentEdit

TASK_FOLDER = ".tenon/chat"

_WORD_START = re.compile(r"\w+")
_CODE_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


def is_task_document(path: Path) -> bool:
    return path.parts[-3:-1] == tuple(TASK_FOLDER.split("/")) and path.suffix == ".md"


def is_unnamed(uri: str) -> bool:
    """Neovim gives every unnamed buffer the bare URI `file://`."""
    return uri.startswith("untitled:") or uri in ("file://", "file:///")


class BufferDocument:
    def __init__(
        self, item: types.TextDocumentItem, path: Path, encoding: str, *, cr_is_text: bool = False
    ) -> None:
        """With `cr_is_text`, as in Neovim, a lone CR ends no line in a file that has newlines."""
        self.uri = item.uri
        self.path = path
        self.spelling_key = spelling_key(path)
        self.language: str = getattr(item.language_id, "value", item.language_id)
        self.version = item.version
        self.is_task = is_task_document(path)  # Tenon's own, and no part of the project
        self.unnamed = is_unnamed(item.uri)
        self.unsaved = self.unnamed
        self.saved_at = 0.0
        self.file_time = time_of(path)
        self.touched = time.monotonic()
        self._codec, self._unit = _CODE_UNITS[encoding]
        self._cr_is_text = cr_is_text and "\n" in item.text
        self._lines = Lines(item.text, cr_is_text=self._cr_is_text)
        self._text: str | None = item.text

    @property
    def text(self) -> str:
        if self._text is None:
            self._text = self._lines.text()
        return self._text

    @property
    def line_count(self) -> int:
        return len(self._lines)

    def buffer(self) -> Buffer:
        return Buffer(
            self.path, self.text, self.version, self.unsaved, self.saved_at, self.unnamed, self.file_time
        )

    def mark_saved(self) -> None:
        if (self.unsaved or not self.saved_at) and not self.unnamed:
            self.unsaved, self.saved_at = False, time.time()

    def change(self, change: types.TextDocumentContentChangeEvent) -> RecentEdit:
        """Returns the lines that it touched."""
        self.unsaved, self.touched = True, time.monotonic()
        if isinstance(change, types.TextDocumentContentChangeWholeDocument):
            return self._replace_all(change.text)
        (first, start), (last, end) = sorted(
            (self._locate(change.range.start), self._locate(change.range.end))
        )
        old = self._lines[first : last + 1]
        new = self.line(first)[:start] + change.text + self.line(last)[end:]
        self._lines.replace(first, last + 1, new)
        self._text = None
        return RecentEdit(self.uri, first, tuple(old), tuple(self._lines.split(new)))

    def _replace_all(self, text: str) -> RecentEdit:
        (head, tail), old = _unchanged_ends(self.text, text), self._lines
        first, last = self.position(head).line, self.position(len(self.text) - tail).line
        self._lines, self._text = Lines(text, cr_is_text=self._cr_is_text), text
        new = self._lines[first : max(min(last + 1, len(old)) + len(self._lines) - len(old), first)]
        return RecentEdit(self.uri, first, tuple(old[first : last + 1]), tuple(new))

    def offset(self, position: types.Position) -> int:
        line, column = self._locate(position)
        return self._lines.offset(line) + column

    def position(self, offset: int) -> types.Position:
        line, start = self._lines.start_near(offset)
        return self._position(line, self.text[start:offset])

    def edits_to(self, old: str, new: str) -> list[types.TextEdit]:
        """The smallest edits, so that the cursor, marks and folds stay put. Safe to call from a thread."""
        lines, edits = Lines(old, cr_is_text=self._cr_is_text), []
        for hunk in text_hunks(old, new, cr_is_text=self._cr_is_text):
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

    def text_edit(self, edit: RecentEdit) -> types.TextEdit:
        """Only what differs, in whole words, which is how a person reads it."""
        old, new = "".join(edit.old), "".join(edit.new)
        head, tail = _unchanged_ends(old, new)
        if any(_WORD_START.match(text[head : len(text) - tail]) for text in (old, new)):
            head -= len(_leading_word(old[:head][::-1]))
        if any(_WORD_START.match(text[head : len(text) - tail][-1:]) for text in (old, new)):
            tail -= len(_leading_word(old[len(old) - tail :]))
        span = types.Range(*(self._position(edit.line, old[:at]) for at in (head, len(old) - tail)))
        return types.TextEdit(range=span, new_text=new[head : len(new) - tail])

    def lines(self) -> list[str]:
        return self._lines[:]

    def line(self, number: int) -> str:
        return self._lines.line(number)

    def _locate(self, position: types.Position) -> tuple[int, int]:
        """A line and an index into it. A position past an end means that end."""
        if position.line >= len(self._lines):
            last = self.line(len(self._lines) - 1) or "\n"
            return (
                (len(self._lines) - 1, len(last)) if last == without_line_end(last) else (len(self._lines), 0)
            )
        line = self.line(position.line)
        content = line.removesuffix("\n") if self._cr_is_text else without_line_end(line)
        if content.isascii():
            return position.line, min(position.character, len(content))
        units = content.encode(self._codec, "surrogatepass")[: position.character * self._unit]
        return position.line, len(
            units.decode(self._codec, "replace" if self._unit == 1 else "surrogatepass")
        )

    def _position(self, line: int, passed: str) -> types.Position:
        """Where one is after `passed`, from the start of `line`."""
        *whole, last = self._lines.split(passed + ".")
        units = len(last[:-1].encode(self._codec, "surrogatepass")) // self._unit
        return types.Position(line=line + len(whole), character=units)


def _leading_word(text: str) -> str:
    return found[0] if (found := _WORD_START.match(text)) else ""


def _unchanged_ends(old: str, new: str) -> tuple[int, int]:
    """How many characters both share at the start and at the end, never half of a CRLF."""

    def splits_crlf(text: str, at: int) -> bool:
        return at > 0 and text[at - 1 : at + 1] == "\r\n"

    head, tail = shared_ends(old, new)
    head -= splits_crlf(old, head) or splits_crlf(new, head)
    tail -= splits_crlf(old, len(old) - tail) or splits_crlf(new, len(new) - tail)
    return head, max(tail, 0)
