"""A folder's files, shallowest first. Git can only list them all, which is slow in a large one."""

import asyncio
import os
from bisect import bisect_left
from collections.abc import AsyncGenerator, Iterator
from itertools import islice
from pathlib import Path

from tenon.workspace.bounds import Bounds
from tenon.workspace.search.git_queries import ignored, tracked
from tenon.workspace.search.patterns import NamePattern

_BATCH = 600  # names for each question to git


async def walk(
    folder: Path, bounds: Bounds, pattern: NamePattern | None, deepest: int | None
) -> AsyncGenerator[list[str]]:
    """Yield batches of the files that are tracked or not ignored. Secret folders are not entered."""
    index: list[bytes] | None = None
    folders = [""]
    depth = 0
    while folders and depth != deepest:
        entries = _entries(folder, folders, bounds, pattern)
        folders = []
        depth += 1
        while names := await asyncio.to_thread(list, islice(entries, _BATCH)):
            hidden = await ignored(folder, names)
            if hidden:
                if index is None:
                    index = (await tracked(folder)).split(b"\0")[:-1]
                names = [name for name in names if name not in hidden or _is_tracked(index, name)]
            folders += [name for name in names if name.endswith("/")]
            yield [name for name in names if not name.endswith("/")]


def _entries(root: Path, folders: list[str], bounds: Bounds, pattern: NamePattern | None) -> Iterator[str]:
    for folder in folders:
        if bounds.is_secret(root / folder):
            continue
        try:
            with os.scandir(root / folder) as entries:
                names = [
                    f"{folder}{entry.name}/" if entry.is_dir(follow_symlinks=False) else folder + entry.name
                    for entry in entries
                    if entry.name != ".git"
                ]
        except OSError:
            continue
        yield from sorted(name for name in names if not pattern or name[-1] == "/" or pattern.matches(name))


def _is_tracked(index: list[bytes], name: str) -> bool:
    """Tell whether the file, or any file in the folder, is in the sorted index."""
    wanted = os.fsencode(name)
    position = bisect_left(index, wanted)
    if position == len(index):
        return False
    return index[position].startswith(wanted) if name.endswith("/") else index[position] == wanted
