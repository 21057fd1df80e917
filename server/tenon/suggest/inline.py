"""Inline suggestions: from the cache where possible, or else from the one request that is under way."""

import asyncio
import re
from dataclasses import dataclass
from typing import Literal

from tenon.suggest.cache import CursorSnapshot
from tenon.suggest.folder_state import FolderState, FolderStates
from tenon.suggest.host import OpenBuffer, SuggestionHost

# The editor asks by itself while the user types, or for its completion menu. Or the user asks with a key.
Trigger = Literal["typing", "menu", "explicit"]

_DEBOUNCE = 0.075  # seconds
_WORD_CHARACTERS = re.compile(r"\w*")


@dataclass(frozen=True)
class SelectedItem:
    """The highlighted item of an open completion list, which would replace the text between two offsets."""

    start: int
    end: int
    text: str


@dataclass(frozen=True)
class _Request:
    snapshot: CursorSnapshot
    job: asyncio.Task[None]
    for_menu: bool

    def serves(self, snapshot: CursorSnapshot) -> bool:
        typed = snapshot.typed_since(self.snapshot)
        if typed is None:
            return False
        # A menu is asked for again as the word grows, so its request outlives the typing of that word.
        return typed == "" or (self.for_menu and bool(_WORD_CHARACTERS.fullmatch(typed)))


class InlineSuggestions:
    def __init__(self, host: SuggestionHost, folders: FolderStates) -> None:
        self._host = host
        self._folders = folders
        self._request: _Request | None = None

    async def complete(
        self, buffer: OpenBuffer, cursor: int | SelectedItem, trigger: Trigger, timeout: float | None
    ) -> str | None:
        explicit = trigger == "explicit"
        version = buffer.version
        folder = await self._folders.for_buffer(buffer, explicit=explicit)
        if not folder:
            return None
        if buffer.version != version:
            return ""
        text = buffer.text
        if isinstance(cursor, SelectedItem):
            snapshot = CursorSnapshot(buffer.uri, text[: cursor.start] + cursor.text, text[cursor.end :])
        else:
            snapshot = CursorSnapshot(buffer.uri, text[:cursor], text[cursor:])
        cached = folder.source.cache.get(snapshot)
        if cached:
            return cached
        if not explicit and (cached is not None or folder.source.backoff.is_waiting):
            return ""

        request = self._request
        if not request or request.job.done() or not request.serves(snapshot):
            self.cancel()
            job = self._host.spawn(_fetch(folder, buffer, snapshot, debounce=not explicit))
            request = _Request(snapshot, job, for_menu=trigger == "menu")
            self._request = request
        await self._wait_for(request, timeout)
        if self._host.buffers().get(buffer.uri) is not buffer or buffer.text != text:
            return ""
        return folder.source.cache.get(snapshot) or ""

    def cancel_if_outdated(self, buffer: OpenBuffer) -> None:
        request = self._request
        if request and request.snapshot.buffer == buffer.uri and not request.job.done():
            text = buffer.text
            cursor = max(len(text) - len(request.snapshot.after), 0)
            if not request.serves(CursorSnapshot(buffer.uri, text[:cursor], text[cursor:])):
                self.cancel()

    def cancel(self) -> None:
        if self._request:
            self._request.job.cancel()
        self._request = None

    async def _wait_for(self, request: _Request, timeout: float | None) -> None:
        try:
            await asyncio.wait([request.job], timeout=timeout)
        except asyncio.CancelledError:
            if not request.for_menu and self._request is request:
                self.cancel()
            raise


async def _fetch(
    folder: FolderState, buffer: OpenBuffer, snapshot: CursorSnapshot, *, debounce: bool
) -> None:
    if debounce:
        await asyncio.sleep(_DEBOUNCE)
    cells = [cell for cell in folder.host.cells_above(buffer.uri) if cell.language == buffer.language]
    above = "".join(f"{cell.text}\n\n" for cell in cells)
    context, _ = await folder.context_around(buffer, above + snapshot.before, "", snapshot.after)
    await folder.source.fetch(snapshot, context)
