"""The files under a folder, shallowest first, walking no further than the list can show."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from pathlib import Path

from tenon.core.errors import ToolError
from tenon.core.text import one_line
from tenon.workspace.bounds import Bounds
from tenon.workspace.ignoring import ignored, tracked
from tenon.workspace.patterns import NamePattern
from tenon.workspace.ripgrep import scan, walk_options

_FEW_FILES = 2000  # up to here, one walk of everything is cheaper than one for each level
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


async def project_overview(root: Path, bounds: Bounds, budget: int) -> str:
    """The file list of the environment details."""
    try:
        return (await tree(root, bounds, budget)).text(budget)
    except ToolError as error:
        return f"(No list: {error})"[:budget]


async def tree(folder: Path, bounds: Bounds, budget: int) -> Listing:
    """Every file or, if they are too many, the top level's folders and the shallowest files."""
    listing = await shallowest_files(folder, bounds, budget)
    if not listing.cut:
        return listing
    return Listing([*await _folders(folder, bounds), *listing.names], cut=True)


async def top_level(folder: Path, bounds: Bounds, budget: int) -> Listing:
    folders, files = await asyncio.gather(
        _folders(folder, bounds), shallowest_files(folder, bounds, budget, deepest=1)
    )
    return Listing([*folders, *files.names], files.cut)


async def shallowest_files(
    folder: Path, bounds: Bounds, budget: int, pattern: NamePattern | None = None, deepest: int = _DEEPEST
) -> Listing:
    """Git's tracked files and whatever is not ignored, until their names fill the budget."""
    options = [
        "--files",
        "--no-ignore-dot",
        *walk_options(folder),
        *(pattern.ripgrep_options() if pattern else ()),
    ]
    allowed = listable(folder, bounds)

    def wanted(names: Iterable[str]) -> Iterable[str]:
        return filter(pattern.matches, names) if pattern else names

    def sample(records: Iterator[bytes]) -> list[str]:
        return list(islice(wanted(map(os.fsdecode, records)), _FEW_FILES))

    def level(depth: int, room: int, records: Iterator[bytes]) -> list[str]:
        names = (name for name in map(os.fsdecode, records) if _depth(name) == depth)
        return _fitting(filter(allowed, wanted(names)), room, overshoot=True).names

    def merged(names: set[str], room: int) -> Listing:
        return _fitting(filter(allowed, wanted(sorted(names))), room)

    index, walked = await asyncio.gather(tracked(folder), scan([*options, *_limit(deepest)], folder, sample))
    is_whole = len(walked) < _FEW_FILES
    levels = await asyncio.to_thread(_by_depth, index, walked if is_whole else [])
    found: list[str] = []
    for depth in range(1, deepest + 1):
        if not is_whole:
            # Sorted, so that stopping early gives the same files each time.
            levels[depth] += await scan(
                [*options, "--sort=path", *_limit(depth)], folder, partial(level, depth, budget)
            )
        if levels[depth]:
            part = await asyncio.to_thread(merged, set(levels[depth]), budget)
            found += part.names
            budget -= sum(len(name) + 1 for name in part.names)
            if part.cut:
                return Listing(found, cut=True)
    return Listing(found, cut=False)


def listable(folder: Path, bounds: Bounds) -> Callable[[str], bool]:
    """A test for names under the folder: a file that exists and is not secret."""

    @cache
    def is_open(parent: str) -> bool:
        return os.path.isdir(folder / parent) and not bounds.is_secret(folder / parent)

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
        return [f"{name}/" for name in islice(shown, _FEW_FILES * 10) if not (folder / name).is_symlink()]

    names = await asyncio.to_thread(present)
    hidden = await ignored(folder, names)
    return [name for name in names if name not in hidden]


def _by_depth(index: bytes, walked: list[str]) -> defaultdict[int, list[str]]:
    levels = defaultdict(list)
    for name in os.fsdecode(index).split("\0")[:-1] + walked:
        levels[name.count("/") + 1].append(name)
    for depth in [depth for depth in levels if depth > _DEEPEST]:
        levels[_DEEPEST] += levels.pop(depth)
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
