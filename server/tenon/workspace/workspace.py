"""One folder that tasks work in, with all that they share."""

import asyncio
import os
import secrets
import stat
import time
from collections.abc import Sequence
from pathlib import Path

from tenon.core.editor import Buffer, Editor
from tenon.core.errors import ToolError
from tenon.core.process_groups import ProcessGroups
from tenon.workspace import disk
from tenon.workspace.bounds import Bounds
from tenon.workspace.checkpoints.changes import FileContent
from tenon.workspace.checkpoints.command_watcher import CommandWatcher
from tenon.workspace.checkpoints.concurrent_writes import note_marks
from tenon.workspace.checkpoints.store import CheckpointStore
from tenon.workspace.editors.dropped_buffers import DroppedBuffers
from tenon.workspace.files import Files
from tenon.workspace.language_servers.fallback import EditorsFirst
from tenon.workspace.language_servers.pool import ServerPool
from tenon.workspace.path_locks import PathLocks
from tenon.workspace.sandbox.sandbox import Sandbox
from tenon.workspace.secrets.sources import SecretSources
from tenon.workspace.worktrees.worktree import Worktree

NEW_FILE_MODE = stat.S_IFREG | 0o644


class Workspace:
    def __init__(
        self,
        root: Path,
        editor: Editor,
        *,
        original: "Workspace | None" = None,
        worktree: Worktree | None = None,
    ) -> None:
        """For a worktree, `root` is its folder and `original` is the project's own workspace."""
        self.root = root
        self.worktree = worktree
        self.original = original or self
        self.project_root: Path = self.original.root  # whose settings, trust and task logs apply
        self.setup_report = ""  # what the model is told of the worktree's setup, and of what it lacks
        self.import_warning = ""  # if commands in the worktree would run the project's code
        self.editor = editor
        self.files = Files(root, editor, project_root=self.project_root)
        self.own_servers = ServerPool(self.files, self.project_root)
        self.files.language_servers = EditorsFirst(editor.language_servers, self.own_servers)
        self.store = CheckpointStore(root)
        self.groups = ProcessGroups(self.store.folder / "deaths" / secrets.token_hex(8))
        self.watcher = CommandWatcher(self.store, self.groups.exit_marker)
        self.sandbox = Sandbox(self.files, self.project_root, worktree)
        self.secrets: SecretSources = SecretSources(root, editor, original.secrets if original else None)
        # A merge writes the project's files for a worktree's task, so all workspaces share these two.
        self.writing: PathLocks = original.writing if original else PathLocks()
        # This holds the times at which the agent left each edit unsaved.
        self.buffer_edits: dict[Path, list[float]] = original.buffer_edits if original else {}
        self.checking_edits = asyncio.Lock()  # so that an edit is not logged as lost twice
        self.dropped_buffers = DroppedBuffers(editor)

    async def close(self) -> None:
        await asyncio.gather(
            self.groups.close(), self.own_servers.close(), self.watcher.close(), self.secrets.close()
        )
        await self.sandbox.close()

    def bounds(self, other_folders: Sequence[Path] = ()) -> Bounds:
        """Return the bounds as the project's files have them now."""
        return Bounds(self.root, other_folders, project_root=self.project_root)

    def mode(self, path: Path) -> int:
        try:
            return path.lstat().st_mode
        except OSError:
            return NEW_FILE_MODE

    async def on_disk(self, path: Path) -> FileContent | None:
        """Return what the disk holds at this path. A link is read as a link."""
        data = os.fsencode(os.readlink(path)) if path.is_symlink() else await self.files.read_bytes(path)
        return None if data is None else FileContent(data, self.mode(path))

    def note_edit(self, path: Path) -> bool:
        """Note that the agent has changed this file. Return whether the change is only in its buffer."""
        is_unsaved = self.files.is_unsaved(path)
        if is_unsaved:
            self.buffer_edits.setdefault(path, []).append(time.time())
        return is_unsaved

    def note_closed(self, buffers: Sequence[Buffer]) -> None:
        """Remember the unsaved text of closed buffers, where it concerns the work in this folder."""
        edited = {} if self.worktree else self.buffer_edits
        self.dropped_buffers.add(
            [buffer for buffer in buffers if buffer.path.is_relative_to(self.root) or buffer.path in edited]
        )

    def forget_edits(self, path: Path, number: int) -> None:
        """Note that this many of the newest edits to a buffer were taken back before any save."""
        del self.buffer_edits.get(path, [])[-number:]

    def unsaved_edits(self) -> list[Path]:
        """Return the files whose buffers hold edits of the agent's that the disk lacks."""
        return [
            buffer.path
            for buffer in self.files.stale_on_disk()
            if max(self.buffer_edits.get(buffer.path, ()), default=0) > buffer.saved_at
        ]

    def require_saved(self, path: Path, verb: str) -> None:
        self.editor.require_one_text(path)
        if self.files.is_unsaved(path):
            raise ToolError(
                f"{self.files.label(path)} has unsaved changes in the editor, so it was not {verb}.",
                advice="Ask the user to save or close it.",
            )

    def require_movable(self, source: Path, target: Path, *, after_deletion: bool = False) -> None:
        self.editor.require_one_text(source)
        if not self.editor.capabilities_for(source).follows_moves:
            self.require_saved(source, "moved")
        if not os.path.lexists(source):
            raise self.files.missing(source)
        if source.is_dir() and not source.is_symlink():
            raise ToolError(
                f"{self.files.label(source)} is a folder.", advice="Move its files, or use a command."
            )
        # On macOS and Windows a name that differs only in case is the same file.
        only_case = source != target and str(source).lower() == str(target).lower()
        taken = os.path.lexists(target) and not (only_case and target.name not in os.listdir(target.parent))
        if (taken and not after_deletion) or self.files.is_unsaved(target):
            raise ToolError(
                f"{self.files.label(target)} already exists.",
                advice="Choose another name, or delete it first.",
            )

    async def move(self, source: Path, target: Path) -> None:
        await self.editor.load(source)
        await self.editor.prepare_move(source)
        self.require_movable(source, target)
        note_marks([source], "went", late=False)
        note_marks([target], "came", late=False)
        try:
            await asyncio.to_thread(disk.move_file, source, target)
        except OSError as error:
            raise ToolError(f"Cannot move {self.files.label(source)}: {error.strerror}.") from None
        await self.editor.move(source, target)  # It may refuse, and has then moved the file back.
        if source in self.buffer_edits:
            self.buffer_edits[target] = self.buffer_edits.pop(source)

    async def delete(self, path: Path, holding: bytes | None = None) -> None:
        """Delete a file. With `holding`, do so only if it still has these bytes."""
        await self.editor.load(path)
        self.require_saved(path, "deleted")
        try:
            if not await asyncio.to_thread(disk.remove_file, path, holding):
                raise ToolError(f"{self.files.label(path)} was not deleted: it changed at that very moment.")
        except OSError as error:
            raise ToolError(f"Cannot delete {self.files.label(path)}: {error.strerror}.") from None
        await self.editor.reload([path])
