"""Compares a checkout with its base. The task's own repository, which it can write, plays no part."""

import asyncio
import contextlib
import os
import posixpath
import stat
import time
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

from tenon.workspace import disk
from tenon.workspace.checkpoints.changes import FileContent, FileVersion
from tenon.workspace.programs import names_in
from tenon.workspace.worktrees.base import BaseStore, Manifest, comparable_mode, version_of
from tenon.workspace.worktrees.changes import Change, join_moves
from tenon.workspace.worktrees.folders import FileStatuses, is_folder, walk
from tenon.workspace.worktrees.git import WorktreeError
from tenon.workspace.worktrees.source import is_cache, lies_in
from tenon.workspace.worktrees.untracked import ignored_among, sort_untracked

_CLOCK_STEP = 1.1  # seconds; git compares a file's times in whole seconds, by a clock that lags a little
_MOST_NAMED = 5  # files of one ignored folder, beyond which the folder is named


class Comparison:
    """One look at a checkout. Use it under the worktree's lock."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._manifest = Manifest.read(home)
        self._top = home / self._manifest.top
        self._store = BaseStore(self._top, home)
        self._compared: Collection[str] = ()
        self._before: dict[str, FileVersion | None] = {}  # of each file that differs
        self._after: dict[str, FileContent | None] = {}
        self._withheld: list[str] = []  # changed, but too large or not by the task
        self._ignored: list[str] = []
        self._new_folders: list[str] = []

    @classmethod
    async def of(cls, home: Path) -> "Comparison":
        comparison = cls(home)
        await comparison._compare()
        return comparison

    async def changes(self) -> list[Change]:
        prefix = self._manifest.prefix
        versions = {name: version for name, version in self._before.items() if name.startswith(prefix)}
        contents = await self._store.get_all(filter(None, versions.values()))
        changes = [
            Change(name.removeprefix(prefix), contents[version] if version else None, self._after[name])
            for name, version in sorted(versions.items())
        ]
        return await join_moves(changes, self._home)

    async def left_out(self) -> list[str]:
        """Return the names, from the checkout's top, of what has changed and is not among the changes."""
        outside = [name for name in self._before if not name.startswith(self._manifest.prefix)]
        repositories = await asyncio.to_thread(
            self._new_repositories, await self._store.git("ls-files", "-z")
        )
        ignored = await asyncio.to_thread(self._changed_ignored, [*self._ignored, *repositories])
        return sorted({*outside, *self._withheld, *ignored})

    async def out_of_reach(self) -> list[str]:
        """Return the task's changes that git would take and a merge cannot: outside the project, or huge."""
        manifest = self._manifest
        outside = [name for name in self._before if not name.startswith(manifest.prefix)]
        # The copied files that git does not ignore are those which were huge from the start.
        copied = [name for name in manifest.unrecorded if (self._top / name).is_file()]
        names = changed_by_task([*outside, *self._withheld, *copied], self._top, manifest)
        copied = [name for name in names if name in manifest.unrecorded]
        ignored = await ignored_among(copied, self._top, self._home, manifest.repositories)
        return sorted(set(names) - ignored)

    def _new_repositories(self, listing: bytes) -> list[str]:
        """Return each `.git` that the worktree was not made with. Git lists none of them."""
        parents = {posixpath.dirname(name) for name in names_in(listing)}
        parents |= {above.as_posix() for name in parents for above in Path(name).parents[:-1]}
        own = {name.rstrip("/") for name in self._manifest.repositories}
        statuses = FileStatuses(self._top)
        return list(filter(statuses.of, (f"{name}/.git" for name in {*parents, *self._new_folders} - own)))

    async def _compare(self) -> None:
        if not is_folder(self._top):  # Or a merge would delete each of the user's files.
            raise WorktreeError(f"The worktree {self._top} was deleted. Discard the task to go on.")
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
        self._new_folders = found.folders
        candidates = dict.fromkeys(found.new) | touched | self._manifest.overrides
        self._compared = candidates
        await asyncio.to_thread(self._read, candidates, found.new)

    async def _touched(self) -> dict[str, FileVersion]:
        """Return the index's version of each file that may have changed."""
        index = self._store.folder / "index"
        can_settle = time.time() > int(index.stat().st_mtime) + _CLOCK_STEP
        fields = list(names_in(await self._store.git("diff-files", "-z", "--no-renames")))
        touched = {}
        for details, name in zip(fields[::2], fields[1::2], strict=True):
            mode, _, blob, *_ = details.removeprefix(":").split()
            touched[name] = FileVersion(blob, self._base_mode(name, mode))
        if self._manifest.is_settled:
            return touched
        # A change in the second of the checkout may leave the times as git knows them. Git then compares the
        # bytes, which is slow and misses most permissions. So check every mode here. When that second is
        # over, keep what was found, and date the index later so that git trusts the times of all other files.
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
        for entry in names_in(listing):
            details, _, name = entry.partition("\t")
            git_mode, blob, _ = details.split()
            mode = self._base_mode(name, git_mode)
            status = statuses.of(name)
            if status and comparable_mode(status.st_mode) != mode:
                found[name] = FileVersion(blob, mode)
        return found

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
                self._withheld.append(name)
                continue
            content = _content(path, status.st_mode) if status else None
            if name in self._manifest.setup_output:
                output = self._manifest.setup_output[name]
                if version_of(content) == output:
                    continue
                if self._users_version(name) == output:  # They have run the same setup.
                    version = output
            if version_of(content) == version:
                continue
            if version and status and self._was_cut_short(status):
                self._withheld.append(name)
                continue
            self._before[name] = version
            self._after[name] = content

    def _users_version(self, name: str) -> FileVersion | None:
        path = Path(self._manifest.root, name.removeprefix(self._manifest.prefix))
        with contextlib.suppress(OSError):
            return version_of(_content(path, path.lstat().st_mode))
        return None

    def _was_cut_short(self, status: os.stat_result) -> bool:
        """Tell whether a file is empty though nothing wrote it since the checkout, as after a power cut."""
        return status.st_size == 0 and _written_at(status) <= self._manifest.made_at

    def _changed_ignored(self, entries: list[str]) -> list[str]:
        changed = [name for name in self._manifest.unrecorded if not os.path.lexists(self._top / name)]
        changed = [name for name in changed if name not in self._manifest.missing]
        brought_back = set(self._manifest.brought_back)
        for name in entries:
            if is_cache(name):
                continue
            files = list(islice(self._newly_written(name, brought_back), _MOST_NAMED + 1))
            changed += [f"{name}/"] if len(files) > _MOST_NAMED else files
        return changed

    def _newly_written(self, entry: str, brought_back: set[str]) -> Iterator[str]:
        for path in walk(str(self._top / entry), is_cache):
            with contextlib.suppress(OSError):
                status = os.lstat(path)
                is_new = _written_at(status) > self._manifest.set_up_at
                if (is_new or brought_back) and not stat.S_ISDIR(status.st_mode):
                    name = Path(path).relative_to(self._top).as_posix()
                    if name not in self._compared and (is_new or lies_in(name, brought_back)):
                        yield name


def changed_by_task(names: list[str], top: Path, manifest: Manifest) -> list[str]:
    """Return these names without the files that nothing has written since the worktree was set up."""
    statuses = FileStatuses(top)

    def is_untouched(name: str) -> bool:
        status = statuses.of(name)
        if status is None or stat.S_ISDIR(status.st_mode) or name in manifest.brought_back:
            return False
        return _written_at(status) <= manifest.set_up_at

    return [name for name in names if not is_untouched(name)]


def _written_at(status: os.stat_result) -> int:
    """Return a time that no program can set, where there is one. On Windows, `st_ctime` is the creation."""
    return max(status.st_mtime_ns, status.st_ctime_ns) if os.name == "nt" else status.st_ctime_ns


def _content(path: Path, mode: int) -> FileContent | None:
    if stat.S_ISLNK(mode):
        return FileContent(os.fsencode(os.readlink(path)), comparable_mode(mode))
    with contextlib.suppress(FileNotFoundError):  # One of the task's commands may still be running.
        if stat.S_ISREG(mode):
            return FileContent(path.read_bytes(), mode)
    return None
