"""An editor with a Tenon plugin, which says what is unsaved, and compares and applies in one step."""

import asyncio
import base64
import contextlib
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lsprotocol import types

from tenon.agent import editor_disk
from tenon.core.editor import Buffer, Capabilities
from tenon.core.errors import ToolError
from tenon.lsp.buffers.buffers import Buffers
from tenon.lsp.buffers.document import BufferDocument
from tenon.lsp.client import ClientRequestError, LspClient
from tenon.lsp.plugin.language_servers import EditorLanguageServers
from tenon.text.display import one_line
from tenon.text.merge import holds_change

_SYNC_WAIT = 2.0  # seconds; an editor stuck in a prompt must not stop the task
_SAVE_WAIT = 5.0  # A save in a remote window takes several round trips.
_MOVE_WAIT = 60.0  # VS Code waits for a pause in the typing, and lets other extensions act first


class PluginEditor(Buffers):
    capabilities = Capabilities(buffers=True, saves_edits=True, checks_encoding=True, follows_moves=True)
    language_servers: EditorLanguageServers

    def __init__(self, client: LspClient) -> None:
        super().__init__(client)
        self.language_servers = EditorLanguageServers(client, self)

    def opened(self, item: types.TextDocumentItem) -> BufferDocument | None:
        document = super().opened(item)
        if document:
            self.language_servers.timing.note_open(document.path)
        return document

    def changed(self, params: types.DidChangeTextDocumentParams) -> None:
        super().changed(params)
        document = self.documents.get(params.text_document.uri)
        if document:
            self.language_servers.timing.note_change(document.path)

    def diagnostics_in(self, document: BufferDocument, span: types.Range) -> list[types.Diagnostic]:
        return self.language_servers.diagnostics_in(document, span)

    def report_state(self, state: dict[str, Any]) -> None:
        super().report_state(state)
        reported = state.get("unsaved")
        if isinstance(reported, list):
            unsaved = {uri for uri in reported if isinstance(uri, str)}
            for document in self.documents.values():
                if document.uri in unsaved:
                    document.unsaved = True
                else:
                    document.mark_saved()
            self.tell_watchers()

    def saved(self, uri: str) -> None:
        """Keys may have come during the save, so only the next state shows that nothing is unsaved."""
        document = self.documents.get(uri)
        unsaved = bool(document and document.unsaved)
        super().saved(uri)
        if document:
            document.unsaved = unsaved

    async def sync(self) -> None:
        with contextlib.suppress(ClientRequestError):
            await self._client.request("tenon/sync", {}, _SYNC_WAIT)

    async def apply(self, buffer: Buffer, text: str) -> bool:
        document = self.document(buffer.path)
        with self.writing(buffer.path):
            return document is not None and await self._apply(document, buffer, text, save=True)

    async def apply_unsaved(self, document: BufferDocument, buffer: Buffer, text: str) -> bool:
        with self.writing(buffer.path):
            return await self._apply(document, buffer, text, save=False)

    async def _apply(self, document: BufferDocument, buffer: Buffer, text: str, *, save: bool) -> bool:
        params = {
            "uri": document.uri,
            "version": buffer.version,
            "sha256": await asyncio.to_thread(_digest, buffer.text),
            "edits": await asyncio.to_thread(document.edits_to, buffer.text, text),
            "save": save,
        }
        try:
            # No time-out: an edit that arrived after one would be missing from the log.
            answer = await self._client.request("tenon/applyEdit", params, None)
        except ClientRequestError as error:
            raise ToolError(f"{self.name} could not apply the edit: {error}") from None
        match answer:
            case {"write": {"old": str(old), "new": str(new)}}:
                return await self._write(buffer, text, base64.b64decode(old), base64.b64decode(new))
        await self.sync()
        return isinstance(answer, dict) and answer.get("applied") is True

    async def _write(self, buffer: Buffer, text: str, old: bytes, new: bytes) -> bool:
        """The plugin has encoded the edit of a clean buffer. Only the server can lock the file for it."""
        if not await _replace(buffer.path, old, new):
            return False
        await self.reload([buffer.path])
        await self.sync()
        now = self.buffer(buffer.path)
        if not (now and now.unsaved) or await asyncio.to_thread(holds_change, buffer.text, text, now.text):
            return True
        # The user began to type before the reload, so the buffer must take the edit instead.
        return not await _replace(buffer.path, new, old)

    async def reload(self, paths: Sequence[Path]) -> None:
        timing = self.language_servers.timing
        for path in paths:
            if self.document(path):
                timing.note_change_elsewhere()  # The buffer reports its own change, unless the file has gone.
            else:
                timing.note_change(path)
        uris = [document.uri for document in map(self.document, paths) if document]
        if uris:
            with contextlib.suppress(ClientRequestError), self.writing(*paths):
                await self._client.request("tenon/reload", {"uris": uris}, _SYNC_WAIT)

    async def prepare_move(self, source: Path) -> None:
        document = self.document(source)
        if document:
            with contextlib.suppress(ClientRequestError):
                await self._client.request("tenon/willMove", {"uri": document.uri}, _SAVE_WAIT)

    async def move(self, source: Path, target: Path) -> None:
        self.language_servers.timing.note_change_elsewhere()
        # A tab that has not been loaded yet has no document.
        if not (self.document(source) or source in self.view().tabs):
            return
        params = {"uri": self.uri(source), "newUri": target.as_uri()}
        answer = None
        with contextlib.suppress(ClientRequestError):
            answer = await self._client.request("tenon/move", params, _MOVE_WAIT)
        await self.sync()
        reason = answer.get("refused") if isinstance(answer, dict) else None
        if reason:
            raise ToolError(
                f"{source.name} was not moved: {one_line(str(reason), 500)}",
                advice="Ask the user to save and close it.",
            )


async def _replace(path: Path, old: bytes, new: bytes) -> bool:
    try:
        return await asyncio.to_thread(editor_disk.replace_file, path, old, new)
    except OSError as error:
        raise ToolError(f"Cannot write {path.name}: {error.strerror}.") from None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
