"""Gives `tenon.suggest` what it needs of an LSP editor."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path

from lsprotocol import types
from pygls.uris import to_fs_path

from tenon.agent.agent import Agent
from tenon.lsp.buffers.buffers import Buffers
from tenon.lsp.buffers.document import BufferDocument, notebook_of
from tenon.lsp.client import LspClient
from tenon.text.recent_edits import RecentEdit


class LspSuggestionHost:
    def __init__(
        self, client: LspClient, editor: Buffers, agent_for: Callable[[str], Awaitable[Agent]]
    ) -> None:
        self.spawn = client.spawn
        self._client = client
        self._editor = editor
        self._agent_for = agent_for

    def buffers(self) -> Mapping[str, BufferDocument]:
        return self._editor.documents

    def recent_edits(self) -> Sequence[RecentEdit]:
        return self._editor.recent.edits

    def cells_above(self, uri: str) -> Sequence[BufferDocument]:
        return self._editor.cells_above(uri)

    def opened_as(self, uri: str) -> Path | None:
        uri = notebook_of(uri) or uri
        name = to_fs_path(uri) if uri.startswith("file:") else None
        return Path(name) if name else None

    def diagnostics(self, uri: str, lines: range) -> list[tuple[str, str]]:
        document = self._editor.documents.get(uri)
        if not document:
            return []
        span = types.Range(types.Position(lines[0], 0), types.Position(lines[-1], 0))
        return [
            (document.line(diagnostic.range.start.line), diagnostic.message)
            for diagnostic in self._editor.diagnostics_in(document, span)
        ]

    async def agent_for(self, uri: str) -> Agent:
        return await self._agent_for(uri)

    def show(self, message: str) -> None:
        self._client.show(message)

    def warn(self, message: str) -> None:
        self._client.show(message, types.MessageType.Warning)
