"""Suggestions over LSP: ghost text, or an item in the completion menu of an editor that has none."""

import re

from lsprotocol import types

from tenon.lsp.buffers.buffers import Buffers
from tenon.lsp.buffers.document import BufferDocument
from tenon.lsp.client import LspClient
from tenon.suggest.suggester import SelectedItem, Suggester
from tenon.text.display import one_line

_MENU_TIMEOUT = 0.1  # seconds for which a menu waits for the model
_LAST_WORD = re.compile(r"\w*\Z")


class Suggestions:
    def __init__(self, client: LspClient, editor: Buffers, suggester: Suggester) -> None:
        self._client = client
        self._editor = editor
        self._suggester = suggester

    async def inline(self, params: types.InlineCompletionParams) -> types.InlineCompletionList:
        document = self._editor.documents.get(params.text_document.uri)
        if not document:
            return types.InlineCompletionList(items=[])
        span = types.Range(start=params.position, end=params.position)
        cursor: int | SelectedItem = document.offset(params.position)
        item_text = ""
        # With its completion list open, an editor shows only ghost text that extends the highlighted item.
        selected = params.context.selected_completion_info
        if selected:
            span = selected.range
            item_text = selected.text
            cursor = SelectedItem(document.offset(span.start), document.offset(span.end), item_text)
        explicit = params.context.trigger_kind == types.InlineCompletionTriggerKind.Invoked
        text = await self._suggester.complete(document, cursor, "explicit" if explicit else "typing")
        if not text:
            return types.InlineCompletionList(items=[])
        if self._client.quirks.cr_is_text:
            text = text.replace("\r\n", "\n")
        item = types.InlineCompletionItem(insert_text=item_text + text, range=span)
        return types.InlineCompletionList(items=[item])

    async def items(self, params: types.CompletionParams) -> types.CompletionList:
        document = self._editor.documents.get(params.text_document.uri)
        if not document or self._client.can("text_document.inline_completion"):
            return types.CompletionList(is_incomplete=False, items=[])
        timeout = None if self._client.quirks.menu_takes_late_items else _MENU_TIMEOUT
        # Editors send "invoked" for a menu that opens by itself too, so none counts as explicit.
        text = await self._suggester.complete(document, document.offset(params.position), "menu", timeout)
        if text is None:
            return types.CompletionList(is_incomplete=False, items=[])
        items = [_menu_item(document, params.position, text)] if text else []
        return types.CompletionList(is_incomplete=True, items=items)


def _menu_item(document: BufferDocument, position: types.Position, suggestion: str) -> types.CompletionItem:
    """Return an item that starts with the word being typed, since the editor filters the menu by that."""
    cursor = document.offset(position)
    typed = _LAST_WORD.search(document.text, max(cursor - 200, 0), cursor)
    start = typed.start() if typed else cursor
    text = document.text[start:cursor] + suggestion
    first_line, *more_lines = text.strip().splitlines() or [""]
    return types.CompletionItem(
        label=one_line(first_line, 60) + (" …" if more_lines else ""),
        kind=types.CompletionItemKind.Text,
        detail="Tenon",
        documentation=text if more_lines else None,
        filter_text=first_line,
        insert_text_mode=types.InsertTextMode.AsIs,
        text_edit=types.TextEdit(
            range=types.Range(start=document.position(start), end=position), new_text=text
        ),
    )
