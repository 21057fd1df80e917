"""Notices a save that a command overwrites, where no editor reports it."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from pathlib import Path

from tenon.core.errors import ToolError
from tenon.text.encoding import decode
from tenon.text.merge import holds_change, merge
from tenon.text.reformat_detection import is_reformatted
from tenon.workspace import disk
from tenon.workspace.checkpoints.command_line_files import CommandLineFiles
from tenon.workspace.checkpoints.concurrent_writes import note_unreported_save
from tenon.workspace.workspace import Workspace

_POLL_INTERVAL = 0.02  # seconds
_MOST_WATCHED = 20  # files
_LARGEST_WATCHED = 2**20  # bytes


@contextlib.asynccontextmanager
async def noticing_saves(workspace: Workspace, named: CommandLineFiles) -> AsyncIterator[None]:
    """Poll the files that a command names while it runs, since an editor without Tenon reports no save."""
    paths = sorted(named.existing - named.written_twice)[:_MOST_WATCHED]
    versions: dict[Path, list[bytes]] = {path: [] for path in paths}  # the first and the last two
    stamps: dict[Path, tuple[int, ...]] = {}

    async def poll() -> None:
        for path, seen in versions.items():
            stamp = disk.stamp_of(path)
            if not stamp or stamp == stamps.get(path):
                continue
            _, _, size, _ = stamp
            if size > _LARGEST_WATCHED:
                continue
            with contextlib.suppress(ToolError):
                data = await workspace.files.read_bytes(path)
                if data and (not seen or data != seen[-1]):
                    seen.append(data)
                    del seen[1:-2]
            stamps[path] = stamp

    async def keep_polling() -> None:
        while True:
            await asyncio.sleep(_POLL_INTERVAL)
            await poll()

    await poll()
    job = asyncio.create_task(keep_polling())
    try:
        yield
    finally:
        job.cancel()
    await poll()
    await workspace.editor.reports_taken()
    for path, seen in versions.items():
        if len(seen) > 2 and await asyncio.to_thread(_was_overwritten, seen, path in named.written):
            await note_unreported_save(path, seen[-2])


def _was_overwritten(versions: list[bytes], is_written: bool) -> bool:
    """Tell whether the last version was made from the first, in ignorance of the one before the last."""
    old, saved, new = (decode(data)[0] for data in versions)
    # A command that ends with the text as it found it has put that back on purpose.
    if new == old or is_reformatted(old, saved) or holds_change(old, saved, new):
        return False
    if is_reformatted(old, new):
        return True
    return is_written and not merge(old, saved, new, adjacent_conflicts=False).conflicts
