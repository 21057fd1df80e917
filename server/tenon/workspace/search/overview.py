"""The first list of a project's files. It walks no further than it can show, however large the project."""

import asyncio
import os
from itertools import islice
from pathlib import Path

from tenon.core.errors import ToolError
from tenon.text.display import count
from tenon.workspace.bounds import Bounds
from tenon.workspace.search.git_queries import ignored
from tenon.workspace.search.listing import Listing, shallowest_files, shown_name

_MOST_ENTRIES = 500  # looked at in one folder
_FEW = 20  # A folder with more files is only counted.


async def project_overview(root: Path, bounds: Bounds, budget: int) -> str:
    """List every file or, if they are too many, the folders with their counts and the shallowest files."""
    try:
        files = await shallowest_files(root, bounds, budget)
    except ToolError as error:
        return f"(No list: {error})"[:budget]
    if not files.cut:
        return files.text(budget)
    by_folder: dict[str, list[str]] = {}
    for name in files.names:
        by_folder.setdefault(name.rpartition("/")[0], []).append(name)
    top = by_folder.pop("", [])
    few = []
    for names in by_folder.values():
        if len(names) <= _FEW:
            few += names
    return Listing([*await _folders(root, bounds, budget * 3 // 5), *top, *few], cut=True).text(budget)


async def _folders(root: Path, bounds: Bounds, room: int) -> list[str]:
    """List folders level by level. Within a level the parents take turns, so that none fills the list."""
    lines: list[str] = []
    _, level = await asyncio.to_thread(_look_into, root, "", None)
    while level and room > 0:
        level = level[: room // 10]
        hidden = await ignored(root, level)
        wanted = [name for name in level if name not in hidden]
        found, level = await asyncio.to_thread(_count, root, bounds, wanted, room)
        lines += found
        room -= sum(len(line) + 1 for line in found)
    return sorted(lines)


def _count(root: Path, bounds: Bounds, names: list[str], room: int) -> tuple[list[str], list[str]]:
    """Return a line for each folder that fits, and the folders of the next level."""
    lines = []
    below: list[tuple[int, str]] = []
    for name in names:
        if bounds.is_secret(root / name):
            continue
        number, inner = _look_into(root, name, _MOST_ENTRIES)
        line = shown_name(name)
        if number:
            over = "over " if number + len(inner) == _MOST_ENTRIES else ""
            line += f" ({over}{count(number, 'file')})"
        lines.append(line)
        room -= len(line) + 1
        if room < 0:
            return lines, []
        below += enumerate(inner)
    return lines, [name for _, name in sorted(below)]


def _look_into(root: Path, name: str, most: int | None) -> tuple[int, list[str]]:
    """Return how many files lie directly in a folder, and its subfolders."""
    try:
        with os.scandir(root / name) as listed:
            entries = [entry for entry in islice(listed, most) if entry.name != ".git"]
    except OSError:
        return 0, []
    folders = sorted(f"{name}{entry.name}/" for entry in entries if entry.is_dir(follow_symlinks=False))
    return len(entries) - len(folders), folders
