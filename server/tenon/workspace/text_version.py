"""Identifies the text that a task sees, saved or not, so that a check's result can be tied to it."""

import asyncio
import contextlib
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

from tenon.core.errors import ToolError
from tenon.workspace.checkpoints.new_files import CheckpointTooLargeError, is_cache
from tenon.workspace.checkpoints.store import CheckpointError
from tenon.workspace.checkpoints.trees import TreeSnapshot
from tenon.workspace.workspace import Workspace

_UNKNOWN = "unknown"  # in place of a blob's id


@dataclass(frozen=True)
class TextVersion:
    """A workspace at one moment. Its fields are stored in the task log under these names."""

    tree: TreeSnapshot | None  # the disk; None if the folder cannot be recorded
    blobs: dict[str, str]  # of the files that the tree may lack or have in an older state; "" if gone
    unsaved: tuple[str, ...]  # the files whose text differs from what the disk holds

    @property
    def is_complete(self) -> bool:
        return self.tree is not None and not self.tree.partial


@dataclass(frozen=True)
class Difference:
    name: str
    is_new_file: bool = False


async def current_version(workspace: Workspace, named: Iterable[str]) -> TextVersion:
    """Return the version of the workspace's text. The `named` files count even if no tree holds them."""
    files = workspace.files
    await workspace.editor.sync()
    tree = None
    with contextlib.suppress(CheckpointTooLargeError, CheckpointError, OSError):
        tree = await workspace.watcher.trees.record()

    paths = {workspace.root / name for name in named}
    paths.update(buffer.path for buffer in files.stale_on_disk() if workspace.root in buffer.path.parents)
    blobs = {}
    unsaved = []
    for path in sorted(paths):
        name = files.label(path)
        with contextlib.suppress(ToolError):
            await workspace.editor.load(path)
            on_disk = await workspace.on_disk(path)
            data = on_disk.data if on_disk else None
            if files.is_unsaved(path):
                as_saved = await _as_saved(workspace, name)
                if as_saved != data:
                    unsaved.append(name)
                data = as_saved
            blobs[name] = "" if data is None else await asyncio.to_thread(_blob_id, data)
    return TextVersion(tree, blobs, tuple(unsaved))


async def differences(workspace: Workspace, old: TextVersion, new: TextVersion) -> list[Difference]:
    """Return the files whose text differs. Saving a file makes no difference, and neither do caches."""
    old_blobs = {}
    new_blobs = {}
    with_other_mode = set()
    if old.tree and new.tree:
        try:
            changes = await workspace.watcher.trees.changes_between(old.tree, new.tree)
        except CheckpointError:  # The store has dropped the old tree, which is known to be another.
            return [Difference(".")]
        for change in changes:
            old_blobs[change.path] = change.before.blob if change.before else ""
            new_blobs[change.path] = change.after.blob if change.after else ""
            if change.before and change.after and change.before.mode != change.after.mode:
                with_other_mode.add(change.path)
        for name, written in old.tree.skipped.items() ^ new.tree.skipped.items():
            old_blobs[name] = _UNKNOWN if name in old.tree.skipped else old_blobs.get(name, "")
            new_blobs[name] = str(written)
    old_blobs |= old.blobs
    new_blobs |= new.blobs
    names = sorted(name for name in old_blobs.keys() | new_blobs.keys() if not is_cache(name))
    return [
        Difference(name, is_new_file=old_blobs.get(name) == "")
        for name in names
        if old_blobs.get(name) != new_blobs.get(name) or name in with_other_mode
    ]


async def _as_saved(workspace: Workspace, name: str) -> bytes:
    """Return the bytes that a file would hold if its buffer were saved."""
    snapshot = await workspace.files.read(workspace.root / name)
    text = snapshot.text or ""
    try:
        return workspace.files.encode(snapshot, text)
    except ToolError:
        return text.encode(errors="replace")


def _blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()
