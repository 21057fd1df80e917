"""Records the whole workspace as a git tree, at a cost that follows what changed."""

import asyncio
import contextlib
import os
import stat
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from tenon.workspace import disk
from tenon.workspace.checkpoints.changes import FileChange, FileVersion
from tenon.workspace.checkpoints.file_modes import FileModes
from tenon.workspace.checkpoints.first_copy import copy_ordinary_files
from tenon.workspace.checkpoints.git_state import Repository
from tenon.workspace.checkpoints.new_files import CheckpointTooLargeError, NewFileFinder, NewFiles
from tenon.workspace.checkpoints.store import CheckpointError, CheckpointStore
from tenon.workspace.programs import names_in
from tenon.workspace.search.git_queries import tracked_but_ignored

MOST_FILES = 100_000  # that are new since the last recording
MOST_BYTES = 1024 * 2**20
REPOSITORY_FACTOR = 2  # What a repository does not ignore is mostly source, and so worth a longer wait.
LARGEST_FILE = 20 * 2**20
LONGEST_LISTING = 10.0  # seconds
_RECHECK_AFTER = 600.0  # seconds for which a folder stays known as too large
_MOST_FAILURES = 60  # of git in one recording, after which the fault is not with a few files
_ATTEMPTS_FOR_A_FILE = 3
_PACK = 10_000  # files; git's time to write one pack grows with their square


@dataclass(frozen=True)
class TreeSnapshot:
    id: str
    skipped: dict[str, int]  # huge or unreadable files, with their times
    bare_folders: tuple[str, ...]  # folders with no recorded file, which a git tree cannot hold
    modes: str  # the id of its table of unusual permissions
    bulk: dict[str, int]  # folders whose ignored files are only counted
    partial: bool  # there were too many new files, so it holds only those recorded before

    def covers(self, change: FileChange, after: "TreeSnapshot") -> bool:
        """Tell whether both trees know the file. One that was left out of either only looks changed."""
        if change.path in self.skipped or change.path in after.skipped:
            return False
        if change.before:
            return True
        folders = PurePosixPath(change.path).parents[:-1]
        return not self.partial and not any(f"{folder}/" in self.bulk for folder in folders)

    def lost_in(self, after: "TreeSnapshot", changes: Sequence[FileChange], root: Path) -> list[str]:
        """Return the names of what has changed or gone since this tree, and cannot be brought back."""
        lost = [name for name in after.skipped if name not in self.skipped and not self.partial]
        lost += (name for name, written in self.skipped.items() if disk.time_of(root / name) != written)
        for name, entries in self.bulk.items():
            folder = name.removesuffix("*")
            if not os.path.isdir(root / folder):
                lost.append(name)
            elif not after.partial and after.bulk.get(name, 0) < entries:
                # Files that are no longer ignored, or no longer too many, count as new in the tree.
                taken_in = sum(not change.before and change.path.startswith(folder) for change in changes)
                if after.bulk.get(name, 0) + taken_in < entries:
                    lost.append(f"some files in {folder or './'}")
        if self.partial or after.partial:
            lost.append("new files, of which there are too many")
        return lost


class _DiffEntry(NamedTuple):
    """One file in git's comparison of two trees. A mode is octal, and 0 where the file does not exist."""

    old_mode: str
    new_mode: str
    old_blob: str
    new_blob: str


class TreeRecorder:
    def __init__(self, store: CheckpointStore, repository: Repository) -> None:
        self._store = store
        self._repository = repository
        self._last_tracked_query: object = None
        self._finder = NewFileFinder(store.root)
        self.modes = FileModes(store)
        self._too_large_until = 0.0
        self._is_checked = False
        self._last_tree = ""
        self._last_tree_stamp: tuple[int, int] | None = None  # of the index that the tree was written from

    async def record(self) -> TreeSnapshot:
        """Record the folder. This raises `CheckpointTooLargeError` only if nothing at all is recorded."""
        async with self._store.locked("index"):
            self._store.require_known_format()
            if not self._is_checked and await asyncio.to_thread(self._store.remove_emptied):
                self._store.forget_index()
            self._is_checked = True
            if not self._index_stamp():
                self._last_tracked_query = None  # Those files went with the index.
            try:
                return await self._record_what_fits()
            except CheckpointError:
                await asyncio.to_thread(self._store.remove_emptied)
                self._store.forget_index()
                return await self._record_what_fits()

    async def record_ahead(self) -> None:
        """Spare the next recording its work. Whatever goes wrong is left for that one to report."""
        with contextlib.suppress(CheckpointTooLargeError, CheckpointError, OSError):
            await self.record()
        self._too_large_until = 0.0

    async def changes_between(self, before: TreeSnapshot, after: TreeSnapshot) -> list[FileChange]:
        if before.id == after.id and before.modes == after.modes:
            return []
        old_modes = await self.modes.table(before.modes)
        new_modes = await self.modes.table(after.modes)
        entries = await self._diff_trees(before, after)
        with_other_mode = {path for path, _ in old_modes.items() ^ new_modes.items()}
        only_mode_changed = with_other_mode - entries.keys()
        if only_mode_changed:
            entries |= await self._unchanged_entries(after, only_mode_changed)
        existing_folders: set[PurePosixPath] = set()
        for name in before.bare_folders:
            existing_folders.update([PurePosixPath(name), *PurePosixPath(name).parents])

        def version(path: str, blob: str, mode_text: str, unusual: dict[str, int]) -> FileVersion | None:
            git_mode = int(mode_text, 8)
            if git_mode == 0:
                return None
            return FileVersion(blob, unusual.get(path) or self.modes.usual(git_mode))

        def change(path: str, entry: _DiffEntry) -> FileChange:
            folders = PurePosixPath(path).parents[:-1]
            return FileChange(
                path,
                before=version(path, entry.old_blob, entry.old_mode, old_modes),
                after=version(path, entry.new_blob, entry.new_mode, new_modes),
                made_folders=sum(folder not in existing_folders for folder in folders),
            )

        return await asyncio.to_thread(lambda: [change(path, entry) for path, entry in entries.items()])

    async def blobs_in(self, tree: TreeSnapshot) -> set[str]:
        entries = await self._names("ls-tree", "-r", "-z", tree.id)  # as "MODE TYPE BLOB PATH"
        return {entry.split(maxsplit=3)[2] for entry in entries}

    async def _diff_trees(self, before: TreeSnapshot, after: TreeSnapshot) -> dict[str, _DiffEntry]:
        listing = await self._store.git("diff-tree", "-r", "-z", "--no-renames", before.id, after.id)
        fields = os.fsdecode(listing).split("\0")
        entries = {}
        for details, path in zip(fields[:-1:2], fields[1::2], strict=True):
            old_mode, new_mode, old_blob, new_blob, _status = details.removeprefix(":").split()
            entries[path] = _DiffEntry(old_mode, new_mode, old_blob, new_blob)
        return entries

    async def _unchanged_entries(self, tree: TreeSnapshot, paths: set[str]) -> dict[str, _DiffEntry]:
        """Return entries for files in which git sees no change."""
        listing = await self._store.git("ls-tree", "-r", "-z", tree.id)
        entries = {}
        for line in os.fsdecode(listing).split("\0"):
            details, _, path = line.partition("\t")
            if path in paths:
                mode, _, blob = details.split()
                entries[path] = _DiffEntry(mode, mode, blob, blob)
        return entries

    async def _record_what_fits(self) -> TreeSnapshot:
        if time.monotonic() >= self._too_large_until:
            try:
                return await self._record(with_new_files=True)
            except (CheckpointTooLargeError, TimeoutError):
                self._too_large_until = time.monotonic() + _RECHECK_AFTER
        # However much a command has made, the files that were recorded before stay covered.
        if self._index_stamp():
            with contextlib.suppress(TimeoutError):
                return await self._record(with_new_files=False)
        raise CheckpointTooLargeError

    async def _record(self, *, with_new_files: bool) -> TreeSnapshot:
        async with asyncio.timeout(LONGEST_LISTING):
            listing_changed = self._names("diff-files", "--name-only", "-z")
            if with_new_files:
                changed, new = await asyncio.gather(listing_changed, self._find_new_files())
            else:
                changed = await listing_changed
                new = NewFiles()
        names = [*changed, *new.names]
        if any(name.endswith(".gitignore") for name in names):
            self._finder.forget_rules()
        if not self._index_stamp():
            most_bytes = self._limit(MOST_BYTES)
            names = await copy_ordinary_files(self._store, self.modes, names, LARGEST_FILE, most_bytes)
        present, skipped = await asyncio.to_thread(self._classify, names) if names else ({}, {})
        skipped |= {name: disk.time_of(self._store.root / name) for name in new.too_large}
        gone = set(changed).difference(present)
        modes = await self.modes.update(present, gone)
        if gone:
            await self._update("--force-remove", names=list(gone))
            # Git does not look into a folder while the index has a file of that name.
            if await asyncio.to_thread(any, (os.path.isdir(self._store.root / name) for name in gone)):
                return await self._record(with_new_files=with_new_files)
        if present:
            unreadable = await self._add(list(present))
            skipped |= {name: disk.time_of(self._store.root / name) for name in unreadable}
        if await self._add_tracked_files(new):
            return await self._record(with_new_files=with_new_files)
        return TreeSnapshot(
            id=await self._write_tree(),
            skipped=skipped,
            bare_folders=tuple(new.empty_folders),
            modes=modes,
            bulk=new.bulk,
            partial=not with_new_files,
        )

    async def _write_tree(self) -> str:
        """Return the index as a tree. Git runs only if the index has changed."""
        if self._last_tree_stamp is None or self._last_tree_stamp != self._index_stamp():
            self._last_tree = (await self._store.git("write-tree", "--missing-ok")).decode().strip()
            self._last_tree_stamp = self._index_stamp()
        return self._last_tree

    async def _add_tracked_files(self, new: NewFiles) -> bool:
        """Record what the project's git tracks among the files left out. Tell whether there was any."""
        root = self._store.root
        left_out = (*(name.removesuffix("*") for name in new.bulk), *new.too_large)
        # The query is slow in a large repository, and its answer rarely changes.
        query = (left_out, await self._repository.state())
        if not left_out or query == self._last_tracked_query:
            return False
        self._last_tracked_query = query
        names = [name for name in await tracked_but_ignored(root) if name.startswith(left_out)]
        present, _ = await asyncio.to_thread(self._classify, names)
        if present:
            await self.modes.update(present, set())
            await self._add(list(present))
        return bool(present)

    async def _add(self, names: list[str]) -> list[str]:
        """Add files to the index. Return those that git cannot read, as when they keep being rewritten."""
        batches = [names]
        failures = 0
        failures_by_name: Counter[str] = Counter()
        while batches:
            batch = batches.pop()
            try:
                await self._update("--add", "--remove", "--replace", names=batch)
            except CheckpointError:
                failures += 1
                if failures > _MOST_FAILURES:
                    raise
                (self._store.folder / "index.lock").unlink(missing_ok=True)  # left by a git that crashed
                if len(batch) > 1:
                    middle = len(batch) // 2
                    batches += [batch[:middle], batch[middle:]]
                    continue
                await self._store.put_bytes(os.urandom(16))  # This raises if the fault is the store's.
                name = batch[0]
                failures_by_name[name] += 1
                if failures_by_name[name] < _ATTEMPTS_FOR_A_FILE:
                    batches.append(batch)
        return [name for name, count in failures_by_name.items() if count >= _ATTEMPTS_FOR_A_FILE]

    async def _find_new_files(self) -> NewFiles:
        most = self._limit(MOST_FILES)
        # Git names a folder with no recorded file as a whole, without looking inside.
        listing = await self._store.git("ls-files", "-z", "--others", "--directory")
        if listing.count(0) > most:
            raise CheckpointTooLargeError
        return await self._finder.find(list(names_in(listing)), most, LARGEST_FILE)

    def _limit(self, usual: int) -> int:
        is_repository = (self._store.root / ".git").exists()
        return usual * REPOSITORY_FACTOR if is_repository else usual

    async def _names(self, *arguments: str) -> list[str]:
        return list(names_in(await self._store.git(*arguments)))

    async def _update(self, *options: str, names: list[str]) -> None:
        # Many files go into one pack, which is far quicker than a file for each.
        packed = ("-c", "core.bigFileThreshold=1") if len(names) > 200 else ()
        for start in range(0, len(names), _PACK):
            listing = os.fsencode("".join(f"{name}\0" for name in names[start : start + _PACK]))
            await self._store.git(*packed, "update-index", *options, "-z", "--stdin", stdin=listing)

    def _classify(self, names: list[str]) -> tuple[dict[str, int], dict[str, int]]:
        """Return the files to record with their modes, and those that must be skipped with their times."""
        present = {}
        skipped = {}
        size = 0
        real_folders: dict[str, bool] = {}
        for name in names:
            path = os.path.normpath(os.path.join(self._store.root, name))
            folder = os.path.dirname(path)
            if folder not in real_folders:
                real_folders[folder] = os.path.realpath(folder) == folder
            try:
                status = os.lstat(path)
            except OSError:
                continue
            is_link = stat.S_ISLNK(status.st_mode)
            is_file_or_link = is_link or stat.S_ISREG(status.st_mode)
            if disk.is_temp_file(name) or not real_folders[folder] or not is_file_or_link:
                continue
            if is_link or (status.st_size <= LARGEST_FILE and os.access(path, os.R_OK)):
                present[name] = status.st_mode
                size += status.st_size
            else:
                skipped[name] = status.st_mtime_ns
        if size > self._limit(MOST_BYTES):
            raise CheckpointTooLargeError
        return present, skipped

    def _index_stamp(self) -> tuple[int, int] | None:
        """Return the index's size and checksum, which change whenever anyone writes it."""
        try:
            with (self._store.folder / "index").open("rb") as index:
                size = index.seek(-20, os.SEEK_END)
                return size, int.from_bytes(index.read())
        except OSError:
            return None
