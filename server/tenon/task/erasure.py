"""Takes what was stored of a task off the disk."""

import asyncio
import contextlib
import re
import time
from collections.abc import Collection
from pathlib import Path

from tenon.config.directories import project_dir
from tenon.task.expiry import needed_ids
from tenon.task.history import TaskHistory, is_held
from tenon.task.saved_output import output_folder
from tenon.task.search import texts_in
from tenon.workspace import disk
from tenon.workspace.checkpoints.journals import Journal
from tenon.workspace.checkpoints.store import CheckpointStore
from tenon.workspace.worktrees import folders

_OBJECT_ID = re.compile(rb'"([0-9a-f]{40})"')
_BESIDE_A_LOG = (".title", ".unseen", ".waiting", ".unmerged")


async def erase(root: Path, logs: Collection[Path]) -> None:
    """Erase the tasks of these logs, which the caller has locked.

    The logs go last and in their order, so that the user can delete again after a failure.
    """
    await _purge_checkpoints(root, logs)
    await asyncio.to_thread(_forget_typed_messages, root, logs)
    for log in logs:
        await folders.delete(output_folder(root, log.stem))
        for suffix in _BESIDE_A_LOG:
            log.with_suffix(suffix).unlink(missing_ok=True)
        log.unlink(missing_ok=True)


async def _purge_checkpoints(root: Path, logs: Collection[Path]) -> None:
    """Drop whatever no other task needs. All of a project's tasks share one store."""
    store = CheckpointStore(root)
    if not store.folder.exists():
        return
    store.require_known_format()
    async with store.locked("index"):
        written_before = time.time()
        others = [log for log in TaskHistory(root).all_logs() if log not in logs]
        kept, is_in_use = await asyncio.to_thread(_needed_by, others, store)
        if is_in_use:
            # A running task may have recorded something that it has yet to log.
            written_before = max(log.stat().st_mtime for log in logs)
            kept.add((await store.git("write-tree", "--missing-ok")).decode().strip())
        else:
            store.forget_index()  # It holds the files as the last command left them.
        await store.purge(kept, written_before=written_before)
    for log in logs:
        for name in await asyncio.to_thread(needed_ids, log, store) - kept:
            for subfolder in ("running", "ended", "deaths"):
                (store.folder / subfolder / name).unlink(missing_ok=True)


def _needed_by(logs: list[Path], store: CheckpointStore) -> tuple[set[str], bool]:
    """Return the ids that these tasks need, and whether any task or command is using the store."""
    kept: set[str] = set()
    is_in_use = False
    for log in logs:
        with contextlib.suppress(FileNotFoundError):  # It is being deleted too.
            kept |= needed_ids(log, store)
            is_running = is_held(log)
            is_in_use |= is_running
            data = log.read_bytes()
            # These tasks have yet to compare their recordings of the whole folder.
            if is_running or b'"unrecorded":{' in data:
                kept.update(object_id.decode() for object_id in _OBJECT_ID.findall(data))
    for path in store.folder.glob("running/*"):
        # Another project's command may be working in this folder too.
        if Journal(store.root, path.name).is_alive():
            is_in_use = True
            with contextlib.suppress(FileNotFoundError):
                kept.update(object_id.decode() for object_id in _OBJECT_ID.findall(path.read_bytes()))
    return kept, is_in_use


def _forget_typed_messages(root: Path, logs: Collection[Path]) -> None:
    """Take the tasks' messages out of what the Up key recalls in the terminal's chat."""
    path = project_dir(root) / "history"
    old = disk.read_file(path)
    if not old:
        return
    messages = {text.strip().encode(errors="replace") for log in logs for text in texts_in(log)}
    kept = []
    # An entry is a comment with its time, and then its lines, each after a plus sign.
    for entry in re.split(rb"(?=\n# )", old):
        lines = [line[1:] for line in entry.split(b"\n") if line.startswith(b"+")]
        if b"\n".join(lines).strip() not in messages:
            kept.append(entry)
    disk.replace_file(path, old, b"".join(kept))
