"""Starts a new worktree's checkpoints from its base, so that its first command need not read every file."""

import contextlib

from tenon.workspace.checkpoints.file_modes import FileModes
from tenon.workspace.checkpoints.store import CheckpointError, CheckpointStore
from tenon.workspace.worktrees.base import BaseStore, Manifest
from tenon.workspace.worktrees.worktree import Worktree


async def seed_checkpoints(worktree: Worktree, store: CheckpointStore) -> None:
    """Call this when the worktree has just been made. If it fails, the first recording only takes longer."""
    if store.root != worktree.top:
        return  # The base names its files from the top, and git cannot carry their times to other names.
    with contextlib.suppress(CheckpointError, OSError):
        async with store.locked("index"):
            store.forget_index()
            await store.borrow_index(BaseStore(worktree.top, worktree.home))
            await FileModes(store).update(Manifest.read(worktree.home).modes, set())
