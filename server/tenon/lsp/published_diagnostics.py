"""Joins Tenon's kinds of diagnostics, since each notification replaces all that a file had from Tenon."""

from collections.abc import Mapping

from lsprotocol import types

from tenon.lsp.client import LspClient


class PublishedDiagnostics:
    def __init__(self, client: LspClient) -> None:
        self._client = client
        self._by_source: dict[str, Mapping[str, list[types.Diagnostic]]] = {}

    def replace(self, source: str, by_uri: Mapping[str, list[types.Diagnostic]]) -> None:
        """Show these in place of the source's earlier diagnostics."""
        uris = {*self._by_source.get(source, ()), *by_uri}
        self._by_source[source] = by_uri
        for uri in uris:
            diagnostics = [mark for marks in self._by_source.values() for mark in marks.get(uri, ())]
            params = types.PublishDiagnosticsParams(uri=uri, diagnostics=diagnostics)
            self._client.notify(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, params)


def whole_lines(line: int, line_count: int) -> types.Range:
    start = types.Position(line=line, character=0)
    # A character past a line's end means its end.
    end = types.Position(line=line + max(line_count - 1, 0), character=10_000)
    return types.Range(start=start, end=end)
