"""Drops old checkpoints, output and empty worktrees, in a process of its own that nothing waits for."""

import asyncio
import contextlib
import os
import re
import shutil
import subprocess
import sys
import threading
import time
from collections import defaultdict
from pathlib import Path

import filelock

from tenon.config.directories import data_dir, project_dir
from tenon.core.errors import TenonError
from tenon.task.history import is_held, is_unmerged, mark_unmerged, place_of
from tenon.workspace.checkpoints.store import CheckpointStore
from tenon.workspace.worktrees.worktree import Worktree, sweep

DAY = 24 * 3600
LIFETIME = 30 * DAY  # from a task's last use
OUTPUT_LIFETIME = 7 * DAY  # from when a task last kept some
EMPTY_WORKTREE_LIFETIME = 7 * DAY  # from a task's last use
MOST_BYTES = 1024 * 2**20  # of a folder's checkpoints, as stored

# Logs are searched and not parsed, so that a damaged one keeps its checkpoints too.
_BLOB = re.compile(rb'"blob":"([0-9a-f]{40})"')
_JOURNAL = re.compile(rb'"journal":"([0-9a-f]{16})"')
_ANY_ID = re.compile(rb'"([0-9a-f]{40}|[0-9a-f]{16})"')


def start_if_due() -> None:
    """Start the process, unless it has run within a day."""
    stamp = data_dir() / "projects" / "last-expiry"
    with contextlib.suppress(OSError):
        if not stamp.exists():
            stamp.touch()
        elif abs(_age(stamp)) > DAY:
            stamp.touch()
            # -P keeps the current folder's files from being imported.
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, stamp.parent],
                cwd=stamp.parent,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            threading.Thread(target=process.wait, daemon=True).start()


async def expire(projects: Path) -> None:
    logs_by_store = defaultdict[Path, list[Path]](list)
    roots_with_worktrees = set()
    for log in projects.glob("*/tasks/**/*.jsonl"):
        place = place_of(log)
        name = log.relative_to(projects).parts[0]
        if place.folder:
            name = project_dir(Path(place.folder)).name  # A worktree has a store of its own.
            roots_with_worktrees.add(Path(place.root))
            with contextlib.suppress(OSError, TenonError):
                await _expire_worktree(log, Path(place.folder))
        logs_by_store[projects / name / "checkpoints"].append(log)
    for root in roots_with_worktrees:
        with contextlib.suppress(OSError, TenonError):
            await sweep(root)
    for folder in projects.glob("*/checkpoints"):
        # One store's trouble must not keep the others from expiring.
        with contextlib.suppress(OSError, TenonError):
            await _expire_store(CheckpointStore(folder, folder), logs_by_store[folder])
    for output in (*projects.glob("*/output/*"), *projects.glob("*/sandbox/*")):
        with contextlib.suppress(OSError):
            if _age(output) > OUTPUT_LIFETIME:
                shutil.rmtree(output)
    for expired_store in projects.glob("*/expired-*"):
        shutil.rmtree(expired_store, ignore_errors=True)
        with contextlib.suppress(OSError):  # Only the folder of a worktree's store is empty now.
            (expired_store.parent / "sandbox").rmdir()
        with contextlib.suppress(OSError):
            expired_store.parent.rmdir()


async def _expire_worktree(log: Path, folder: Path) -> None:
    """Remove a task's worktree if it has long been unused and holds no work."""
    if is_unmerged(log) or _age(log) < EMPTY_WORKTREE_LIFETIME:
        return
    worktree = Worktree.containing(folder)
    if worktree is None or worktree.id != log.stem:
        return
    # No turn can begin meanwhile. If one is running, this raises an `OSError`.
    with filelock.FileLock(log.with_suffix(".lock"), blocking=False):
        # The user may have changed it since its last turn.
        if any(await worktree.compare()) or await worktree.shelved():
            mark_unmerged(log, unmerged=True)
        else:
            await worktree.retire()


async def _expire_store(store: CheckpointStore, logs: list[Path]) -> None:
    store.require_known_format()
    logs = sorted(logs, key=_age)
    # An approval may wait for days, and a merge for months.
    live = {log for log in logs if _age(log) < DAY or is_held(log) or is_unmerged(log)}
    wanted = [log for log in logs if log in live or _age(log) < LIFETIME]
    if not wanted and _age(store.folder) > DAY:
        store.folder.rename(store.folder.with_name(f"expired-{time.time_ns()}"))
        return
    folders = {place_of(log).folder for log in logs}
    if folders and "" not in folders and not any(map(os.path.exists, folders)):
        # The store need no longer hold a copy of the removed worktree.
        async with store.locked("index"):
            store.forget_index()

    kept: set[str] = set()
    size = 0
    for log in wanted:
        needed = needed_ids(log, store) - kept
        size += sum(stored.size for stored in await store.find(needed))
        if size <= MOST_BYTES or log in live:
            kept |= needed
    for subfolder in ("running", "ended", "deaths"):
        for path in store.folder.glob(f"{subfolder}/*"):
            with contextlib.suppress(FileNotFoundError):
                if path.name not in kept and _age(path) > DAY:
                    path.unlink()
    await store.keep_only(kept)


def needed_ids(log: Path, store: CheckpointStore) -> set[str]:
    """Return the ids of a task's blobs, and of the tree, journal and exit marker of an unfinished command."""
    data = log.read_bytes()
    _, _, after_last_change = data.rpartition(b'"type":"changed"}')
    found = set(_BLOB.findall(data) + _JOURNAL.findall(data) + _ANY_ID.findall(after_last_change))
    for journal in store.folder.glob("running/*"):
        if os.fsencode(journal.name) in found:
            found.update(_ANY_ID.findall(journal.read_bytes()))
    return {raw_id.decode() for raw_id in found}


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime


if __name__ == "__main__":
    if sys.platform != "win32":
        os.nice(10)
    asyncio.run(expire(Path(sys.argv[1])))
