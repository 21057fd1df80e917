"""The client's files as buffers. It tells of no change, so each is asked for when it is needed."""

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
from tenon.text.line_ends import same_lines, with_line_end

_POLL = 0.5  # seconds


class ClientFiles(Editor):
    capabilities = Capabilities(saves_edits=True, checks_encoding=True, tells_when_asked=True)

    def __init__(self, client: Client, *, writes: bool) -> None:
        self.session_id = ""
        self._client = client
        self._writes = writes
        self._buffers: dict[Path, Buffer] = {}
        # Hashes of the texts that each file has held since the client last showed the same as the disk.
        self._clean: dict[Path, set[int]] = {}

    def buffer(self, path: Path) -> Buffer | None:
        return self._buffers.get(path)

    def buffers(self) -> Sequence[Buffer]:
        return list(self._buffers.values())

    async def load(self, path: Path) -> None:
        try:
            data = await asyncio.to_thread(editor_disk.read_file, path)
            text = None if data and is_binary(data) else await self._read(path)
        except (OSError, ToolError):
            data = text = None
        saved, codec = await asyncio.to_thread(decode, data or b"")
        before = self._buffers.pop(path, Buffer(path, "", 0, unsaved=False))
        if text is None or any(mark in text and mark not in saved for mark in "\0\ufffd"):
            return  # It does not have the file, or misreads its encoding.
        now = replace(before, text=text, version=before.version + (text != before.text))
        if same_lines(text, saved):
            self._clean[path] = {_digest(text)}
            # What the client would write of another encoding is unknown, so the disk takes that edit.
            if self._writes and data is not None and codec == Codec():
                self._buffers[path] = replace(now, unsaved=False, saved_at=time.time())
        elif _digest(text) not in self._clean.get(path, ()):  # Otherwise it has yet to reload a newer file.
            self._clean.pop(path, None)
            self._buffers[path] = replace(now, unsaved=True)

    async def load_after_change(self, path: Path, earlier: str) -> None:
        self._clean.setdefault(path, set()).add(_digest(earlier))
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
            await asyncio.sleep(_POLL)
            await self.sync()

    async def _read(self, path: Path) -> str | None:
        try:
            return (await self._client.read_text_file(session_id=self.session_id, path=str(path))).content
        except (RequestError, ValueError):
            return None


def _digest(text: str) -> int:
    """Clients report line ends, a final newline and a BOM in their own ways."""
    return hash(with_line_end(text.removeprefix("\ufeff")).removesuffix("\n"))
