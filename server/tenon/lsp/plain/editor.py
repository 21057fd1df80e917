"""An editor that speaks standard LSP only. It may misreport an edit, so only `didChange` is believed."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from lsprotocol import types

from tenon.agent.editor_disk import stamp_of, text_on_disk
from tenon.core.editor import Buffer
from tenon.core.errors import ToolError
from tenon.lsp.buffers.buffers import Buffers
from tenon.lsp.buffers.document import BufferDocument
from tenon.lsp.client import ClientRequestError, LspClient
from tenon.text.line_ends import same_lines
from tenon.text.merge import holds_change

ANSWER_WAIT = 30.0  # seconds
CONFIRMATION_WAIT = 10.0
_REFUSAL_WAIT = 2.0  # for the typing that made an edit stale


@dataclass
class _FileRecord:
    """Texts that a document's file has held. A buffer with one of them has nothing unsaved."""

    stamp: tuple[int, ...] = ()
    on_disk: str | None = None  # when it was last read
    when_clean: str | None = None  # when the buffer was last the same


class PlainEditor(Buffers):
    def __init__(self, client: LspClient) -> None:
        super().__init__(client)
        self.on_open_or_close: Callable[[BufferDocument], None] = lambda document: None
        self._comparing: set[asyncio.Task[None]] = set()
        self._compared: dict[str, int] = {}  # the version of each URI that was last compared with the disk
        self._on_record: dict[str, _FileRecord] = {}  # by URI
        self._told_to_reload: dict[str, int] = {}  # the version of each URI that its user was warned about

    def opened(self, item: types.TextDocumentItem) -> BufferDocument | None:
        document = super().opened(item)
        if document:
            document.unsaved = True
            self._on_record[item.uri] = _FileRecord()
            self._start_comparing(document)
            self.on_open_or_close(document)
        return document

    def changed(self, params: types.DidChangeTextDocumentParams) -> None:
        super().changed(params)
        document = self.documents.get(params.text_document.uri)
        # It may be a reload, and the file may change again before anyone asks.
        if document and stamp_of(document.path) != self._on_record[document.uri].stamp:
            self._start_comparing(document)

    def saved(self, uri: str) -> None:
        super().saved(uri)
        document = self.documents.get(uri)
        if document:
            self._on_record[uri] = _FileRecord(when_clean=document.text)

    def closed(self, uri: str) -> None:
        document = self.documents.get(uri)
        super().closed(uri)
        for by_uri in (self._on_record, self._compared, self._told_to_reload):
            by_uri.pop(uri, None)
        if document:
            self.on_open_or_close(document)

    async def sync(self) -> None:
        # A change may have been the editor reloading the file, or the user undoing back to it.
        for document in self.documents.values():
            if document.unsaved and self._compared.get(document.uri) != document.version:
                self._start_comparing(document)
        if self._comparing:
            await asyncio.wait(self._comparing)

    async def apply(self, buffer: Buffer, text: str) -> bool:
        document = self.document(buffer.path)
        if document is None:
            return False
        if not self._client.can("workspace.apply_edit"):
            raise ToolError(
                f"{self.name} takes no edits from a server.",
                advice="Ask the user to save and close the file.",
            )
        if document.uri.startswith("file:") and document.unnamed:
            raise ToolError(
                f"{self.name} takes no edit for an unnamed buffer.", advice="Ask the user to name it."
            )
        edits = await asyncio.to_thread(document.edits_to, buffer.text, text)

        def moved_on() -> bool:
            return self.document(buffer.path) is not document or document.version != buffer.version

        if moved_on():
            return False
        arrived = asyncio.Event()

        def note_arrival() -> None:
            if same_lines(document.text, text) and document.text != buffer.text:
                arrived.set()

        self._watchers.add(note_arrival)
        try:
            with self.writing(document.path):
                claimed = await self._send(document, edits)
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(CONFIRMATION_WAIT if claimed else _REFUSAL_WAIT):
                        await self.wait_until(moved_on)
        finally:
            self._watchers.discard(note_arrival)
        if arrived.is_set():
            return True
        if not moved_on():
            outcome = "did not confirm the edit, which may yet arrive" if claimed else "refused the edit"
            raise ToolError(f"{self.name} {outcome}.", advice="Read the file again before you retry.")
        # The editor may have reported the edit and later typing as one change.
        return claimed and await asyncio.to_thread(holds_change, buffer.text, text, document.text)

    async def reload(self, paths: Sequence[Path]) -> None:
        documents = filter(None, map(self.document, paths))
        stale = [
            document for document in documents if self._told_to_reload.get(document.uri) != document.version
        ]
        if stale:
            self._told_to_reload |= {document.uri: document.version for document in stale}
            names = ", ".join(document.path.name for document in stale)
            self._client.show(f"{names} changed on disk. Reload before you edit.", types.MessageType.Warning)

    async def move(self, source: Path, target: Path) -> None:
        if self.document(source):
            self._client.show(
                f"{source.name} has moved to {target}. Open it there.", types.MessageType.Warning
            )

    async def _send(self, document: BufferDocument, edits: list[types.TextEdit]) -> bool:
        """Return whether the editor claims to have applied the edits. Silence counts as a claim."""
        params = types.ApplyWorkspaceEditParams(edit=self.workspace_edit(document, edits), label="Tenon")
        try:
            answer = await self._client.request(types.WORKSPACE_APPLY_EDIT, params, ANSWER_WAIT)
        except ClientRequestError as error:
            return isinstance(error.__cause__, TimeoutError)
        return bool(answer and answer.applied)

    def _start_comparing(self, document: BufferDocument) -> None:
        self._compared[document.uri] = document.version
        record = self._on_record[document.uri]
        record.stamp = stamp_of(document.path)
        job = self._client.spawn(self._compare(document, document.text, document.version, record))
        self._comparing.add(job)
        job.add_done_callback(self._comparing.discard)

    async def _compare(self, document: BufferDocument, text: str, version: int, record: _FileRecord) -> None:
        def is_clean() -> bool:
            earlier = record.on_disk
            record.on_disk = text_on_disk(document.path)
            clean_texts = (record.on_disk, earlier, record.when_clean)
            return any(clean is not None and same_lines(text, clean) for clean in clean_texts)

        if await asyncio.to_thread(is_clean):
            record.when_clean = text
            if document.version == version:
                document.mark_saved()
                self.tell_watchers()
