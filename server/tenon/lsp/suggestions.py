"""Suggestions over LSP: ghost text, or an item in the completion menu of an editor that has none."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from lsprotocol import types
from pygls.uris import to_fs_path

from tenon.agent.agent import Agent
from tenon.core.errors import TenonError
from tenon.lsp.buffers.buffers import Buffers
from tenon.lsp.buffers.document import Document
from tenon.lsp.client import Client
from tenon.suggest.edits import RecentEdits
from tenon.suggest.folder import Folder
from tenon.suggest.memory import Spot
from tenon.suggest.prompt import Scene
from tenon.suggest.related import MOST_TABS
from tenon.suggest.suggester import Suggester
from tenon.text.display import one_line

MENU_WAIT = 0.1  # seconds for which a menu waits for the model

_WORD_END = re.compile(r"\w*\Z")


@dataclass(frozen=True)
class _Home:
    """A folder under its present settings."""

    agent: Agent
    folder: Folder
    suggester: Suggester
    secrets: dict[str, bool]  # by URI

    def is_secret(self, document: Document) -> bool:
        if document.uri not in self.secrets:
            paths = [document.path]
            if document.uri.startswith("file:") and (name := to_fs_path(document.uri)):
                paths += [Path(name), Path(name).parent.resolve() / Path(name).name]  # it may be a link
            self.secrets[document.uri] = any(map(self.folder.bounds.is_secret, paths))
        return self.secrets[document.uri]


@dataclass(frozen=True)
class _Fetch:
    spot: Spot
    job: asyncio.Task[None]
    for_menu: bool

    def serves(self, spot: Spot) -> bool:
        """A menu is asked for again as the word grows, so its request outlives the typing of that word."""
        typed = spot.typed_since(self.spot)
        return typed == "" or (self.for_menu and typed is not None and bool(_WORD_END.match(typed)))


class Suggestions:
    def __init__(self, client: Client, editor: Buffers, agent_for: Callable[[str], Awaitable[Agent]]) -> None:
        self._client = client
        self._editor = editor
        self._agent_for = agent_for
        self._homes: dict[Path, _Home] = {}
        self._edits = RecentEdits()
        self._fetch: _Fetch | None = None
        self._told = ""  # of settings that cannot be used
        self.note_open_documents()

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

    def note_open_documents(self) -> None:
        """Keeps the text that a buffer's first edit is compared with."""
        documents = self._editor.documents
        self._edits.keep_only(documents.keys())
        for uri in documents.keys() - self._edits.texts.keys():
            self._edits.note(uri, documents[uri].text)

    def changed(self, document: Document) -> None:
        if document.is_task:
            return
        text = document.text
        self._edits.note(document.uri, text)
        if (fetch := self._fetch) and fetch.spot.buffer == document.uri:
            cursor = max(len(text) - len(fetch.spot.after), 0)
            if not fetch.serves(Spot(document.uri, text[:cursor], text[cursor:])):
                self._cancel()

    def reconnect(self) -> None:
        """The next suggestion looks for its key afresh."""
        self._cancel()
        while self._homes:
            self._client.spawn(self._homes.popitem()[1].suggester.close())

    async def close(self) -> None:
        self._cancel()
        await asyncio.gather(*(home.suggester.close() for home in self._homes.values()))

    async def _suggestion(
        self, uri: str, position: types.Position, *, by_key: bool = False, for_menu: bool = False
    ) -> str | None:
        """None where suggestions are off; empty where there is none just now."""
        document = self._editor.documents.get(uri)
        if not document or document.is_task:
            return None
        text, cursor = document.text, document.offset(position)
        home = self._home(await self._agent_for(uri))
        if not home or not (by_key or home.folder.enabled) or home.is_secret(document):
            return None
        spot, suggester = Spot(uri, text[:cursor], text[cursor:]), home.suggester
        if document.text != text:
            return ""
        known = suggester.memory.recall(spot)
        if known or (not by_key and (known is not None or suggester.backoff.waiting)):
            return known or ""

        fetch = self._fetch
        if not fetch or fetch.job.done() or not fetch.serves(spot):
            self._cancel()
            work = suggester.fetch(spot, lambda: self._scene(home, document, spot), debounced=not by_key)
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

    def _home(self, agent: Agent) -> _Home | None:
        root = agent.workspace.root
        old = self._homes.get(root)
        if old and old.folder.is_current(agent.other_folders, agent.editor_settings):
            return old
        try:
            folder = Folder(root, agent.other_folders, agent.editor_settings, lambda: agent.settings()[0])
        except TenonError as error:
            if str(error) != self._told:
                self._told = str(error)
                self._report(self._told)
            return None
        self._told = ""
        if old and (old.folder.choice, old.folder.keys_stamp) == (folder.choice, folder.keys_stamp):
            suggester = old.suggester
        else:
            suggester = Suggester(folder, agent.models, self._report)
        if old:
            self._cancel()
            if suggester is not old.suggester:
                self._client.spawn(old.suggester.close())
        home = self._homes[root] = _Home(agent, folder, suggester, {})
        return home

    def _scene(self, home: _Home, document: Document, spot: Spot) -> Scene:
        shown = {
            uri: other
            for uri, other in self._editor.documents.items()
            if other is document
            or (not other.is_task and home.folder.bounds.contains(other.path) and not home.is_secret(other))
        }
        others = sorted((one for one in shown.values() if one is not document), key=lambda one: -one.touched)
        label = home.folder.label
        return Scene(
            label(document.path),
            document.language,
            spot.before,
            spot.after,
            tabs={label(other.path): other.text for other in others[:MOST_TABS]},
            edits=[
                (label(shown[edit.buffer].path), edit.old, edit.new)
                for edit in self._edits.edits
                if edit.buffer in shown
            ],
            task=home.agent.running_prompt(),
        )

    def _report(self, problem: str) -> None:
        self._client.show(f"No suggestions for now. {problem}", types.MessageType.Warning)


def _menu_item(document: Document, position: types.Position, suggestion: str) -> types.CompletionItem:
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
