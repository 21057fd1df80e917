"""The client's files as buffers. A client reports no changes, so each file is asked for when needed."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path
from weakref import WeakValueDictionary

from acp import Client, RequestError

from tenon.agent import editor_disk
from tenon.core.editor import Buffer, Capabilities, Editor
from tenon.core.errors import ToolError
from tenon.text.encoding import Codec, decode, is_binary
from tenon.text.line_ends import normalized, same_lines

_POLL_INTERVAL = 0.5  # seconds
PATIENCE = 5.0  # seconds that another window's task waits to read a file from this editor

# The session whose prompt began the running work. The variable follows a turn into all that it starts.
prompting_session: ContextVar[str] = ContextVar("prompting_session", default="")


class ClientFiles(Editor):
    """The files of one connection, for all of its sessions and for the tasks of other windows.

    A session's own edits go through the editor, which lists them in that thread. Another window's task
    uses the editor only for unsaved text.
    """

    capabilities = Capabilities(saves_edits=True, checks_encoding=True, tells_when_asked=True)

    def __init__(self, client: Client, name: str, *, writes: bool) -> None:
        self.name = name
        self.session_folders: dict[str, Sequence[Path]] = {}  # of each open session
        self._client = client
        self._writes = writes
        self._buffers: dict[Path, Buffer] = {}
        # Hashes of the texts that each file has held since the client last showed the same as the disk.
        self._clean_digests: dict[Path, set[int]] = {}
        # A write between the reading of the disk and that of the buffer would pass for typing.
        self._locks = WeakValueDictionary[Path, asyncio.Lock]()
        self._overdue_loads: set[asyncio.Task[None]] = set()

    def buffer(self, path: Path) -> Buffer | None:
        buffer = self._buffers.get(path)
        return buffer if buffer and (buffer.unsaved or self._own_session()) else None

    def buffers(self) -> Sequence[Buffer]:
        return [buffer for buffer in map(self.buffer, self._buffers) if buffer]

    async def load(self, path: Path) -> None:
        folders = [folder for folders in self.session_folders.values() for folder in folders]
        if any(editor_disk.is_stored_for(folder, path) for folder in folders):
            return  # A worktree lies outside the client's project, so its files stay on the disk.
        if self._own_session():
            await self._load(path)
        elif self._session_for(path) is None:
            self._buffers.pop(path, None)
        elif not self._overdue_loads:  # A frozen editor is waited for once, and not for every file.
            loading = asyncio.create_task(self._load(path))
            await asyncio.wait([loading], timeout=PATIENCE)
            if not loading.done():
                self._overdue_loads.add(loading)
                loading.add_done_callback(self._overdue_loads.discard)

    async def load_after_change(self, path: Path, earlier: str) -> None:
        self._clean_digests.setdefault(path, set()).add(_digest(earlier))
        await self.load(path)

    async def sync(self) -> None:
        for buffer in self.buffers():
            if buffer.unsaved:
                await self.load(buffer.path)

    async def apply(self, buffer: Buffer, text: str) -> bool:
        if not self._writes:
            raise ToolError(
                "The file has unsaved changes, and the editor takes no edits.",
                advice="Ask the user to save it.",
            )
        try:
            is_written = await self._write(buffer, text)
        except ConnectionError:
            return False  # The editor has gone, so the next attempt goes to the disk.
        await self.load(buffer.path)
        return is_written

    async def wait_until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            await asyncio.sleep(_POLL_INTERVAL)
            await self.sync()

    def _own_session(self) -> str | None:
        session_id = prompting_session.get()
        return session_id if session_id in self.session_folders else None

    def _session_for(self, path: Path) -> str | None:
        """Return the session to name in a request about this file. The protocol has none without one."""
        covering = (
            session_id
            for session_id, folders in self.session_folders.items()
            if any(map(path.is_relative_to, folders))
        )
        return self._own_session() or next(covering, None)

    async def _load(self, path: Path) -> None:
        async with self._locks.setdefault(path, asyncio.Lock()):
            try:
                data = await asyncio.to_thread(editor_disk.read_file, path)
                text = None if data and is_binary(data) else await self._read(path)
            except ConnectionError:
                return  # What the editor held must stay known, so that its loss can be told.
            except (OSError, ToolError):
                data = None
                text = None
            saved, codec = await asyncio.to_thread(decode, data or b"")
            # What the client would write of another encoding is unknown, so the disk takes that edit.
            is_writable = self._writes and data is not None and codec == Codec()
            self._keep(path, text, saved, is_writable=is_writable)

    def _keep(self, path: Path, text: str | None, saved: str, *, is_writable: bool) -> None:
        """Note the client's text of a file, given the text that is on the disk."""
        before = self._buffers.pop(path, Buffer(path, "", 0, unsaved=False))
        if text is None:
            return  # The client does not have the file.
        if any(mark in text and mark not in saved for mark in "\0\ufffd"):
            return  # The client misreads the file's encoding.
        now = before if text == before.text else replace(before, text=text, version=before.version + 1)
        if same_lines(text, saved):
            self._clean_digests[path] = {_digest(text)}
            if is_writable:
                self._buffers[path] = replace(now, unsaved=False, saved_at=time.time())
        elif _digest(text) not in self._clean_digests.get(path, ()):
            # A text that was clean earlier would only mean that the client has yet to reload the file.
            self._clean_digests.pop(path, None)
            self._buffers[path] = replace(now, unsaved=True)

    async def _read(self, path: Path) -> str | None:
        session_id = self._session_for(path)
        if session_id is None:
            return None
        try:
            return (await self._client.read_text_file(session_id=session_id, path=str(path))).content
        except (RequestError, ValueError):
            return None

    async def _write(self, buffer: Buffer, text: str) -> bool:
        """Return False, with nothing written, if the client no longer holds the buffer's text."""
        async with self._locks.setdefault(buffer.path, asyncio.Lock()):
            current = await self._read(buffer.path)
            session_id = self._session_for(buffer.path)
            if session_id is None or current != buffer.text:
                return False
            try:
                await self._client.write_text_file(session_id=session_id, path=str(buffer.path), content=text)
            except RequestError as error:
                raise ToolError(f"The editor refused the edit: {error} {error.data or ''}".strip()) from None
        return True


def _digest(text: str) -> int:
    """Clients report line ends, a final newline and a BOM in their own ways."""
    return hash(normalized(text))
