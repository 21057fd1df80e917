"""Recorded changes as a diff to read."""

import asyncio

from tenon.text.diffs import unified_diff
from tenon.text.encoding import decode, is_binary
from tenon.workspace.checkpoints.changes import FileChange, FileContent
from tenon.workspace.checkpoints.store import CheckpointStore


async def patch_of(store: CheckpointStore, change: FileChange) -> str:
    if change.moved_from:
        return f"Moved {change.moved_from} to {change.path}\n"
    before, after = await store.get(change.before), await store.get(change.after)
    return await asyncio.to_thread(describe_change, change.path, before, after)


def describe_change(name: str, before: FileContent | None, after: FileContent | None) -> str:
    if any(one and is_binary(one.data) for one in (before, after)):
        return f"Binary file {name} was {'deleted' if not after else 'changed' if before else 'created'}\n"
    old, new = (decode(one.data)[0] if one else None for one in (before, after))
    return unified_diff(name, old, new) or f"The mode or encoding of {name} changed\n"
