"""Fills a store's empty index with a large folder's ordinary files, several times as fast as git does."""

import asyncio
import hashlib
import json
import os
import struct
import sys
from pathlib import Path

from tenon.workspace import disk
from tenon.workspace.checkpoints.file_modes import FileModes
from tenon.workspace.checkpoints.store import CheckpointStore
from tenon.workspace.programs import run_program

FEWEST_FILES = 1000  # that are worth the start of the writers
_MOST_WRITERS = 8
# Git's offsets in a pack take another form from 2 GiB on.
_LARGEST_PACK = 2**30
_DRAFT = "tmp_first_"  # After a crash, git prunes what begins with tmp_.
_WRITER = Path(__file__).with_name("pack_writer.py")


async def copy_ordinary_files(
    store: CheckpointStore, modes: FileModes, names: list[str], largest: int, most_bytes: int
) -> list[str]:
    """Copy what is simple to copy, and return the other names. Hold the index's lock, with no index yet."""
    # Git for Windows fills an index entry with other values than Python's.
    if sys.platform == "win32" or len(names) < FEWEST_FILES:
        return names
    ordinary = await asyncio.to_thread(lambda: sorted(filter(_is_ordinary, names)))
    if len(ordinary) < FEWEST_FILES:
        return names
    draft = store.folder / "index.new"
    draft.write_bytes(b"")
    began = draft.stat().st_mtime_ns
    try:
        outputs = await _write_packs(store, ordinary, largest, most_bytes)
    except ExceptionGroup:
        return names  # Git meets the same trouble, and the recording knows what to do then.
    copied: dict[str, int] = {}
    entries = []
    for output in outputs:
        summary, _, share_entries = output.partition(b"\n")
        copied |= json.loads(summary)
        entries.append(share_entries)

    await modes.update(copied, set())
    index = b"".join([struct.pack(">4sLL", b"DIRC", 2, len(copied)), *entries])
    draft.write_bytes(index + hashlib.sha1(index, usedforsecurity=False).digest())
    # Git trusts a file's time only if the index is newer, so it looks again at what was written meanwhile.
    os.utime(draft, ns=(began, began))
    draft.replace(store.folder / "index")
    return [name for name in names if name not in copied]


async def _write_packs(
    store: CheckpointStore, names: list[str], largest: int, most_bytes: int
) -> list[bytes]:
    """Share the names among a writer for each core, and return their outputs. One failure ends them all."""
    folder = store.folder / "objects/pack"
    writers = min(os.cpu_count() or 1, _MOST_WRITERS)
    share = len(names) // writers + 1

    async def write(start: int) -> bytes:
        job = {
            "names": names[start : start + share],
            "draft": str(folder / f"{_DRAFT}{start}"),
            "largest": largest,
            "most_bytes": min(most_bytes // writers, _LARGEST_PACK),
        }
        command = [sys.executable, "-I", "-S", str(_WRITER)]
        done = await run_program(command, store.root, stdin=json.dumps(job).encode())
        done.check_returncode()
        return done.stdout

    try:
        async with asyncio.TaskGroup() as group:
            jobs = [group.create_task(write(start)) for start in range(0, len(names), share)]
    finally:
        for leftover in folder.glob(f"{_DRAFT}*"):
            leftover.unlink()
    return [job.result() for job in jobs]


def _is_ordinary(name: str) -> bool:
    """Tell whether git takes this name as it is. It may respell accents, and refuses look-alikes of .git."""
    lower = name.lower()
    is_special = ".git" in lower or "git~" in lower or "\\" in name
    return name.isascii() and not is_special and not disk.is_temp_file(name)
