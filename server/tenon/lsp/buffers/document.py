"""The server's copy of one open buffer. pygls' own copy splits lines where editors do not."""

import re
import time
from pathlib import Path
from urllib.parse import urlsplit

from lsprotocol import types

from tenon.agent.editor_disk import TASK_FOLDER, spelling_key, time_of
from tenon.core.editor import Buffer
from tenon.text.diffs import shared_ends, text_hunks
from tenon.text.lines import CODE_UNITS, Lines
from tenon.text.recent_edits import Jump, RecentEdit

_WORD_START = re.compile(r"\w+")


def is_task_document(path: Path) -> bool:
    return path.parts[-3:-1] == tuple(TASK_FOLDER.split("/")) and path.suffix == ".md"


def is_unnamed(uri: str) -> bool:
    """Tell whether the buffer has no file. Neovim gives each such buffer the bare URI `file://`."""
    return uri.startswith("untitled:") or uri in ("file://", "file:///")


def notebook_of(uri: str) -> str | None:
    """Return the URI of the notebook that a cell belongs to, or None if this URI names no cell."""
    if not uri.startswith("vscode-notebook-cell:"):
        return None
    # In a remote window, the authority is the host that this server runs on.
    path = urlsplit(uri).path
    return f"file://{path}" if path.startswith("/") else f"untitled:{path}"


class BufferDocument:
    def __init__(
        self, item: types.TextDocumentItem, path: Path, encoding: str, *, cr_is_text: bool = False
    ) -> None:
        """With `cr_is_text`, as in Neovim, a lone CR ends a line only in a file with no newlines."""
        self.uri = item.uri
        self.path = path
        self.spelling_key = spelling_key(path)
        self.language: str = getattr(item.language_id, "value", item.language_id)
        self.version = item.version
        self.is_task = is_task_document(path)  # Tenon's own, and no part of the project
        self.is_cell = notebook_of(item.uri) is not None  # Its path is then the notebook's.
        self.unnamed = is_unnamed(item.uri)
        self.unsaved = self.unnamed
        self.saved_at = 0.0
        self.file_time = time_of(path)
        self.compared_time = 0  # of its file, when a change was last checked for being a reload
        self.touched = time.monotonic()
        self._encoding = encoding
        self._codec, self._unit_size = CODE_UNITS[encoding]
        has_only_crs = "\r" in item.text and "\n" not in item.text
        self._cr_is_text = cr_is_text and not has_only_crs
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
            self.unsaved = False
            self.saved_at = time.time()

    def change(self, change: types.TextDocumentContentChangeEvent) -> RecentEdit:
        """Apply a change of `didChange`, and return the lines that it touched."""
        self.unsaved = True
        self.touched = time.monotonic()
        if isinstance(change, types.TextDocumentContentChangeWholeDocument):
            return self._replace_all(change.text)
        start, end = sorted((self._locate(change.range.start), self._locate(change.range.end)))
        first, start_index = start
        last, end_index = end
        old = self._lines[first : last + 1]
        new = self.line(first)[:start_index] + change.text + self.line(last)[end_index:]
        self._lines.replace(first, last + 1, new)
        self._text = None
        return RecentEdit(self.uri, first, tuple(old), tuple(self._lines.split(new)))

    def _replace_all(self, text: str) -> RecentEdit:
        head, tail = _unchanged_ends(self.text, text)
        first = self.position(head).line
        last = self.position(len(self.text) - tail).line
        old_lines = self._lines
        self._lines = Lines(text, cr_is_text=self._cr_is_text)
        self._text = text
        old_end = min(last + 1, len(old_lines))
        new_end = max(old_end + len(self._lines) - len(old_lines), first)
        old = old_lines[first : last + 1]
        return RecentEdit(self.uri, first, tuple(old), tuple(self._lines[first:new_end]))

    def offset(self, position: types.Position) -> int:
        line, column = self._locate(position)
        return self._lines.offset(line) + column

    def position(self, offset: int) -> types.Position:
        line, start = self._lines.start_near(offset)
        return self._position(line, self.text[start:offset])

    def edits_to(self, old: str, new: str) -> list[types.TextEdit]:
        """Return the smallest edits, so that the cursor, marks and folds stay put. This is thread-safe."""
        lines = Lines(old, cr_is_text=self._cr_is_text)
        edits = []
        for hunk in text_hunks(old, new, cr_is_text=self._cr_is_text):
            removed = lines[hunk.start : hunk.end]
            if len(removed) == len(hunk.lines):
                pairs = list(zip(removed, hunk.lines, strict=True))
            else:
                pairs = [("".join(removed), "".join(hunk.lines))]
            for line, (before, after) in enumerate(pairs, hunk.start):
                head, tail = _unchanged_ends(before, after)
                edits.append(self._edit_between(line, before, after, head, tail))
        return edits

    def text_edit(self, edit: RecentEdit) -> types.TextEdit:
        """Return an edit of only what differs, in whole words, which is how a person reads it."""
        old = "".join(edit.old)
        new = "".join(edit.new)
        if isinstance(edit, Jump):
            return self._edit_between(edit.line, old, new, edit.column, len(old) - edit.column)
        head, tail = _unchanged_ends(old, new)
        if any(_WORD_START.match(text[head : len(text) - tail]) for text in (old, new)):
            head -= len(_leading_word(old[:head][::-1]))
        if any(_WORD_START.match(text[head : len(text) - tail][-1:]) for text in (old, new)):
            tail -= len(_leading_word(old[len(old) - tail :]))
        return self._edit_between(edit.line, old, new, head, tail)

    def _edit_between(self, line: int, old: str, new: str, head: int, tail: int) -> types.TextEdit:
        """Make the edit that turns `old`, which starts on `line`, into `new`. It spares their shared ends."""
        start = self._position(line, old[:head])
        end = self._position(line, old[: len(old) - tail])
        return types.TextEdit(range=types.Range(start=start, end=end), new_text=new[head : len(new) - tail])

    def lines(self) -> list[str]:
        return self._lines[:]

    def line(self, number: int) -> str:
        return self._lines.line(number)

    def _locate(self, position: types.Position) -> tuple[int, int]:
        return self._lines.locate(position.line, position.character, self._encoding)

    def _position(self, line: int, prefix: str) -> types.Position:
        """Return the position after `prefix`, which begins at the start of `line`."""
        # The dot gives a prefix that ends with a line end a last line too.
        *whole_lines, last_line = self._lines.split(prefix + ".")
        character = len(last_line[:-1].encode(self._codec, "surrogatepass")) // self._unit_size
        return types.Position(line=line + len(whole_lines), character=character)


def _leading_word(text: str) -> str:
    found = _WORD_START.match(text)
    return found[0] if found else ""


def _unchanged_ends(old: str, new: str) -> tuple[int, int]:
    """Count the characters that both texts share at the start and at the end, never half of a CRLF."""

    def splits_crlf(text: str, index: int) -> bool:
        return index > 0 and text[index - 1 : index + 1] == "\r\n"

    head, tail = shared_ends(old, new)
    if splits_crlf(old, head) or splits_crlf(new, head):
        head -= 1
    if splits_crlf(old, len(old) - tail) or splits_crlf(new, len(new) - tail):
        tail -= 1
    return head, max(tail, 0)
