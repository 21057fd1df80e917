"""Shows a waiting approval as a diagnostic on the lines concerned, for an editor with no plugin."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from lsprotocol import types

from tenon.core.approvals import Approval
from tenon.core.events import ApprovalAsked, ApprovalSettled, Event
from tenon.lsp.buffers.buffers import Buffers
from tenon.lsp.client import LspClient
from tenon.text.display import printable, shorten

SOURCE = "Tenon"
_MOST_HUNKS = 100


class ApprovalMarks:
    def __init__(
        self,
        client: LspClient,
        editor: Buffers,
        waiting: Callable[[], list[tuple[str, Approval]]],
        page_of: Callable[[str], Path | None],
    ) -> None:
        self._client = client
        self._editor = editor
        self._waiting = waiting
        self._page_of = page_of
        self._marked: set[str] = set()

    def follow(self, task_id: str, event: Event) -> None:
        if not isinstance(event, ApprovalAsked | ApprovalSettled):
            return
        marks: dict[str, list[types.Diagnostic]] = defaultdict(list)
        for owner, approval in self._waiting():
            for uri, mark in self._marks(owner, approval):
                marks[uri].append(mark)
        for uri in self._marked | marks.keys():
            params = types.PublishDiagnosticsParams(uri=uri, diagnostics=marks.get(uri, []))
            self._client.notify(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, params)
        self._marked = set(marks)

    def _marks(self, task_id: str, approval: Approval) -> Iterator[tuple[str, types.Diagnostic]]:
        heading = f"{shorten(approval.title, 2000)} (approve or reject with a code action)"
        open_files = [file for file in approval.files if file.uri in self._editor.documents]
        for file in open_files:
            last = self._editor.documents[file.uri].text.rstrip("\r\n").count("\n")
            for hunk in file.hunks[:_MOST_HUNKS]:
                lines = [*(f"-{line}" for line in hunk.removed), *(f"+{line}" for line in hunk.added)]
                message = "\n".join([heading, *approval.warnings, shorten("\n".join(lines), 2000)])
                yield file.uri, _mark(min(hunk.line - 1, last), len(hunk.removed), message)
        if not open_files:
            # A command has no lines of its own, so it shows where the user is looking.
            for path in filter(None, (self._page_of(task_id), *self._editor.view().visible[:1])):
                if document := self._editor.document(path):
                    line = document.text.rstrip("\r\n").count("\n") if document.is_task else 0
                    yield document.uri, _mark(line, 1, "\n".join([heading, *approval.warnings]))


def _mark(line: int, lines: int, message: str) -> types.Diagnostic:
    # A character past a line's end means its end.
    start, end = (
        types.Position(line=line, character=0),
        types.Position(line=line + max(lines - 1, 0), character=10_000),
    )
    return types.Diagnostic(
        range=types.Range(start=start, end=end),
        message=printable(message),
        severity=types.DiagnosticSeverity.Warning,
        source=SOURCE,
    )
