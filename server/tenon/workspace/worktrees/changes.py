"""Compares a checkout with its base. The task's own repository, which it can write, is never asked."""

import asyncio
import contextlib
import os
import stat
import tempfile
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from tenon.workspace import disk
from tenon.workspace.checkpoints.changes import FileContent, FileVersion
from tenon.workspace.programs import names_in
from tenon.workspace.worktrees.base import BaseStore, Manifest, comparable_mode, version_of
from tenon.workspace.worktrees.folders import FileStatuses, is_folder, walk
from tenon.workspace.worktrees.git import git_names
from tenon.workspace.worktrees.source import is_cache, lies_in
from tenon.workspace.worktrees.untracked import sort_untracked

_CLOCK_STEP = 2  # seconds within which git may take two times of a file for the same
_MOST_NAMED = 5  # files of one ignored folder, beyond which the folder is named


@dataclass(frozen=True)
class Change:
    name: str
    before: FileContent | None  # for a move, what the old name held
    after: FileContent | None
    moved_from: str = ""


class Comparison:
    """One look at a checkout. Use it under the worktree's lock."""

    def __init__(self, home: Path, also: Collection[str] = ()) -> None:
        self._home = home
        self._manifest = Manifest.read(home)
        self._top = home / self._manifest.top
        self._store = BaseStore(self._top, home)
        self._also = [self._manifest.prefix + name for name in also]
        self._compared: Collection[str] = ()
        self._before: dict[str, FileVersion | None] = {}  # of each file that differs
        self._after: dict[str, FileContent | None] = {}
        self._too_large: list[str] = []
        self._ignored: list[str] = []

    async def changes(self) -> list[Change]:
        await self._compare()
        prefix = self._manifest.prefix
        versions = {name: version for name, version in self._before.items() if name.startswith(prefix)}
        contents = await self._store.get_all(filter(None, versions.values()))
        changes = [
            Change(name.removeprefix(prefix), contents[version] if version else None, self._after[name])
            for name, version in sorted(versions.items())
        ]
        return await _join_moves(changes, self._home)

    async def has_changes(self) -> bool:
        await self._compare()
        return any(name.startswith(self._manifest.prefix) for name in self._before)

    async def base_of(self, names: Collection[str]) -> dict[str, FileContent | None]:
        listing = await self._store.git("ls-files", "--stage", "-z")
        base = await asyncio.to_thread(lambda: dict(self._parse_index(listing)) | self._manifest.overrides)
        versions = {name: base.get(self._manifest.prefix + name) for name in names}
        contents = await self._store.get_all(filter(None, versions.values()))
        return {name: contents[version] if version else None for name, version in versions.items()}

    async def left_out(self) -> list[str]:
        """Return the names, from the checkout's top, of what has changed and is not among the changes."""
        await self._compare()
        outside = [name for name in self._before if not name.startswith(self._manifest.prefix)]
        return sorted([*outside, *self._too_large, *await asyncio.to_thread(self._changed_ignored)])

    async def _compare(self) -> None:
        touched, others = await asyncio.gather(
            self._touched(),
            self._store.git("-c", "core.ignoreCase=false", "ls-files", "-z", "-o", "--directory"),
        )
        untracked = [name.rstrip("/") for name in names_in(others)]
        # Git does not list a folder that has taken the place of a file.
        untracked += await asyncio.to_thread(
            lambda: [name for name in touched if is_folder(self._top / name)]
        )
        found = await sort_untracked(untracked, self._top, self._home, self._manifest)
        self._ignored = found.ignored
        ignored = {*found.ignored, *(f"{name}/" for name in found.ignored)}
        copied = set(self._manifest.copied)
        asked_for = [name for name in self._also if lies_in(name, ignored) and not lies_in(name, copied)]
        candidates = dict.fromkeys([*found.new, *asked_for]) | touched | self._manifest.overrides
        self._compared = candidates
        await asyncio.to_thread(self._read, candidates, found.new)

    async def _touched(self) -> dict[str, FileVersion]:
        """Return the index's version of each file that may have changed."""
        index = self._store.folder / "index"
        can_settle = time.time() > index.stat().st_mtime + _CLOCK_STEP
        fields = list(names_in(await self._store.git("diff-files", "-z", "--no-renames")))
        touched = {}
        for details, name in zip(fields[::2], fields[1::2], strict=True):
            mode, _, blob, *_ = details.removeprefix(":").split()
            touched[name] = FileVersion(blob, self._base_mode(name, mode))
        if self._manifest.is_settled:
            return touched
        # A change in the second of the checkout may leave the times as git knows them. Git then compares the
        # bytes, which is slow and misses most permissions. So look once, remember, and let git off.
        touched |= await asyncio.to_thread(self._with_other_mode, await self._store.git("ls-files", "-sz"))
        if can_settle:
            self._manifest.overrides = touched | self._manifest.overrides
            self._manifest.is_settled = True
            await asyncio.to_thread(self._manifest.write, self._home)
            os.utime(index)
        return touched

    def _with_other_mode(self, listing: bytes) -> dict[str, FileVersion]:
        statuses = FileStatuses(self._top)
        found = {}
        for name, version in self._parse_index(listing):
            status = statuses.of(name)
            if status and comparable_mode(status.st_mode) != version.mode:
                found[name] = version
        return found

    def _parse_index(self, listing: bytes) -> Iterator[tuple[str, FileVersion]]:
        for entry in names_in(listing):
            details, _, name = entry.partition("	")
            git_mode, blob, _ = details.split()
            yield name, FileVersion(blob, self._base_mode(name, git_mode))

    def _base_mode(self, name: str, git_mode: str) -> int:
        return self._manifest.modes.get(name) or self._store.usual_mode(int(git_mode, 8))

    def _read(self, candidates: dict[str, FileVersion | None], new: list[str]) -> None:
        statuses = FileStatuses(self._top)
        new_spellings = {disk.spelling_key(Path(name)): name for name in new}
        for name, version in candidates.items():
            path = self._top / name
            status = statuses.of(name)
            # On macOS and Windows, the old name still finds a file of which only the case has changed.
            is_respelt = new_spellings.get(disk.spelling_key(Path(name)), name) != name
            if status and is_respelt and path.name not in os.listdir(path.parent):
                status = None
            if status and status.st_size > disk.MOST_BYTES:
                self._too_large.append(name)
                continue
            content = _content(path, status.st_mode) if status else None
            if version_of(content) != version:
                self._before[name] = version
                self._after[name] = content

    def _changed_ignored(self) -> list[str]:
        changed = [name for name in self._manifest.copied if not os.path.lexists(self._top / name)]
        changed = [name for name in changed if name not in self._manifest.missing]
        for name in self._ignored:
            if is_cache(name):
                continue
            files = list(islice(self._newly_written(name), _MOST_NAMED + 1))
            changed += [f"{name}/"] if len(files) > _MOST_NAMED else files
        return changed

    def _newly_written(self, entry: str) -> Iterator[str]:
        for path in walk(str(self._top / entry), is_cache):
            with contextlib.suppress(OSError):
                status = os.lstat(path)
                is_new = _written_at(status) > self._manifest.set_up_at
                if is_new and not stat.S_ISDIR(status.st_mode):
                    name = Path(path).relative_to(self._top).as_posix()
                    if name not in self._compared:
                        yield name


def _written_at(status: os.stat_result) -> int:
    """Return a time that no program can set, where there is one. On Windows, `st_ctime` is the creation."""
    return max(status.st_mtime_ns, status.st_ctime_ns) if os.name == "nt" else status.st_ctime_ns


def _content(path: Path, mode: int) -> FileContent | None:
    if stat.S_ISLNK(mode):
        return FileContent(os.fsencode(os.readlink(path)), comparable_mode(mode))
    return FileContent(path.read_bytes(), mode) if stat.S_ISREG(mode) else None


async def _join_moves(changes: list[Change], home: Path) -> list[Change]:
    """Make one change of each deleted file and the new file that git finds to be mostly the same."""
    deleted = {change.name: change.before for change in changes if not change.after}
    added = {change.name: change.after for change in changes if not change.before}
    if not deleted or not added:
        return changes
    with tempfile.TemporaryDirectory(dir=home) as scratch:
        await asyncio.to_thread(_write_files, Path(scratch, "a"), deleted)
        await asyncio.to_thread(_write_files, Path(scratch, "b"), added)
        options = ("--no-index", "--find-renames", "--diff-filter=R", "--name-status", "-z")
        fields = await git_names(Path(scratch), f"--git-dir={os.devnull}", "diff", *options, "a", "b")
    pairs = zip(fields[1::3], fields[2::3], strict=True)
    old_names = {new.removeprefix("b/"): old.removeprefix("a/") for old, new in pairs}
    moved = set(old_names.values())
    joined = []
    for change in changes:
        if change.name in old_names:
            old_name = old_names[change.name]
            joined.append(replace(change, before=deleted[old_name], moved_from=old_name))
        elif change.name not in moved:
            joined.append(change)
    return joined


def _write_files(folder: Path, files: dict[str, FileContent | None]) -> None:
    """Write the files that can count as moved. An empty file is like any other, and a link is no text."""
    folder.mkdir()
    for name, content in files.items():
        if content and content.data and not content.is_link:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content.data)
