"""The editor's open buffers and view, kept current by standard LSP messages."""

import asyncio
import contextlib
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.uris import to_fs_path

from tenon.agent.editor_disk import note_file_operations, note_save, spelling_key, text_on_disk, time_of
from tenon.core.editor import Buffer, Capabilities, Editor, EditorView, UserEdit
from tenon.core.language_servers import SourceLocation
from tenon.core.user_message import Selection
from tenon.lsp.buffers.document import BufferDocument, is_task_document, is_unnamed, notebook_of
from tenon.lsp.client import LspClient, entry_of, path_of
from tenon.text.display import one_line
from tenon.text.line_ends import same_lines
from tenon.text.recent_edits import RecentEdits

_PAUSE = 0.4  # seconds without a key
_JUST_NOW = 0.5  # a plugin may report a buffer as clean just before it reports the save
_LONGEST_WAIT = 2.0  # for a pause; between the keys of steady typing an edit often gets through too
_MOST_COMPARED_LINES = 20_000  # Reading a longer file would hold up the event loop.


class Buffers(Editor):
    """What a plain editor and one with a plugin share."""

    capabilities = Capabilities(buffers=True)

    def __init__(self, client: LspClient) -> None:
        self.name = client.name
        self.process_id = client.process_id
        self.relay_id = client.relay_id
        self.documents: dict[str, BufferDocument] = {}  # by URI
        self.keys: dict[tuple[str, str], str] = {}
        self.recent = RecentEdits()
        self._client = client
        self._writing: list[Path] = []
        self._by_path: dict[Path, BufferDocument] = {}
        self._reported_view: EditorView | None = None
        self._selected: tuple[str, types.Range] | None = None
        self._has_focus = False
        self._cell_order: list[str] = []  # URIs, in the notebook that has the focus
        self._noting: set[asyncio.Task[None]] = set()
        self._watchers: set[Callable[[], None]] = set()

    def path_of(self, uri: str) -> Path | None:
        """Return a URI's path. An unnamed buffer gets a made-up one, so that the tools can name it."""
        if uri in self.documents:
            return self.documents[uri].path
        if not is_unnamed(uri):
            return path_of(uri)
        name = re.sub(r"[^\w.-]+", "-", uri.removeprefix("untitled:").removeprefix("file:")).strip("-.")
        folders = self._client.folders() or [self._client.working_folder]
        return folders[0] / (f"(unnamed {name})" if name else "(unnamed)")

    def folders(self) -> dict[str, Path]:
        names = self._client.folder_names()
        return names if len(names) > 1 else {}

    def opened(self, item: types.TextDocumentItem) -> BufferDocument | None:
        path = self.path_of(notebook_of(item.uri) or item.uri)
        if path is None:
            return None
        cr_is_text = self._client.quirks.cr_is_text
        document = BufferDocument(item, path, self._client.encoding, cr_is_text=cr_is_text)
        self.documents[item.uri] = document
        self._let_stand_for_file(document)
        self.tell_watchers()
        return document

    def changed(self, params: types.DidChangeTextDocumentParams) -> None:
        document = self.documents.get(params.text_document.uri)
        if document is None:
            return
        # A file can be open under two names. The one being typed in counts.
        self._let_stand_for_file(document)
        edits = []
        for number, change in enumerate(params.content_changes, 1):
            edits.append(document.change(change))
            if number == len(params.content_changes):
                document.version = params.text_document.version
            self.tell_watchers()
        is_by_user = not _is_reload(document) and document.path not in self._writing
        self.recent.note(edits, by_user=is_by_user)
        if is_by_user:
            self.used_at = time.time()

    def _let_stand_for_file(self, document: BufferDocument) -> None:
        """A cell is only a part of its file, so the tools never see it. They get the whole notebook."""
        if not document.is_cell:
            self._by_path[document.path] = document

    def cells_above(self, uri: str) -> list[BufferDocument]:
        """Return the cells that come before this one in its notebook, as the plugin last reported them."""
        if uri not in self._cell_order:
            return []
        earlier = self._cell_order[: self._cell_order.index(uri)]
        return [self.documents[cell] for cell in earlier if cell in self.documents]

    @contextlib.contextmanager
    def writing(self, *paths: Path) -> Iterator[None]:
        """Mark what changes in these buffers meanwhile as Tenon's, so that no next edit imitates it."""
        self._writing += paths
        try:
            yield
        finally:
            for path in paths:
                self._writing.remove(path)

    async def apply_unsaved(self, document: BufferDocument, buffer: Buffer, text: str) -> bool:
        """Do what `apply` does in this document, but leave the saving to the user, as after typing."""
        return await self.apply(buffer, text)

    def workspace_edit(self, document: BufferDocument, edits: list[types.TextEdit]) -> types.WorkspaceEdit:
        """Wrap the edits, and tie them to this version of the buffer if the editor can check that."""
        quirks = self._client.quirks
        if not (self._client.can("workspace.workspace_edit.document_changes") or quirks.checks_versions):
            return types.WorkspaceEdit(changes={document.uri: edits})
        version = max(document.version, quirks.lowest_checked_version)
        target = types.OptionalVersionedTextDocumentIdentifier(uri=document.uri, version=version)
        return types.WorkspaceEdit(
            document_changes=[types.TextDocumentEdit(text_document=target, edits=edits)]
        )

    def saved(self, uri: str) -> None:
        document = self.documents.get(uri)
        path = path_of(uri)
        if path:
            # Saving a command's own output again is no reason to take it for the user's.
            typed = document is None or document.unsaved or time.time() - document.saved_at < _JUST_NOW
            text = document.text if document else None
            job = self._client.spawn(self._note_save(path, text, typed, list(self._noting)))
            self._noting.add(job)
            job.add_done_callback(self._noting.discard)
        if document:
            document.file_time = time_of(document.path)
            document.mark_saved()
            self.tell_watchers()

    def files_changed(self, *, came: Sequence[str] = (), went: Sequence[str] = ()) -> None:
        """The user made, moved or deleted files or folders in the editor."""
        created = filter(None, map(entry_of, came))
        deleted = filter(None, map(entry_of, went))
        note_file_operations(created=created, deleted=deleted)

    async def reports_taken(self) -> None:
        if self._noting:
            await asyncio.wait(self._noting)

    async def _note_save(
        self, path: Path, text: str | None, typed: bool, earlier: list[asyncio.Task[None]]
    ) -> None:
        if earlier:
            await asyncio.wait(earlier)
        await note_save(path, text, late=typed)

    def closed(self, uri: str) -> None:
        document = self.documents.pop(uri, None)
        if document is None:
            return
        self.recent.forget(uri)
        if not document.is_cell:
            self._by_path.pop(document.path, None)
        for other in self.documents.values():
            if other.path == document.path:
                self._let_stand_for_file(other)
        if self.on_close and not (document.is_task or document.is_cell):
            self.on_close([document.buffer()])
        self.tell_watchers()

    def report_state(self, state: dict[str, Any]) -> None:
        """Take the parameters of `tenon/editorState`."""
        cursor = None
        match state.get("cursor"):
            case {"uri": str(uri), "line": int(line)}:
                path = self.path_of(uri)
                cursor = SourceLocation(path, line + 1) if path else None
        visible = self._paths(state.get("visibleFiles"))
        tabs = self._paths(state.get("openTabs"))
        view = EditorView(visible, tabs, cursor)
        selected = _parse_selection(state.get("selection"))
        # A plugin also reports when it is asked to, and Tenon's own edits move the cursor.
        has_moved = (view, selected) != (self._reported_view, self._selected) and not self._writing
        has_focus = state.get("focused") is True
        if has_moved or (has_focus and not self._has_focus):
            self.used_at = time.time()
        self._reported_view = view
        self._selected = selected
        self._has_focus = has_focus
        cells = state.get("cells")
        self._cell_order = [uri for uri in cells if isinstance(uri, str)] if isinstance(cells, list) else []

    def report_keys(self, params: Any) -> None:
        """Take the parameters of `tenon/keys`."""
        self.keys.clear()
        entries = params.get("keys") if isinstance(params, dict) else None
        if not isinstance(entries, list):
            return
        for entry in entries:
            match entry:
                case {"provider": str(provider), "url": str(url), "key": str(key)}:
                    self.keys[provider, url] = key

    def diagnostics_in(self, document: BufferDocument, span: types.Range) -> list[types.Diagnostic]:
        """Return other servers' diagnostics in the range. Only a plugin passes them on."""
        return []

    def document(self, path: Path) -> BufferDocument | None:
        """Find a file's document, also under another spelling that the file system takes for the same."""
        if path in self._by_path:
            return self._by_path[path]
        key = spelling_key(path)
        for document in self._by_path.values():
            if document.spelling_key == key and _is_same_file(document.path, path):
                return document
        return None

    def buffer(self, path: Path) -> Buffer | None:
        document = self.document(path)
        return document.buffer() if document else None

    def buffers(self) -> Sequence[Buffer]:
        return [document.buffer() for document in self._by_path.values() if not document.is_task]

    def view(self) -> EditorView:
        if self._reported_view:
            return self._reported_view
        tabs = [document for document in self._by_path.values() if not document.is_task]
        newest = sorted(tabs, key=lambda document: document.touched)[-1:]
        visible = tuple(document.path for document in newest)
        return EditorView(visible, tuple(document.path for document in tabs))

    def selection(self) -> Selection | None:
        if self._selected is None:
            return None
        uri, span = self._selected
        document = self.documents.get(uri)
        return self.selection_in(document, span) if document and not document.is_task else None

    def user_edits(self) -> Sequence[UserEdit]:
        edits = []
        for edit in self.recent.edits:
            document = self.documents.get(edit.buffer)
            if document and not (document.is_task or document.is_cell):
                edits.append(UserEdit(document.path, edit.line + 1, edit.old, edit.new))
        return edits

    def selection_in(self, document: BufferDocument, span: types.Range) -> Selection | None:
        start, end = sorted((span.start, span.end))
        text = document.text[document.offset(start) : document.offset(end)]
        last = end.line if end.character == 0 and end.line > start.line else end.line + 1
        return Selection(self.name_of(document.uri), start.line + 1, last, text) if text else None

    def name_of(self, uri: str) -> str:
        """Return the path with its links unresolved, since a link's own name may be that of a secret file."""
        uri = notebook_of(uri) or uri
        if path_of(uri):
            return str(to_fs_path(uri))
        # A document of another scheme, such as an older version from git, still ends in its file's name.
        return str(self.path_of(uri) or one_line(uri.partition("?")[0], 1000))

    def uri(self, path: Path) -> str:
        document = self.document(path)
        return document.uri if document else path.as_uri()

    async def await_pause(self, path: Path) -> None:
        await super().await_pause(path)
        deadline = time.monotonic() + _LONGEST_WAIT
        while document := self.document(path):
            wait = min(document.touched + _PAUSE, deadline) - time.monotonic()
            if wait <= 0:
                return
            await asyncio.sleep(wait)

    async def wait_until(self, condition: Callable[[], bool]) -> None:
        met = asyncio.Event()

        def check() -> None:
            if condition():
                met.set()

        self._watchers.add(check)
        try:
            check()
            await met.wait()
        finally:
            self._watchers.discard(check)

    def watch(self, watcher: Callable[[], None]) -> None:
        """Call the watcher whenever a buffer is opened, changes, is saved or is closed."""
        self._watchers.add(watcher)

    def tell_watchers(self) -> None:
        for watcher in list(self._watchers):
            watcher()

    def _paths(self, uris: Any) -> tuple[Path, ...]:
        if not isinstance(uris, list):
            return ()
        paths = [self.path_of(uri) for uri in uris if isinstance(uri, str)]
        return tuple(dict.fromkeys(path for path in paths if path and not is_task_document(path)))


def _is_reload(document: BufferDocument) -> bool:
    """Tell whether the last change only fetched what a command or another program wrote to the file."""
    file_time = time_of(document.path)
    if file_time in (document.file_time, document.compared_time):
        return False
    document.compared_time = file_time  # So the file is read once for each write, and not for each key.
    if document.line_count > _MOST_COMPARED_LINES:
        return False
    return same_lines(document.text, text_on_disk(document.path) or "")


def _parse_selection(reported: Any) -> tuple[str, types.Range] | None:
    try:
        start, end = (reported["range"][key] for key in ("start", "end"))
        span = types.Range(
            start=types.Position(line=start["line"], character=start["character"]),
            end=types.Position(line=end["line"], character=end["character"]),
        )
        return str(reported["uri"]), span
    except (KeyError, TypeError, ValueError):
        return None


def _is_same_file(first: Path, second: Path) -> bool:
    try:
        return os.path.samefile(first, second)
    except OSError:
        return False
