"""The next edit over LSP: `tenon/nextEdit` for a plugin, and a code action for other editors."""

from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.uris import to_fs_path

from tenon.core.errors import UsageError
from tenon.lsp.buffers.buffers import Buffers
from tenon.lsp.buffers.document import BufferDocument
from tenon.lsp.client import LspClient
from tenon.suggest.suggester import Suggester
from tenon.text.display import one_line
from tenon.text.recent_edits import Jump, RecentEdit

_ACTION_TIMEOUT = 2.0  # seconds for which a list of code actions waits for the model


class NextEdits:
    def __init__(self, client: LspClient, editor: Buffers, suggester: Suggester) -> None:
        self._client = client
        self._editor = editor
        self._suggester = suggester

    async def answer(self, params: Any) -> dict[str, Any]:
        match params:
            case {"textDocument": {"uri": str(uri)}, "position": {"line": int(line)}} if line >= 0:
                edits = await self._predict(uri, line, explicit=params.get("automatic") is not True)
            case _:
                raise UsageError("`tenon/nextEdit` needs `textDocument` and `position`.")
        return {"edits": [self._to_wire(edit) for edit in edits]}

    async def actions(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        """Return the best edit as a code action. A list that the editor asks for by itself calls no model."""
        explicit = params.context.trigger_kind != types.CodeActionTriggerKind.Automatic
        uri = params.text_document.uri
        timeout = _ACTION_TIMEOUT if explicit else 0
        edits = await self._predict(uri, params.range.start.line, explicit=explicit, timeout=timeout)
        return [self._to_action(edit, uri) for edit in edits[:1] if not isinstance(edit, Jump)]

    def dismiss(self, params: Any) -> None:
        match params:
            case {"id": str(edit_id)}:
                self._suggester.dismiss(edit_id)

    async def _predict(
        self, uri: str, line: int, *, explicit: bool, timeout: float | None = None
    ) -> list[RecentEdit]:
        document = self._editor.documents.get(uri)
        if not document:
            return []
        return await self._suggester.next_edits(document, line, explicit=explicit, timeout=timeout)

    def _to_wire(self, edit: RecentEdit) -> dict[str, Any]:
        document = self._document_of(edit)
        is_open = edit.buffer in self._editor.documents
        text_edit = document.text_edit(edit)
        text = text_edit.new_text
        note = {"note": edit.note} if isinstance(edit, Jump) else {}
        return note | {
            "id": edit.id,
            "textDocument": {"uri": document.uri, "version": document.version if is_open else None},
            "range": text_edit.range,
            "text": text.replace("\r\n", "\n") if self._client.quirks.cr_is_text else text,
        }

    def _to_action(self, edit: RecentEdit, current_uri: str) -> types.CodeAction:
        document = self._document_of(edit)
        place = f"line {edit.line + 1}"
        if document.uri != current_uri:
            place += f" of {document.path.name}"
        text_edits = [document.text_edit(edit)]
        if edit.buffer in self._editor.documents:
            workspace_edit = self._editor.workspace_edit(document, text_edits)
        else:
            workspace_edit = types.WorkspaceEdit(changes={edit.buffer: text_edits})
        preview = one_line("".join(edit.new).strip(), 60) or "delete it"
        return types.CodeAction(
            title=f"Tenon: next edit, {place}: {preview}",
            kind=types.CodeActionKind.RefactorRewrite,
            edit=workspace_edit,
        )

    def _document_of(self, edit: RecentEdit) -> BufferDocument:
        """Return the edit's buffer. A closed file gets a stand-in, which serves only to count columns."""
        if edit.buffer in self._editor.documents:
            return self._editor.documents[edit.buffer]
        item = types.TextDocumentItem(edit.buffer, "", 0, "".join(edit.old))
        return BufferDocument(item, Path(to_fs_path(edit.buffer) or ""), self._client.encoding)
