"""The files under a folder, shallowest first, walking no further than the list can show."""

import asyncio
import heapq
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import aclosing
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby, islice
from pathlib import Path

from tenon.text.display import one_line
from tenon.workspace.bounds import Bounds
from tenon.workspace.programs import names_in
from tenon.workspace.search.git_walk import walk_repository
from tenon.workspace.search.ignoring import ignored, in_repository, tracked
from tenon.workspace.search.patterns import NamePattern
from tenon.workspace.search.ripgrep import scan, walk_options

_FEW_FILES = 1000  # up to here, one walk of everything is cheaper than one for each level
_MOST_FOLDERS = 5000
_DEEPEST = 16  # all that lies deeper counts as one level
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
    """Every file or, if they are too many, the top level's folders and the shallowest files."""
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
    folder: Path, bounds: Bounds, budget: int, pattern: NamePattern | None = None, deepest: int = _DEEPEST
) -> Listing:
    """Git's tracked files and whatever is not ignored, until their names fill the budget."""
    allowed = _listable(folder, bounds)
    if pattern or not in_repository(folder):
        return await _by_ripgrep(folder, allowed, budget, pattern, deepest)
    found: list[str] = []
    async with aclosing(walk_repository(folder, bounds, deepest if deepest < _DEEPEST else None)) as batches:
        async for names in batches:
            part = await asyncio.to_thread(_fitting, filter(allowed, names), budget)
            found += part.names
            budget -= sum(len(name) + 1 for name in part.names)
            if part.cut:
                return Listing(found, cut=True)
    return Listing(found, cut=False)


async def _by_ripgrep(
    folder: Path, allowed: Callable[[str], bool], budget: int, pattern: NamePattern | None, deepest: int
) -> Listing:
    options = [
        "--files",
        "--no-ignore-dot",
        *walk_options(folder),
        *(pattern.ripgrep_options() if pattern else ()),
    ]

    def wanted(names: Iterable[str]) -> Iterable[str]:
        return filter(pattern.matches, names) if pattern else names

    def sample(records: Iterator[bytes]) -> list[str]:
        return list(islice(wanted(map(os.fsdecode, records)), _FEW_FILES))

    def level(depth: int, room: int, records: Iterator[bytes]) -> list[str]:
        names = (name for name in map(os.fsdecode, records) if _depth(name) == depth)
        return _fitting(filter(allowed, wanted(names)), room, overshoot=True).names

    async def walk_level(depth: int, room: int) -> list[str]:
        limited = [*options, *_limit(depth)]
        if sum(len(name) + 1 for name in sampled[depth]) <= room:
            names = await scan(limited, folder, sample)
            if len(names) < _FEW_FILES:
                return [name for name in names if _depth(name) == depth]
        # Sorting is slower, but stopping early then gives the same files each time.
        return await scan([*limited, "--sort=path"], folder, partial(level, depth, room))

    async def read_index() -> defaultdict[int, list[str]]:
        index = await tracked(folder)
        return await asyncio.to_thread(lambda: _by_depth(wanted(names_in(index))))

    indexed, some = await asyncio.gather(read_index(), scan([*options, *_limit(deepest)], folder, sample))
    sampled = _by_depth(some)
    found: list[str] = []
    for depth in range(1, deepest + 1):
        walked = sampled[depth] if len(some) < _FEW_FILES else await walk_level(depth, budget)
        if walked or indexed[depth]:
            names = (name for name, _ in groupby(heapq.merge(indexed[depth], sorted(walked))))
            part = await asyncio.to_thread(_fitting, filter(allowed, wanted(names)), budget)
            found += part.names
            budget -= sum(len(name) + 1 for name in part.names)
            if part.cut:
                return Listing(found, cut=True)
    return Listing(found, cut=False)


def _listable(folder: Path, bounds: Bounds) -> Callable[[str], bool]:
    """A test for names under the folder: a file that exists and is not secret."""

    @cache
    def is_open(parent: str) -> bool:
        return os.path.isdir(folder / parent) and not bounds.is_secret(folder / parent)

    @cache
    def test(name: str) -> bool:
        if not is_open(name.rpartition("/")[0]):
            return False
        path = folder / name
        return (os.path.isfile(path) or os.path.islink(path)) and not bounds.is_secret(path)

    return test


def folder_prefix(label: str) -> str:
    """What goes before the names under a folder, to give paths that the tools take."""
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


def _by_depth(names: Iterable[str]) -> defaultdict[int, list[str]]:
    levels = defaultdict(list)
    for name in names:
        levels[name.count("/") + 1].append(name)
    for depth in [depth for depth in levels if depth > _DEEPEST]:
        levels[_DEEPEST] = sorted(levels[_DEEPEST] + levels.pop(depth))
    return levels


def _depth(name: str) -> int:
    return min(name.count("/") + 1, _DEEPEST)


def _limit(depth: int) -> list[str]:
    return [f"--max-depth={depth}"] if depth < _DEEPEST else []


def _fitting(names: Iterable[str], room: int, *, overshoot: bool = False) -> Listing:
    """`overshoot` keeps the first name that does not fit, as a sign that there are more."""
    kept: list[str] = []
    for name in names:
        room -= len(name) + 1
        if room < 0:
            return Listing([*kept, name] if overshoot else kept, cut=True)
        kept.append(name)
    return Listing(kept, cut=False)
