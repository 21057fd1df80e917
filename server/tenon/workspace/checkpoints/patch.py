"""Recorded changes as a diff to read."""

import asyncio

from tenon.text.diffs import unified_diff
from tenon.text.encoding import decode, is_binary
from tenon.workspace.checkpoints.changes import FileChange, FileContent
from tenon.workspace.checkpoints.store import CheckpointStore


async def patch_of(store: CheckpointStore, change: FileChange) -> str:
    if change.moved_from:
        return f"Moved {change.moved_from} to {change.path}\n"
    before = await store.get(change.before)
    after = await store.get(change.after)
    return await asyncio.to_thread(describe_change, change.path, before, after)


def describe_change(name: str, before: FileContent | None, after: FileContent | None) -> str:
    if any(content and is_binary(content.data) for content in (before, after)):
        return f"Binary file {name} was {_what_happened(before, after)}\n"
    old = decode(before.data)[0] if before else None
    new = decode(after.data)[0] if after else None
    return unified_diff(name, old, new) or f"The mode or encoding of {name} changed\n"


def _what_happened(before: FileContent | None, after: FileContent | None) -> str:
    if after is None:
        return "deleted"
    return "created" if before is None else "changed"
