"""The editors that are connected right now, as one. They come and go, also in the middle of a turn."""

import asyncio
import contextlib
import os
import sys
from collections import ChainMap
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from tenon.core.editor import Buffer, Capabilities, Editor, EditorView, UserEdit
from tenon.core.events import Notice
from tenon.core.user_message import Selection
from tenon.workspace.editors.language_servers import RoutedLanguageServers
from tenon.workspace.editors.registry import EditorRegistry
from tenon.workspace.editors.scope import EditorScope
from tenon.workspace.editors.sender import current_sender
from tenon.workspace.editors.writing import EditorLeftError, apply_everywhere, ask, require_one_text

_NO_EDITOR = Editor()


class Editors(Editor):
    """What one folder's tasks see of all editors, so that no other code holds on to one that may leave.

    A call about a file goes to whichever editor holds its text. All else comes from related editors alone.
    """

    def __init__(self, registry: EditorRegistry, root: Path, project_root: Path) -> None:
        self._scope = EditorScope(registry, root, project_root)
        # The editors' servers have the user's own files, which a rename would change.
        if not self._scope.is_worktree:
            self.language_servers = RoutedLanguageServers(self._scope)

    @property
    def name(self) -> str:  # type: ignore[override]
        return self._primary.name

    @property
    def capabilities(self) -> Capabilities:  # type: ignore[override]
        return self._primary.capabilities

    @property
    def keys(self) -> Mapping[tuple[str, str], str]:  # type: ignore[override]
        """The keys to hide from the model. A turn's own key comes from its client."""
        return ChainMap(*(dict(connected.editor.keys) for connected in self._scope.related()))

    def capabilities_for(self, path: Path) -> Capabilities:
        return self._holder(path).capabilities

    def buffer(self, path: Path) -> Buffer | None:
        holders = self._scope.holders(path)
        return holders[0].buffer if holders else None

    def buffers(self) -> Sequence[Buffer]:
        by_path: dict[Path, Buffer] = {}
        for connected in self._scope.all():
            for buffer in self._scope.buffers_of(connected):
                known = by_path.get(buffer.path)
                if known is None or (buffer.unsaved and not known.unsaved):
                    by_path[buffer.path] = buffer
        return list(by_path.values())

    def view(self) -> EditorView:
        view = self._primary.view()
        if not self._scope.is_worktree:
            return view
        in_worktree = self._scope.in_worktree
        return EditorView(
            tuple(dict.fromkeys(map(in_worktree, view.visible))),
            tuple(dict.fromkeys(map(in_worktree, view.tabs))),
            replace(view.cursor, path=in_worktree(view.cursor.path)) if view.cursor else None,
        )

    def selection(self) -> Selection | None:
        primary = self._scope.primary()
        selection = primary.editor.selection() if primary else None
        if primary is None or selection is None:
            return None
        # The user did not attach it, so text from a file that is no part of the work stays out.
        path = Path(selection.path).resolve()
        is_in_project = self._scope.contains(path) or any(map(path.is_relative_to, primary.roots))
        return selection if is_in_project else None

    def user_edits(self) -> Sequence[UserEdit]:
        return self._primary.user_edits()

    def folders(self) -> Mapping[str, Path]:
        sender = current_sender()
        # A turn may reach the other folders only of the editor that began it.
        if sender and sender.editor is not self._primary:
            return {}
        return self._primary.folders()

    def uri(self, path: Path) -> str:
        return self._holder(path).uri(path)

    def require_one_text(self, path: Path) -> None:
        require_one_text(self._scope.holders(path))

    def holder_id(self, path: Path) -> int:
        return self._holder(path).relay_id

    def has_closed(self, path: Path, holder_id: int) -> bool:
        if not holder_id:
            return False
        for connected in self._scope.all():
            # An editor has sent all its buffers to a new server by the time that it joins a project.
            if connected.editor.relay_id == holder_id and connected.roots:
                return self.buffer(path) is None
        # One that lives may be about to reconnect, or may be with another Tenon.
        return _has_ended(holder_id)

    def announce_use(self) -> None:
        sender = current_sender()
        if sender is None or sender.editor:
            return
        primary = self._scope.primary()
        everybody = self._scope.all()
        for connected in self._scope.in_use():
            is_used = connected is primary or self._scope.buffers_of(connected)
            if not is_used or connected.editor in sender.known_editors:
                continue
            sender.known_editors.add(connected.editor)
            has_namesake = sum(other.name == connected.name for other in everybody) > 1
            name = connected.describe() if has_namesake else connected.name
            sender.notify(Notice(f"Using the files that are open in {name}.", "info"))

    async def load(self, path: Path) -> None:
        for connected in self._scope.all():
            await connected.editor.load(path)

    async def load_after_change(self, path: Path, earlier: str) -> None:
        for connected in self._scope.all():
            await connected.editor.load_after_change(path, earlier)

    async def sync(self) -> None:
        await self.sync_files(())

    async def sync_files(self, paths: Collection[Path]) -> None:
        needed = {holder.connected for path in paths for holder in self._scope.holders(path)}
        syncs = []
        for connected in dict.fromkeys([*self._scope.in_use(), *needed]):
            if connected in needed or self._scope.is_own(connected):
                syncs.append(connected.sync_fully())
            else:
                syncs.append(connected.sync_briefly())
        await asyncio.gather(*syncs)

    async def wait_until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            replaced = asyncio.create_task(self._scope.registry.changed.wait())
            editors = [connected.editor for connected in self._scope.all()]
            waits = [asyncio.create_task(editor.wait_until(condition)) for editor in editors]
            try:
                done, _ = await asyncio.wait([replaced, *waits], return_when=asyncio.FIRST_COMPLETED)
            finally:
                for wait in (replaced, *waits):
                    wait.cancel()
            if replaced not in done:
                done.pop().result()  # It raises what the editor raised.
                return

    async def reports_taken(self) -> None:
        for connected in self._scope.all():
            await connected.editor.reports_taken()

    async def await_pause(self, path: Path) -> None:
        await self._holder(path).await_pause(path)

    async def apply(self, buffer: Buffer, text: str) -> bool:
        return await apply_everywhere(self._scope.holders(buffer.path), buffer, text)

    async def reload(self, paths: Sequence[Path]) -> None:
        await asyncio.gather(*(connected.editor.reload(paths) for connected in self._scope.all()))

    async def prepare_move(self, source: Path) -> None:
        await asyncio.gather(*(connected.editor.prepare_move(source) for connected in self._scope.all()))

    async def move(self, source: Path, target: Path) -> None:
        for connected in self._scope.all():
            with contextlib.suppress(EditorLeftError):
                await ask(connected, source, connected.editor.move(source, target))

    @property
    def _primary(self) -> Editor:
        primary = self._scope.primary()
        return primary.editor if primary else _NO_EDITOR

    def _holder(self, path: Path) -> Editor:
        holders = self._scope.holders(path)
        return holders[0].connected.editor if holders else self._primary


def _has_ended(process_id: int) -> bool:
    if sys.platform == "win32":
        from tenon.core.windows_processes import has_ended

        return has_ended(process_id)
    try:
        os.kill(process_id, 0)
    except (ProcessLookupError, PermissionError):  # The number may be another user's by now.
        return True
    return False
