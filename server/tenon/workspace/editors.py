"""The editors that are attached right now. They come and go, also in the middle of a turn."""

import asyncio
from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from tenon.core.editor import Buffer, Capabilities, Editor, EditorView
from tenon.core.errors import ToolError

_NO_EDITOR = Editor()


class Editors(Editor):
    """Any number of editors as one, so that no other code holds on to an editor that may leave.

    A call about a file goes to the editor that holds its text. The view is that of the newest editor.
    """

    def __init__(self) -> None:
        self._attached: list[Editor] = []  # newest first
        self._replaced = asyncio.Event()

    def attach(self, editor: Editor) -> None:
        self._set([editor, *self._attached])

    def detach(self, editor: Editor) -> None:
        remaining = list(self._attached)
        remaining.remove(editor)
        self._set(remaining)

    def capabilities_for(self, path: Path) -> Capabilities:
        return self._holder(path).capabilities

    def buffer(self, path: Path) -> Buffer | None:
        return self._holder(path).buffer(path)

    def buffers(self) -> Sequence[Buffer]:
        by_path: dict[Path, Buffer] = {}
        for editor in self._attached:
            for buffer in editor.buffers():
                known = by_path.get(buffer.path)
                if known is None or (buffer.unsaved and not known.unsaved):
                    by_path[buffer.path] = buffer
        return list(by_path.values())

    def view(self) -> EditorView:
        return self._newest.view()

    def folders(self) -> Mapping[str, Path]:
        return self._newest.folders()

    def uri(self, path: Path) -> str:
        return self._holder(path).uri(path)

    async def load(self, path: Path) -> None:
        for editor in self._attached:
            await editor.load(path)

    async def load_after_change(self, path: Path, earlier: str) -> None:
        for editor in self._attached:
            await editor.load_after_change(path, earlier)

    async def sync(self) -> None:
        for editor in self._attached:
            await editor.sync()

    async def wait_until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            replaced = asyncio.create_task(self._replaced.wait())
            waits = [asyncio.create_task(editor.wait_until(condition)) for editor in self._attached]
            try:
                done, _ = await asyncio.wait([replaced, *waits], return_when=asyncio.FIRST_COMPLETED)
            finally:
                for wait in (replaced, *waits):
                    wait.cancel()
            if replaced not in done:
                done.pop().result()  # It raises what the editor raised.
                return

    async def reports_taken(self) -> None:
        for editor in self._attached:
            await editor.reports_taken()

    async def await_pause(self, path: Path) -> None:
        await self._holder(path).await_pause(path)

    async def apply(self, buffer: Buffer, text: str) -> bool:
        self._require_one_text(buffer.path)
        holder = self._holder(buffer.path)
        current = holder.buffer(buffer.path)
        # The buffer may be that of an editor which has left, and each editor counts its own versions.
        if current is None or (current.version == buffer.version and current.text != buffer.text):
            return False
        return await holder.apply(buffer, text)

    async def reload(self, paths: Sequence[Path]) -> None:
        for editor in self._attached:
            await editor.reload(paths)

    async def move(self, source: Path, target: Path) -> None:
        for editor in self._attached:
            await editor.move(source, target)

    def _set(self, editors: list[Editor]) -> None:
        # The list is replaced and never changed, since a loop over it may be waiting for an editor.
        self._attached = editors
        self.name = self._newest.name
        self.capabilities = self._newest.capabilities
        self.language_servers = self._newest.language_servers
        self.keys = ChainMap(*(editor.keys for editor in editors))  # type: ignore[arg-type]
        self._replaced.set()
        self._replaced = asyncio.Event()

    @property
    def _newest(self) -> Editor:
        return self._attached[0] if self._attached else _NO_EDITOR

    def _holder(self, path: Path) -> Editor:
        """Return the editor with unsaved text of this file, or else one that has it open."""
        if len(self._attached) < 2:
            return self._newest
        holders = self._open_in(path)
        unsaved = [editor for editor, buffer in holders if buffer.unsaved]
        if unsaved:
            return unsaved[0]
        return holders[0][0] if holders else self._newest

    def _require_one_text(self, path: Path) -> None:
        unsaved = [(editor, buffer) for editor, buffer in self._open_in(path) if buffer.unsaved]
        if len({buffer.text for _, buffer in unsaved}) > 1:
            names = " and ".join(editor.name or "an editor" for editor, _ in unsaved)
            raise ToolError(
                f"{path.name} was not changed: {names} hold different unsaved text of it. "
                "Ask the user to save one, and to reload the other."
            )

    def _open_in(self, path: Path) -> list[tuple[Editor, Buffer]]:
        found = [(editor, editor.buffer(path)) for editor in self._attached]
        return [(editor, buffer) for editor, buffer in found if buffer]
