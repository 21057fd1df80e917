"""Suggestions over LSP: ghost text, or an item in the completion menu of an editor that has none."""

import asyncio
import re
from dataclasses import dataclass

from lsprotocol import types

from tenon.lsp.buffers.buffers import Buffers
from tenon.lsp.buffers.document import BufferDocument
from tenon.lsp.client import LspClient
from tenon.lsp.suggest.folder_state import FolderStates
from tenon.suggest.cache import CursorSnapshot
from tenon.text.display import one_line

MENU_WAIT = 0.1  # seconds for which a menu waits for the model

_WORD_END = re.compile(r"\w*\Z")


@dataclass(frozen=True)
class _Fetch:
    spot: CursorSnapshot
    job: asyncio.Task[None]
    for_menu: bool

    def serves(self, spot: CursorSnapshot) -> bool:
        """A menu is asked for again as the word grows, so its request outlives the typing of that word."""
        typed = spot.typed_since(self.spot)
        return typed == "" or (self.for_menu and typed is not None and bool(_WORD_END.match(typed)))


class Suggestions:
    def __init__(self, client: LspClient, editor: Buffers, homes: FolderStates) -> None:
        self._client = client
        self._editor = editor
        self._homes = homes
        self._fetch: _Fetch | None = None
        homes.on_change.append(self._cancel)

    async def inline(self, params: types.InlineCompletionParams) -> types.InlineCompletionList:
        by_key = params.context.trigger_kind == types.InlineCompletionTriggerKind.Invoked
        text = await self._suggestion(params.text_document.uri, params.position, by_key=by_key)
        if not text:
            return types.InlineCompletionList(items=[])
        if self._client.quirks.cr_is_text:
            text = text.replace("\r\n", "\n")
        span = types.Range(start=params.position, end=params.position)
        return types.InlineCompletionList(items=[types.InlineCompletionItem(insert_text=text, range=span)])

    async def items(self, params: types.CompletionParams) -> types.CompletionList:
        document = self._editor.documents.get(params.text_document.uri)
        if not document or self._client.can("text_document.inline_completion"):
            return types.CompletionList(is_incomplete=False, items=[])
        # Editors send "invoked" for a menu that opens by itself too, so none counts as asked for by key.
        text = await self._suggestion(document.uri, params.position, for_menu=True)
        if text is None:
            return types.CompletionList(is_incomplete=False, items=[])
        items = [_menu_item(document, params.position, text)] if text else []
        return types.CompletionList(is_incomplete=True, items=items)

    def changed(self, document: BufferDocument) -> None:
        fetch = self._fetch
        if fetch and fetch.spot.buffer == document.uri and not fetch.job.done():
            text = document.text
            cursor = max(len(text) - len(fetch.spot.after), 0)
            if not fetch.serves(CursorSnapshot(document.uri, text[:cursor], text[cursor:])):
                self._cancel()

    async def _suggestion(
        self, uri: str, position: types.Position, *, by_key: bool = False, for_menu: bool = False
    ) -> str | None:
        """None where suggestions are off; empty where there is none just now."""
        document = self._editor.documents.get(uri)
        if not document:
            return None
        version, home = document.version, await self._homes.of(document, asked=by_key)
        if not home:
            return None
        if document.version != version:
            return ""
        text, cursor = document.text, document.offset(position)
        spot, suggester = CursorSnapshot(uri, text[:cursor], text[cursor:]), home.suggester
        known = suggester.memory.recall(spot)
        if known or (not by_key and (known is not None or suggester.backoff.waiting)):
            return known or ""

        fetch = self._fetch
        if not fetch or fetch.job.done() or not fetch.serves(spot):
            self._cancel()
            work = suggester.fetch(
                spot, lambda: home.scene(document, spot.before, spot.after), debounced=not by_key
            )
            fetch = self._fetch = _Fetch(spot, self._client.spawn(work), for_menu)
        await self._wait_for(fetch)
        unchanged = self._editor.documents.get(uri) is document and document.text == text
        return (suggester.memory.recall(spot) or "") if unchanged else ""

    async def _wait_for(self, fetch: _Fetch) -> None:
        hurried = fetch.for_menu and not self._client.quirks.menu_takes_late_items
        try:
            await asyncio.wait([fetch.job], timeout=MENU_WAIT if hurried else None)
        except asyncio.CancelledError:
            if not fetch.for_menu and self._fetch is fetch:
                self._cancel()
            raise

    def _cancel(self) -> None:
        if self._fetch:
            self._fetch.job.cancel()
        self._fetch = None


def _menu_item(document: BufferDocument, position: types.Position, suggestion: str) -> types.CompletionItem:
    """It starts with the word being typed, which is what the editor filters the menu by."""
    cursor = document.offset(position)
    typed = _WORD_END.search(document.text, max(cursor - 200, 0), cursor)
    start = typed.start() if typed else cursor
    text = document.text[start:cursor] + suggestion
    first, *more = text.strip().splitlines() or [""]
    return types.CompletionItem(
        label=one_line(first, 60) + (" …" if more else ""),
        kind=types.CompletionItemKind.Text,
        detail="Tenon",
        documentation=text if more else None,
        filter_text=first,
        insert_text_mode=types.InsertTextMode.AsIs,
        text_edit=types.TextEdit(
            range=types.Range(start=document.position(start), end=position), new_text=text
        ),
    )
