"""Which of the server's editors, and which of their buffers, concern the work in one folder."""

from pathlib import Path
from typing import NamedTuple

from tenon.core.editor import Buffer
from tenon.workspace.editors.registry import ConnectedEditor, EditorRegistry, are_related
from tenon.workspace.editors.sender import current_sender


class Holder(NamedTuple):
    connected: ConnectedEditor
    buffer: Buffer


class EditorScope:
    def __init__(self, registry: EditorRegistry, root: Path, project_root: Path) -> None:
        self.registry = registry
        self._root = root
        self._project_root = project_root
        self.is_worktree = root != project_root

    def in_worktree(self, path: Path) -> Path:
        """Return the worktree's copy of a file in the project's folder, and any other path as it is."""
        if path.is_relative_to(self._root) or not path.is_relative_to(self._project_root):
            return path
        return self._root / path.relative_to(self._project_root)

    def all(self) -> list[ConnectedEditor]:
        """Return every editor: the sender's own, then the related ones, and then the rest."""
        return sorted(
            self.registry, key=lambda connected: (not self.is_own(connected), not self.is_related(connected))
        )

    def related(self) -> list[ConnectedEditor]:
        return [connected for connected in self.all() if self.is_related(connected)]

    def in_use(self) -> list[ConnectedEditor]:
        """Return the related editors, and any other that has one of the folder's files open."""
        return [
            connected for connected in self.all() if self.is_related(connected) or self.buffers_of(connected)
        ]

    def primary(self) -> ConnectedEditor | None:
        """Return the editor whose view counts: the sender's own, or else the related one used last."""
        related = self.related()
        if related and self.is_own(related[0]):
            return related[0]
        with_a_view = [connected for connected in related if connected.editor.capabilities.buffers]
        return next(iter(with_a_view or related), None)

    def is_own(self, connected: ConnectedEditor) -> bool:
        sender = current_sender()
        return sender is not None and sender.editor is connected.editor

    def is_related(self, connected: ConnectedEditor) -> bool:
        folders = (self._root, self._project_root)
        return self.is_own(connected) or any(
            are_related(root, folder) for root in connected.roots for folder in folders
        )

    def contains(self, path: Path) -> bool:
        sender = current_sender()
        folders = [self._root, *(sender.other_folders if sender else ())]
        return any(path.is_relative_to(folder) for folder in folders)

    def buffers_of(self, connected: ConnectedEditor) -> list[Buffer]:
        """Return the editor's buffers that a task may be told of."""
        buffers = connected.editor.buffers()
        if self.is_worktree:
            # What the user types in their own folder is no part of the work.
            buffers = [buffer for buffer in buffers if self.in_worktree(buffer.path) == buffer.path]
            buffers = [buffer for buffer in buffers if not buffer.unnamed]
        if self.is_related(connected):
            return list(buffers)
        return [buffer for buffer in buffers if not buffer.unnamed and self.contains(buffer.path)]

    def holders(self, path: Path) -> list[Holder]:
        """Return the editors that have this file open. The first one's text counts."""
        holders = []
        for connected in self.all():
            buffer = connected.editor.buffer(path)
            if buffer is None:
                continue
            if not buffer.unnamed:
                holders.append(Holder(connected, buffer))
            elif self.is_related(connected):
                # Its path is made up, so another editor's buffer of that name is another text.
                return [Holder(connected, buffer)]
        return sorted(holders, key=lambda holder: not holder.buffer.unsaved)
