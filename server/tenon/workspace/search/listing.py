"""The files under a folder, shallowest first, walking no further than the list can show."""

import asyncio
import os
from collections.abc import Callable, Iterable
from contextlib import aclosing
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path

from tenon.text.display import one_line
from tenon.workspace.bounds import Bounds
from tenon.workspace.search.git_queries import ignored
from tenon.workspace.search.patterns import NamePattern
from tenon.workspace.search.walker import walk

_MOST_FOLDERS = 5000
_CUT = "(The list is cut short. For more, use list_files with a folder or a pattern.)"


@dataclass(frozen=True)
class Listing:
    names: list[str]  # relative to the folder; a folder's name ends in a slash
    cut: bool

    def text(self, budget: int, prefix: str = "") -> str:
        lines = [shown_name(prefix + name) for name in self.names]
        if not self.cut and sum(len(line) + 1 for line in lines) <= budget + 1:
            return "\n".join(lines)
        return "\n".join([*_fitting(lines, budget - len(_CUT)).names, _CUT[:budget]])


async def tree(folder: Path, bounds: Bounds, budget: int) -> Listing:
    """List every file or, if they are too many, the top level's folders and the shallowest files."""
    folders, files = await asyncio.gather(_folders(folder, bounds), shallowest_files(folder, bounds, budget))
    if not files.cut:
        return files
    top = [name for name in files.names if "/" not in name]
    # Where the top level alone is too long, its folders and its files each get a share.
    room = max(budget // 2, budget - len(_CUT) - sum(len(name) + 1 for name in top))
    return Listing([*_fitting(folders, room).names, *files.names], cut=True)


async def top_level(folder: Path, bounds: Bounds, budget: int) -> Listing:
    folders, files = await asyncio.gather(
        _folders(folder, bounds), shallowest_files(folder, bounds, budget, deepest=1)
    )
    return Listing([*folders, *files.names], files.cut)


async def shallowest_files(
    folder: Path, bounds: Bounds, budget: int, pattern: NamePattern | None = None, deepest: int | None = None
) -> Listing:
    """List git's tracked files and whatever is not ignored, until their names fill the budget."""
    allowed = _listable(folder, bounds)
    found: list[str] = []
    async with aclosing(walk(folder, bounds, pattern, deepest)) as batches:
        async for names in batches:
            part = await asyncio.to_thread(_fitting, filter(allowed, names), budget)
            found += part.names
            budget -= sum(len(name) + 1 for name in part.names)
            if part.cut:
                return Listing(found, cut=True)
    return Listing(found, cut=False)


def _listable(folder: Path, bounds: Bounds) -> Callable[[str], bool]:
    """Return a test of whether a name under the folder is a file that exists and is not secret."""

    @cache
    def is_open(parent: str) -> bool:
        return os.path.isdir(folder / parent) and not bounds.is_secret(folder / parent)

    @cache
    def test(name: str) -> bool:
        if not is_open(name.rpartition("/")[0]):
            return False
        path = folder / name
        is_link = os.path.islink(path) and not path.name.startswith(".#")  # Emacs locks files with those.
        return (os.path.isfile(path) or is_link) and not bounds.is_secret(path)

    return test


def folder_prefix(label: str) -> str:
    """Return what goes before the names under a folder, to give paths that the tools take."""
    return "" if label == "." else f"{label.rstrip('/')}/"


def shown_name(name: str) -> str:
    return one_line(name.replace("\t", "\\t"), limit=4096)


async def _folders(folder: Path, bounds: Bounds) -> list[str]:
    def present() -> list[str]:
        _, names, _ = next(os.walk(folder), ("", [], []))
        shown = (name for name in sorted(names) if name != ".git" and not bounds.is_secret(folder / name))
        return [f"{name}/" for name in islice(shown, _MOST_FOLDERS) if not (folder / name).is_symlink()]

    names = await asyncio.to_thread(present)
    hidden = await ignored(folder, names)
    return [name for name in names if name not in hidden]


def _fitting(names: Iterable[str], room: int) -> Listing:
    kept: list[str] = []
    for name in names:
        room -= len(name) + 1
        if room < 0:
            return Listing(kept, cut=True)
        kept.append(name)
    return Listing(kept, cut=False)
