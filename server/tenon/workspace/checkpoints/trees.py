"""Records the whole workspace as a git tree, at a cost that follows what changed."""

import asyncio
import contextlib
import os
import stat
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from tenon.config.places import data_dir
from tenon.workspace import disk
from tenon.workspace.checkpoints.changes import FileChange, Version
from tenon.workspace.checkpoints.modes import Modes
from tenon.workspace.checkpoints.store import CheckpointError, Store
from tenon.workspace.programs import names_in

MOST_FILES = 100_000  # that are new since the last recording
MOST_BYTES = 1024 * 2**20
REPOSITORY_FACTOR = 2  # What a repository does not ignore is mostly source, and so worth a longer wait.
LARGEST_FILE = 20 * 2**20
LONGEST_LISTING = 5.0  # seconds
_RECHECK_AFTER = 600.0  # seconds for which a folder stays known as too large
_MOST_FAILURES = 60  # of git in one recording, after which the fault is not with a few files
_PACK = 10_000  # files; git's time to write one pack grows with their square
_EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"


class TooLarge(Exception):
    pass


@dataclass(frozen=True)
class Tree:
    id: str
    skipped: dict[str, int] = field(default_factory=dict)  # huge or unreadable files, with their times
    bare_folders: tuple[str, ...] = ()  # folders with no recorded file, which a git tree cannot hold
    modes: str = ""  # the id of its table of unusual permissions


class Trees:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.modes = Modes(store)
        self._too_large_until = 0.0
        self._is_checked = False
        self._last: tuple[tuple[int, int] | None, str] = (None, "")  # the index's stamp, and its tree

    async def record(self) -> Tree:
        if time.monotonic() < self._too_large_until:
            raise TooLarge
        try:
            async with self._store.locked("index"):
                self._store.require_known_format()
                if not self._is_checked and await asyncio.to_thread(self._store.remove_emptied):
                    self._store.forget_index()
                self._is_checked = True
                try:
                    return await self._record()
                except CheckpointError:
                    await asyncio.to_thread(self._store.remove_emptied)
                    self._store.forget_index()
                    return await self._record()
        except (TooLarge, TimeoutError):
            self._too_large_until = time.monotonic() + _RECHECK_AFTER
            raise TooLarge from None

    async def record_ahead(self) -> None:
        """Spares the next recording its work. Whatever goes wrong is left for that one to report."""
        with contextlib.suppress(TooLarge, CheckpointError, OSError):
            await self.record()
        self._too_large_until = 0.0

    async def changes_between(self, before: Tree, after: Tree) -> list[FileChange]:
        if (before.id, before.modes) == (after.id, after.modes):
            return []
        modes = self.modes
        old_modes, new_modes = await modes.table(before.modes), await modes.table(after.modes)

        def version(path: str, blob: str, mode: str, unusual: dict[str, int]) -> Version | None:
            return Version(blob, unusual.get(path) or modes.usual(int(mode, 8))) if int(mode, 8) else None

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

    async def blobs_in(self, tree: Tree) -> set[str]:
        return {entry.split(maxsplit=3)[2] for entry in await self._names("ls-tree", "-r", "-z", tree.id)}

    async def ignored_in(self, tree: Tree, names: list[str]) -> set[str]:
        """Those that the tree's own .gitignore files hide."""
        entries = await self._names("ls-tree", "-r", "-z", tree.id)
        rules = [one for one in entries if one.endswith(("\t.gitignore", "/.gitignore"))]
        with tempfile.TemporaryDirectory(dir=self._store.folder) as scratch:
            past = Store(Path(scratch, "files"), Path(scratch, "git"))
            past.root.mkdir()
            for rule in rules:
                details, _, name = rule.partition("\t")
                (past.root / name).parent.mkdir(parents=True, exist_ok=True)
                (past.root / name).write_bytes(await self._store.git("cat-file", "blob", details.split()[2]))
            listing = "".join(f"100644 {_EMPTY_BLOB}\t{name}\0" for name in names)
            await past.git("update-index", "-z", "--index-info", stdin=os.fsencode(listing))
            hidden = await past.git("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
        return set(os.fsdecode(hidden).split("\0")[:-1])

    async def _record(self) -> Tree:
        async with asyncio.timeout(LONGEST_LISTING):
            known, (new, folders) = await asyncio.gather(
                self._names("diff-files", "--name-only", "-z"), self._unrecorded()
            )
        present, skipped = await asyncio.to_thread(self._sort_out, [*known, *new])
        gone = set(known).difference(present)
        modes = await self.modes.update(present, gone)
        if gone:
            await self._update("--force-remove", names=list(gone))
            # Git does not look into a folder while the index has a file of that name.
            if await asyncio.to_thread(any, (os.path.isdir(self._store.root / name) for name in gone)):
                return await self._record()
        if present:
            skipped |= dict.fromkeys(await self._add(list(present)), time.time_ns())
            if folders:
                folders = [name for name in await self._others("--directory") if name.endswith("/")]
        if self._last[0] is None or self._last[0] != self._stamp():
            tree = (await self._store.git("write-tree", "--missing-ok")).decode().strip()
            self._last = (self._stamp(), tree)
        return Tree(self._last[1], skipped, tuple(folders), modes)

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

    async def _unrecorded(self) -> tuple[list[str], list[str]]:
        """New files, and the folders that hold no recorded file."""
        names = await self._others("--directory")
        folders = [name for name in names if name.endswith("/")]
        files = dict.fromkeys(name for name in names if not name.endswith("/"))  # in git's order
        seeds: list[str] = []
        below = folders
        try:
            while below:
                names = await self._others("--", *(below if len(below) < 100 else ()))
                files |= dict.fromkeys(name for name in names if not name.endswith("/"))
                if len(files) > self._most(MOST_FILES):
                    raise TooLarge
                # Git stops at a nested repository, unless the index names a file inside it.
                if below := [
                    name for name in names if name.endswith("/") and f"{name}.tenon-seed" not in seeds
                ]:
                    seeds += (f"{name}.tenon-seed" for name in below)
                    entries = "".join(f"100644 {_EMPTY_BLOB}\t{seed}\0" for seed in seeds)
                    await self._store.git("update-index", "-z", "--index-info", stdin=os.fsencode(entries))
        finally:
            if seeds:
                await self._update("--force-remove", names=seeds)
        return list(files), folders

    async def _others(self, *arguments: str) -> list[str]:
        root, excluded = self._store.root, []
        if (private_rules := root / ".git/info/exclude").is_file():
            excluded.append(f"--exclude-from={private_rules}")
        if data_dir().is_relative_to(root):
            excluded.append(f"--exclude=/{(data_dir() / 'projects').relative_to(root).as_posix()}/")
        listing = await self._store.git(
            "ls-files", "-z", "--others", "--exclude-standard", *excluded, *arguments
        )
        if listing.count(0) > self._most(MOST_FILES):
            raise TooLarge
        return list(names_in(listing))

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
            raise TooLarge
        return present, skipped

    def _stamp(self) -> tuple[int, int] | None:
        """Tells whether anyone has written the index since."""
        try:
            with (self._store.folder / "index").open("rb") as index:
                size = index.seek(-20, os.SEEK_END)
                return size, int.from_bytes(index.read())  # its checksum
        except OSError:
            return None
