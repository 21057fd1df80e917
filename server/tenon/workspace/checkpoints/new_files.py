"""Finds the files that a checkpoint should take in: all that git does not ignore, and small ignored ones."""

import asyncio
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from tenon.config.directories import data_dir
from tenon.workspace.search.git_queries import ignored_within

MOST_IGNORED_IN_A_FOLDER = 1000  # files
MOST_IGNORED_BYTES = 100 * 2**20  # in one recording
_MOST_IGNORED = 5000  # files in one recording
_MOST_COUNTED = 20_000  # files of a folder that is not kept

# Tools make these again, so they are neither kept nor missed.
_CACHE = re.compile(
    r"(?:^|/)(?:(?:__pycache__|\.(?:pytest|mypy|ruff)_cache|\.hypothesis)/"
    r"|(?:\.coverage|\.DS_Store|\.eslintcache)$)|\.(?:pyc|o|obj|class|tsbuildinfo|sw[op])$"
)
_BULK_NAMES = {
    *("node_modules", "bower_components", "vendor", "Pods", ".tox", ".nox", ".gradle", ".terraform"),
    *("build", "dist", "target", "obj", "coverage", "htmlcov", ".cache", ".next", ".nuxt", ".turbo"),
}
_BULK_MARKERS = ("pyvenv.cfg", "CACHEDIR.TAG", "conda-meta")


class CheckpointTooLargeError(Exception):
    pass


@dataclass
class NewFiles:
    names: list[str] = field(default_factory=list)
    too_large: list[str] = field(default_factory=list)  # ignored files for which there is no room
    empty_folders: list[str] = field(default_factory=list)
    # What is only counted: an ignored folder as `dist/`, or the ignored files of another as `src/*`.
    bulk: dict[str, int] = field(default_factory=dict)


def is_cache(name: str) -> bool:
    return bool(_CACHE.search(name))


class NewFileFinder:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._ignored: set[str] = set()  # as of the last walk, so that git is not asked about them again
        own_data = data_dir() / "projects" if data_dir() == root else data_dir()
        # Tenon's own data may lie inside the folder, and is never recorded. No name starts with a slash.
        self._own_prefix = f"{own_data.relative_to(root).as_posix()}/" if root in own_data.parents else "/"

    def forget_rules(self) -> None:
        self._ignored = set()

    async def find(self, entries: list[str], most_files: int, largest: int) -> NewFiles:
        """Walk down from the entries that the store lacks. A folder's name ends in a slash."""
        root = self._root
        found = NewFiles()
        ignored: set[str] = set()
        entries = self._without_own_data(entries)
        while entries:
            if len(found.names) + len(entries) > most_files:
                raise CheckpointTooLargeError
            ignored |= self._ignored.intersection(entries)
            ignored |= await ignored_within(root, [name for name in entries if name not in ignored])
            included = [name for name in entries if name not in ignored]
            found.names += (name for name in included if not name.endswith("/"))
            folders = [name for name in included if name.endswith("/")]
            if not folders:
                break
            next_level = islice(_entries_in(root, folders, found.empty_folders), most_files + 1)
            entries = self._without_own_data(await asyncio.to_thread(list, next_level))
        self._ignored = ignored
        worth_keeping = sorted(name for name in ignored if not is_cache(name))
        if worth_keeping:
            await asyncio.to_thread(_add_small_ignored_files, root, worth_keeping, largest, found)
        return found

    def _without_own_data(self, names: list[str]) -> list[str]:
        return [name for name in names if not name.startswith(self._own_prefix)]


def _add_small_ignored_files(root: Path, ignored: list[str], largest: int, found: NewFiles) -> None:
    by_folder: dict[str, list[str]] = defaultdict(list)
    for name in ignored:
        if not name.endswith("/"):
            by_folder[posixpath.join(posixpath.dirname(name), "*")].append(name)
        elif _is_bulk(root / name):
            found.bulk[name] = _count_entries(root, name)
        else:
            by_folder[name] = list(islice(_files_under(root, name, found), _MOST_COUNTED))
    room_in_files = _MOST_IGNORED
    room_in_bytes = MOST_IGNORED_BYTES
    # Small folders and small files come first, so that as many as possible find room.
    for folder in sorted(by_folder, key=lambda folder: len(by_folder[folder])):
        names = by_folder[folder]
        kept: set[str] = set()
        if len(names) <= min(room_in_files, MOST_IGNORED_IN_A_FOLDER):
            for size, name in sorted((_size(root / name), name) for name in names):
                if size <= min(room_in_bytes, largest):
                    room_in_bytes -= size
                    kept.add(name)
            found.too_large += (name for name in names if name not in kept)
        else:
            found.bulk[folder] = len(names)
        room_in_files -= len(kept)
        found.names += sorted(kept)


def _is_bulk(folder: Path) -> bool:
    return folder.name in _BULK_NAMES or any(os.path.lexists(folder / name) for name in _BULK_MARKERS)


def _files_under(root: Path, folder: str, found: NewFiles) -> Iterator[str]:
    waiting = [folder]
    while waiting:
        for name in _entries_in(root, [waiting.pop()], found.empty_folders):
            if is_cache(name):
                continue
            if not name.endswith("/"):
                yield name
            elif _is_bulk(root / name):
                found.bulk[name] = _count_entries(root, name)
            else:
                waiting.append(name)


def _entries_in(root: Path, folders: Iterable[str], empty_folders: list[str]) -> Iterator[str]:
    """Yield what the folders hold, apart from any `.git`, and note those that hold nothing."""
    for folder in folders:
        try:
            with os.scandir(root / folder) as listing:
                entries = list(listing)
        except OSError:
            continue
        if not entries:
            empty_folders.append(folder)
        for entry in entries:
            if entry.name != ".git":
                yield f"{folder}{entry.name}/" if entry.is_dir(follow_symlinks=False) else folder + entry.name


def _count_entries(root: Path, folder: str) -> int:
    return sum(1 for _ in _entries_in(root, [folder], []))


def _size(path: Path) -> int:
    try:
        return path.lstat().st_size
    except OSError:
        return 0
