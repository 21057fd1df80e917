"""Records the whole workspace as a git tree, at a cost that follows what changed."""

import asyncio
import contextlib
import os
import stat
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from tenon.workspace import disk
from tenon.workspace.checkpoints.changes import FileChange, FileVersion
from tenon.workspace.checkpoints.file_modes import FileModes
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
        folders = (f"{folder}/" for folder in PurePosixPath(change.path).parents[:-1])
        return bool(change.before) or not (self.partial or any(map(self.bulk.__contains__, folders)))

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


class TreeRecorder:
    def __init__(self, store: CheckpointStore, repository: Repository) -> None:
        self._store = store
        self._repository = repository
        self._asked: object = None
        self._finder = NewFileFinder(store.root)
        self.modes = FileModes(store)
        self._too_large_until = 0.0
        self._is_checked = False
        self._last: tuple[tuple[int, int] | None, str] = (None, "")  # the index's stamp, and its tree

    async def record(self) -> TreeSnapshot:
        """Raise `CheckpointTooLargeError` only if nothing at all is recorded."""
        async with self._store.locked("index"):
            self._store.require_known_format()
            if not self._is_checked and await asyncio.to_thread(self._store.remove_emptied):
                self._store.forget_index()
            self._is_checked = True
            try:
                return await self._record_what_fits()
            except CheckpointError:
                await asyncio.to_thread(self._store.remove_emptied)
                self._store.forget_index()
                return await self._record_what_fits()

    async def record_ahead(self) -> None:
        """Spares the next recording its work. Whatever goes wrong is left for that one to report."""
        with contextlib.suppress(CheckpointTooLargeError, CheckpointError, OSError):
            await self.record()
        self._too_large_until = 0.0

    async def changes_between(self, before: TreeSnapshot, after: TreeSnapshot) -> list[FileChange]:
        if (before.id, before.modes) == (after.id, after.modes):
            return []
        modes = self.modes
        old_modes, new_modes = await modes.table(before.modes), await modes.table(after.modes)

        def version(path: str, blob: str, mode: str, unusual: dict[str, int]) -> FileVersion | None:
            return FileVersion(blob, unusual.get(path) or modes.usual(int(mode, 8))) if int(mode, 8) else None

        listing = await self._store.git("diff-tree", "-r", "-z", "--no-renames", before.id, after.id)
        fields = os.fsdecode(listing).split("\0")
        rows = {path: row[1:].split()[:4] for row, path in zip(fields[:-1:2], fields[1::2], strict=True)}
        if only_mode := {path for path, _ in old_modes.items() ^ new_modes.items()} - rows.keys():
            for entry in os.fsdecode(await self._store.git("ls-tree", "-r", "-z", after.id)).split("\0"):
                details, _, path = entry.partition("\t")
                if path in only_mode:
                    mode, _, blob = details.split()
                    rows[path] = [mode, mode, blob, blob]
        kept = {above for name in before.bare_folders for above in PurePosixPath(name, "x").parents}
        changes = (
            FileChange(
                path,
                version(path, old, old_mode, old_modes),
                version(path, new, new_mode, new_modes),
                made_folders=sum(folder not in kept for folder in PurePosixPath(path).parents[:-1]),
            )
            for path, (old_mode, new_mode, old, new) in rows.items()
        )
        return await asyncio.to_thread(list, changes)

    async def blobs_in(self, tree: TreeSnapshot) -> set[str]:
        return {entry.split(maxsplit=3)[2] for entry in await self._names("ls-tree", "-r", "-z", tree.id)}

    async def _record_what_fits(self) -> TreeSnapshot:
        if time.monotonic() >= self._too_large_until:
            try:
                return await self._record(with_new_files=True)
            except (CheckpointTooLargeError, TimeoutError):
                self._too_large_until = time.monotonic() + _RECHECK_AFTER
        # However much a command has made, the files that were recorded before stay covered.
        if self._stamp():
            with contextlib.suppress(TimeoutError):
                return await self._record(with_new_files=False)
        raise CheckpointTooLargeError

    async def _record(self, *, with_new_files: bool) -> TreeSnapshot:
        async with asyncio.timeout(LONGEST_LISTING):
            changed = self._names("diff-files", "--name-only", "-z")
            if with_new_files:
                known, new = await asyncio.gather(changed, self._unrecorded())
            else:
                known, new = await changed, NewFiles()
        names = [*known, *new.names]
        if any(name.endswith(".gitignore") for name in names):
            self._finder.forget_rules()
        present, skipped = await asyncio.to_thread(self._sort_out, names) if names else ({}, {})
        skipped |= {name: disk.time_of(self._store.root / name) for name in new.too_large}
        gone = set(known).difference(present)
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
        if self._last[0] is None or self._last[0] != self._stamp():
            tree = (await self._store.git("write-tree", "--missing-ok")).decode().strip()
            self._last = (self._stamp(), tree)
        return TreeSnapshot(
            self._last[1], skipped, tuple(new.empty_folders), modes, new.bulk, not with_new_files
        )

    async def _add_tracked_files(self, new: NewFiles) -> bool:
        """Record what the project's git tracks among the files left out. Tell whether there was any."""
        root = self._store.root
        left_out = (*(name.removesuffix("*") for name in new.bulk), *new.too_large)
        # The question is slow in a large repository, and its answer rarely changes.
        question = (left_out, await self._repository.state())
        if not left_out or question == self._asked:
            return False
        self._asked = question
        names = [name for name in await tracked_but_ignored(root) if name.startswith(left_out)]
        present, _ = await asyncio.to_thread(self._sort_out, names)
        if present:
            await self.modes.update(present, set())
            await self._add(list(present))
        return bool(present)

    async def _add(self, names: list[str]) -> list[str]:
        """Gives those that git cannot read, as when another program keeps rewriting them."""
        batches, unreadable, failures = [names], list[str](), 0
        while batches:
            batch = batches.pop()
            try:
                await self._update("--add", "--remove", "--replace", names=batch)
            except CheckpointError:
                if (failures := failures + 1) > _MOST_FAILURES:
                    raise
                (self._store.folder / "index.lock").unlink(missing_ok=True)  # left by a git that crashed
                if len(batch) > 1:
                    batches += [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
                    continue
                await self._store.put_bytes(os.urandom(16))  # raises if the fault is the store's
                if unreadable.count(batch[0]) < 2:
                    batches.append(batch)
                unreadable += batch
        return [name for name in set(unreadable) if unreadable.count(name) > 2]

    async def _unrecorded(self) -> NewFiles:
        """Git names a folder with no recorded file as a whole, without looking inside."""
        most = self._most(MOST_FILES)
        listing = await self._store.git("ls-files", "-z", "--others", "--directory")
        if listing.count(0) > most:
            raise CheckpointTooLargeError
        return await self._finder.find(list(names_in(listing)), most, LARGEST_FILE)

    def _most(self, usual: int) -> int:
        return usual * (REPOSITORY_FACTOR if (self._store.root / ".git").exists() else 1)

    async def _names(self, *arguments: str) -> list[str]:
        return list(names_in(await self._store.git(*arguments)))

    async def _update(self, *options: str, names: list[str]) -> None:
        # Many files go into one pack, which is far quicker than a file for each.
        packed = ("-c", "core.bigFileThreshold=1") if len(names) > 200 else ()
        for start in range(0, len(names), _PACK):
            listing = os.fsencode("".join(f"{name}\0" for name in names[start : start + _PACK]))
            await self._store.git(*packed, "update-index", *options, "-z", "--stdin", stdin=listing)

    def _sort_out(self, names: list[str]) -> tuple[dict[str, int], dict[str, int]]:
        """The files to record with their modes, and those that cannot be with their times."""
        present, skipped, size = {}, {}, 0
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
            if (
                disk.is_draft(name)
                or not real_folders[folder]
                or not (is_link or stat.S_ISREG(status.st_mode))
            ):
                continue
            if is_link or (status.st_size <= LARGEST_FILE and os.access(path, os.R_OK)):
                present[name] = status.st_mode
                size += status.st_size
            else:
                skipped[name] = status.st_mtime_ns
        if size > self._most(MOST_BYTES):
            raise CheckpointTooLargeError
        return present, skipped

    def _stamp(self) -> tuple[int, int] | None:
        """Tells whether anyone has written the index since."""
        try:
            with (self._store.folder / "index").open("rb") as index:
                size = index.seek(-20, os.SEEK_END)
                return size, int.from_bytes(index.read())  # its checksum
        except OSError:
            return None
