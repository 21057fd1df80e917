"""What a plugin passes on from the editor's own language servers."""

import asyncio
import contextlib
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, Literal

from lsprotocol import types

from tenon.core.errors import ToolError
from tenon.core.language_servers import Diagnostic, LanguageServers, SourceLocation
from tenon.lsp.buffers.buffers import Buffers
from tenon.lsp.buffers.document import BufferDocument
from tenon.lsp.client import ClientRequestError, LspClient
from tenon.text.display import one_line

_FIRST_REPORT_WAIT = 1.0  # seconds
_REPORT_WAIT = 1.5
_QUIET = 0.2  # after which no more reports are expected
_ANSWER_WAIT = 30.0
_SEVERITIES = {1: "error", 2: "warning", 3: "note", 4: "hint"}


class EditorLanguageServers(LanguageServers):
    available = True

    def __init__(self, client: LspClient, buffers: Buffers) -> None:
        self._client = client
        self._buffers = buffers
        self._diagnostics: dict[Path, list[types.Diagnostic]] = {}
        self._unreported: set[Path] = set()  # changed since their last report
        self._loaded: set[Path] = set()

    def note_change(self, path: Path) -> None:
        self._unreported.add(path)

    def report_diagnostics(self, params: dict[str, Any]) -> None:
        """Take the parameters of `tenon/diagnostics`."""
        path = self._buffers.path_of(params["uri"])
        if path:
            self._diagnostics[path] = [_parse_diagnostic(reported) for reported in params["diagnostics"]]
            self._unreported.discard(path)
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

    async def check(self, path: Path) -> bool:
        try:
            answer = await self._client.request("tenon/diagnose", {"uri": self._buffers.uri(path)}, 3)
        except ClientRequestError:
            return False
        served = isinstance(answer, dict) and answer.get("served") is True
        if served and path not in self._loaded and path not in self._diagnostics:
            self._loaded.add(path)
            await self._briefly(lambda: path in self._diagnostics, _FIRST_REPORT_WAIT)
        return served

    async def await_diagnostics(self, paths: Collection[Path]) -> None:
        if paths:
            await self._briefly(
                lambda: self._unreported.isdisjoint(paths) and self._diagnostics.keys() >= {*paths},
                _REPORT_WAIT,
            )
            await asyncio.sleep(_QUIET)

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

    async def _briefly(self, condition: Callable[[], bool], seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._buffers.wait_until(condition)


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
