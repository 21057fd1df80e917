"""What a plugin passes on from the editor's own language servers."""

import asyncio
import math
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, Literal

from lsprotocol import types

from tenon.core.errors import ToolError
from tenon.core.findings import FINDING_SOURCE
from tenon.core.language_servers import Diagnostic, LanguageServers, Report, SourceLocation
from tenon.lsp.buffers.buffers import Buffers
from tenon.lsp.buffers.document import BufferDocument
from tenon.lsp.client import ClientRequestError, LspClient
from tenon.lsp.plugin.report_timing import ReportTiming
from tenon.text.display import one_line

_LOADING_WAIT = 3.0  # seconds, which a plugin may take beyond the time that it is given
_FIRST_WAIT = 2.0
_MUTE_WAIT = 0.5  # for a plugin that did not answer the last time
_POLL_INTERVAL = 0.02
_ANSWER_WAIT = 30.0
_SEVERITIES = {1: "error", 2: "warning", 3: "note", 4: "hint"}
_OWN_SOURCES = ("Tenon", FINDING_SOURCE)


class EditorLanguageServers(LanguageServers):
    available = True

    def __init__(self, client: LspClient, buffers: Buffers) -> None:
        self._client = client
        self._buffers = buffers
        self._diagnostics: dict[Path, list[types.Diagnostic]] = {}
        self.timing = ReportTiming()
        # Asked about a changed buffer, a plugin that never answers with `checked` repeats its old report.
        self._repeats_reports = False
        self._has_answered = False
        self._is_mute = False

    def report_diagnostics(self, params: dict[str, Any]) -> None:
        """Take the parameters of `tenon/diagnostics`."""
        path = self._buffers.path_of(params["uri"])
        if path is None:
            return
        self._is_mute = False
        document = self._buffers.documents.get(params["uri"])
        version = params.get("version")
        if document and version not in (None, document.version):
            return
        found = map(_parse_diagnostic, params["diagnostics"])
        self._diagnostics[path] = [
            diagnostic for diagnostic in found if diagnostic.source not in _OWN_SOURCES
        ]
        self.timing.note_report(path, is_for_present_text=version is not None)
        self._buffers.tell_watchers()

    def diagnostics_in(self, document: BufferDocument, span: types.Range) -> list[types.Diagnostic]:
        return [
            diagnostic
            for diagnostic in self._diagnostics.get(document.path, ())
            if diagnostic.range.start.line <= span.end.line and span.start.line <= diagnostic.range.end.line
        ]

    def diagnostics(self) -> dict[Path, list[Diagnostic]]:
        return {
            path: [_from_lsp(path, diagnostic) for diagnostic in found]
            for path, found in self._diagnostics.items()
        }

    async def diagnose(self, paths: Collection[Path], seconds: float) -> dict[Path, Report]:
        deadline = time.monotonic() + seconds
        change = self.timing.last_change
        answers = await asyncio.gather(*(self._request_check(path, seconds) for path in paths))
        reports = {path: report for path, report in zip(paths, answers, strict=True) if report}
        awaited = [path for path in paths if path not in reports]
        doubtful_until = time.monotonic() if self._repeats_reports else -math.inf
        while True:
            current = self.timing.current(awaited, change, doubtful_until)
            if len(current) == len(awaited) or time.monotonic() >= deadline or not self._client.is_connected:
                break
            await asyncio.sleep(_POLL_INTERVAL)
        for path in awaited:
            reports[path] = self._standing_report(path) if path in current else Report("checking")
        return reports

    async def _request_check(self, path: Path, seconds: float) -> Report | None:
        """Send `tenon/diagnose`. Return None if only the reports' timing can tell how the file stands."""
        is_open = self._buffers.document(path) is not None
        self.timing.note_request(path)
        if self._repeats_reports and is_open and path in self._diagnostics and self.timing.is_outdated(path):
            return None
        # Until a plugin has answered once, it gets little time, since it may never answer.
        wait = seconds if self._has_answered else min(seconds, _FIRST_WAIT)
        limit = wait + _LOADING_WAIT if self._has_answered else _LOADING_WAIT
        if self._is_mute:
            limit = _MUTE_WAIT
        params = {"uri": self._buffers.uri(path), "waitMs": round(wait * 1000)}
        try:
            answer = await self._client.request("tenon/diagnose", params, limit)
        except ClientRequestError as error:
            if isinstance(error.__cause__, TimeoutError):
                self._is_mute = True
                return Report("failed", cause=f"{self._buffers.name} did not answer about diagnostics.")
            answer = None
        self._has_answered = True
        self._is_mute = False
        match answer:
            case {"error": str(cause)}:
                return Report("failed", cause=one_line(cause, 500))
            case {"pending": True} if wait < seconds:
                return await self._request_check(path, seconds - wait)
            case {"pending": True}:
                return Report("checking")
            case {"checked": True} if not self.timing.is_outdated(path):
                self.timing.confirm(path)
                return self._standing_report(path)
            case {"served": True}:
                self._repeats_reports = "checked" not in answer
                return None
        # A linter may report on a file that no language server has.
        return None if self._diagnostics.get(path) else Report("unserved")

    def _standing_report(self, path: Path) -> Report:
        return Report("checked", tuple(_from_lsp(path, diagnostic) for diagnostic in self._diagnostics[path]))

    async def navigate(
        self, kind: Literal["definition", "references"], location: SourceLocation
    ) -> list[SourceLocation] | None:
        answer = await self._ask("tenon/navigate", location, kind=kind)
        if answer is None:
            return None
        found = [(self._buffers.path_of(entry["uri"]), int(entry["line"])) for entry in answer["locations"]]
        return [SourceLocation(path, line + 1) for path, line in found if path]

    async def rename(self, location: SourceLocation, name: str) -> dict[Path, Callable[[str], str]] | None:
        answer = await self._ask("tenon/rename", location, newName=name)
        if answer is None:
            return None
        patches = {}
        for uri, edits in dict(answer["changes"]).items():
            path = self._buffers.path_of(uri)
            if path is None:
                raise ToolError(f"Nothing was renamed: it would change {one_line(uri)}, which is no file.")
            patches[path] = _patch(uri, path, edits, answer.get("encoding", "utf-16"))
        return patches

    async def _ask(self, method: str, location: SourceLocation, **more: str) -> Any:
        position = {"line": location.line - 1, "character": location.column}
        try:
            return await self._client.request(
                method, {"uri": self._buffers.uri(location.path), "position": position, **more}, _ANSWER_WAIT
            )
        except ClientRequestError as error:
            raise ToolError(
                f"The language server could not do it ({one_line(str(error))}).", advice="Use search_files."
            ) from None


def _range(value: dict[str, Any]) -> types.Range:
    start, end = (
        types.Position(line=value[key]["line"], character=value[key]["character"]) for key in ("start", "end")
    )
    return types.Range(start=start, end=end)


def _from_lsp(path: Path, diagnostic: types.Diagnostic) -> Diagnostic:
    line = diagnostic.range.start.line + 1
    severity = _SEVERITIES[diagnostic.severity or 1]
    return Diagnostic(path, line, severity, diagnostic.message, diagnostic.source or "")


def _parse_diagnostic(value: dict[str, Any]) -> types.Diagnostic:
    severity = types.DiagnosticSeverity(value.get("severity") or 1)
    code = value.get("code") if isinstance(value.get("code"), int | str) else None
    return types.Diagnostic(
        range=_range(value["range"]),
        message=str(value["message"]),
        severity=severity,
        source=value.get("source"),
        code=code,
    )


def _patch(uri: str, path: Path, edits: list[dict[str, Any]], encoding: str) -> Callable[[str], str]:
    def patched(text: str) -> str:
        document = BufferDocument(
            types.TextDocumentItem(uri=uri, language_id="", version=0, text=text), path, encoding
        )
        spans = sorted(
            ((_range(edit["range"]), edit["newText"]) for edit in edits), key=lambda pair: pair[0].start
        )
        for span, new in reversed(spans):
            document.change(types.TextDocumentContentChangePartial(range=span, text=new))
        return document.text

    return patched
