"""Shows waiting approvals and the hunks of a result as diagnostics, for an editor with no plugin."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

from lsprotocol import types

from tenon.core.approvals import Approval
from tenon.core.reviews import Review
from tenon.lsp.buffers.buffers import Buffers
from tenon.lsp.buffers.document import BufferDocument
from tenon.lsp.plain.dialogs import diff_lines
from tenon.lsp.plain.result_marks import mark_text
from tenon.lsp.published_diagnostics import PublishedDiagnostics, whole_lines
from tenon.lsp.quirks import Quirks
from tenon.text.display import printable, shorten

SOURCE = "Tenon"
_MOST_HUNKS = 100
_WIDEST_PADDING = 60  # columns
_NO_BREAK_SPACE = "\u00a0"


class ApprovalMarks:
    def __init__(
        self,
        published: PublishedDiagnostics,
        editor: Buffers,
        waiting: Callable[[], list[tuple[str, Approval]]],
        reviews: Callable[[], list[Review]],
        page_of: Callable[[str], Path | None],
        quirks: Quirks,
    ) -> None:
        self._quirks = quirks
        self._published = published
        self._editor = editor
        self._waiting = waiting
        self._page_of = page_of
        self._reviews = reviews
        self._cursor: tuple[str, int] | None = None  # a URI and a line

    def follow_cursor(self, uri: str, line: int) -> None:
        """Show what waits on this line too. Only a request for code actions tells where the cursor is."""
        if self._waiting():
            self._cursor = (uri, line)
            self.publish()

    def publish(self) -> None:
        """Put the marks where they now belong."""
        reviews = {review.id: review for review in self._reviews()}
        marks: dict[str, list[types.Diagnostic]] = defaultdict(list)
        if not self._waiting():
            self._cursor = None
        for task_id, approval in self._waiting():
            heading = f"{shorten(approval.title, 2000)} (approve or reject with a code action)"
            message = "\n".join([heading, *approval.warnings])
            on_hunks = list(self._on_hunks(reviews.get(approval.id), message))
            whole_message = "\n".join([message, *diff_lines(approval)])
            placed = on_hunks or list(self._in_view(task_id, whole_message))
            for uri, mark in [*placed, *self._at_cursor(placed, whole_message)]:
                marks[uri].append(mark)
        for review in reviews.values():
            if review.kind == "result":
                for uri, mark in self._on_result(review):
                    marks[uri].append(mark)
        if self._quirks.right_aligns_diagnostics:
            for mark in chain.from_iterable(marks.values()):
                mark.message = _padded(mark.message)
        self._published.replace(SOURCE, marks)

    def _on_hunks(self, review: Review | None, message: str) -> Iterator[tuple[str, types.Diagnostic]]:
        for file in review.files if review else ():
            document = self._editor.documents.get(file.uri)
            if document is None or file.kind == "delete":
                continue
            last_line = _last_line(document)
            for hunk in file.hunks[:_MOST_HUNKS]:
                lines = [*(f"-{line}" for line in hunk.removed), *(f"+{line}" for line in hunk.added)]
                diff = shorten("\n".join(lines), 2000)
                yield file.uri, _mark(min(hunk.line - 1, last_line), hunk.line_count, f"{message}\n{diff}")

    def _on_result(self, review: Review) -> Iterator[tuple[str, types.Diagnostic]]:
        """Mark closed files too, so that the editor's list of diagnostics leads from one to the next."""
        for file in review.files:
            document = self._editor.documents.get(file.uri)
            undecided = [hunk for hunk in file.hunks if hunk.verdict is None]
            for hunk in undecided[:_MOST_HUNKS]:
                line = min(hunk.line - 1, _last_line(document)) if document else hunk.line - 1
                mark = _mark(line, hunk.line_count, mark_text(hunk))
                mark.severity = types.DiagnosticSeverity.Information
                yield file.uri, mark

    def _at_cursor(
        self, placed: list[tuple[str, types.Diagnostic]], message: str
    ) -> Iterator[tuple[str, types.Diagnostic]]:
        """Mark the cursor's line, since an editor may show only the diagnostics under the cursor."""
        if self._cursor is None:
            return
        uri, line = self._cursor
        spans = [mark.range for marked_uri, mark in placed if marked_uri == uri]
        if not any(span.start.line <= line <= span.end.line for span in spans):
            yield uri, _mark(line, 1, message)

    def _in_view(self, task_id: str, message: str) -> Iterator[tuple[str, types.Diagnostic]]:
        """Mark the place where the user is looking, since a command has no lines of its own."""
        for path in (self._page_of(task_id), *self._editor.view().visible[:1]):
            document = self._editor.document(path) if path else None
            if document:
                line = _last_line(document) if document.is_task else 0
                yield document.uri, _mark(line, 1, message)


def _padded(message: str) -> str:
    """Pad the lines to one width, so that a diff keeps its indentation when drawn flush right."""
    lines = message.expandtabs(4).split("\n")
    width = min(max(map(len, lines)), _WIDEST_PADDING)
    # Ordinary spaces at the end would be trimmed.
    return "\n".join(line.ljust(width, _NO_BREAK_SPACE) for line in lines)


def _last_line(document: BufferDocument) -> int:
    return document.text.rstrip("\r\n").count("\n")


def _mark(line: int, line_count: int, message: str) -> types.Diagnostic:
    return types.Diagnostic(
        range=whole_lines(line, line_count),
        message=printable(message),
        severity=types.DiagnosticSeverity.Warning,
        source=SOURCE,
    )
