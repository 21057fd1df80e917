"""The client's files as buffers. A client reports no changes, so each file is asked for when needed."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from acp import Client, RequestError

from tenon.agent import editor_disk
from tenon.core.editor import Buffer, Capabilities, Editor
from tenon.core.errors import ToolError
from tenon.text.encoding import Codec, decode, is_binary
from tenon.text.line_ends import normalized, same_lines

_POLL_INTERVAL = 0.5  # seconds


class ClientFiles(Editor):
    capabilities = Capabilities(saves_edits=True, checks_encoding=True, tells_when_asked=True)

    def __init__(self, client: Client, *, writes: bool) -> None:
        self.session_id = ""
        self._client = client
        self._writes = writes
        self._buffers: dict[Path, Buffer] = {}
        # Hashes of the texts that each file has held since the client last showed the same as the disk.
        self._clean_digests: dict[Path, set[int]] = {}

    def buffer(self, path: Path) -> Buffer | None:
        return self._buffers.get(path)

    def buffers(self) -> Sequence[Buffer]:
        return list(self._buffers.values())

    async def load(self, path: Path) -> None:
        try:
            data = await asyncio.to_thread(editor_disk.read_file, path)
            text = None if data and is_binary(data) else await self._read(path)
        except (OSError, ToolError):
            data = None
            text = None
        saved, codec = await asyncio.to_thread(decode, data or b"")
        before = self._buffers.pop(path, Buffer(path, "", 0, unsaved=False))
        if text is None:
            return  # The client does not have the file.
        if any(mark in text and mark not in saved for mark in "\0\ufffd"):
            return  # The client misreads the file's encoding.
        now = before if text == before.text else replace(before, text=text, version=before.version + 1)
        if same_lines(text, saved):
            self._clean_digests[path] = {_digest(text)}
            # What the client would write of another encoding is unknown, so the disk takes that edit.
            if self._writes and data is not None and codec == Codec():
                self._buffers[path] = replace(now, unsaved=False, saved_at=time.time())
        elif _digest(text) not in self._clean_digests.get(path, ()):
            # A text that was clean earlier would only mean that the client has yet to reload the file.
            self._clean_digests.pop(path, None)
            self._buffers[path] = replace(now, unsaved=True)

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
        if await self._read(buffer.path) != buffer.text:
            return False
        try:
            await self._client.write_text_file(
                session_id=self.session_id, path=str(buffer.path), content=text
            )
        except RequestError as error:
            raise ToolError(f"The editor refused the edit: {error} {error.data or ''}".strip()) from None
        await self.load(buffer.path)
        return True

    async def wait_until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            await asyncio.sleep(_POLL_INTERVAL)
            await self.sync()

    async def _read(self, path: Path) -> str | None:
        try:
            return (await self._client.read_text_file(session_id=self.session_id, path=str(path))).content
        except (RequestError, ValueError):
            return None


def _digest(text: str) -> int:
    """Clients report line ends, a final newline and a BOM in their own ways."""
    return hash(normalized(text))
