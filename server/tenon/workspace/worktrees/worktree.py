"""A task's own copy of the project.

Each has a home in the project's data folder, which holds:

    NAME/           the checkout, with a repository of its own. This is all that the task may write.
    borrowed.git/   hard links to the objects of the user's repositories
    base.git/       the bytes that the files are compared with
    private.d/      whatever else must go when the worktree does
    manifest.json   written last and deleted first, so that a home without it is only a crash's leftover
"""

import asyncio
import contextlib
import os
import posixpath
import secrets
import shutil
from collections.abc import AsyncIterator, Mapping
from functools import cached_property
from pathlib import Path

import filelock

from tenon.config.directories import data_dir, make_private_dir, project_dir, project_folders
from tenon.core.errors import ToolError, UsageError
from tenon.workspace.checkpoints.changes import FileContent
from tenon.workspace.files import Files
from tenon.workspace.worktrees import folders, kept
from tenon.workspace.worktrees.base import BASE, MANIFEST, BaseStore, Manifest
from tenon.workspace.worktrees.changes import Change
from tenon.workspace.worktrees.comparison import Comparison, changed_by_task
from tenon.workspace.worktrees.creation import fill
from tenon.workspace.worktrees.git import WorktreeError, git
from tenon.workspace.worktrees.repository import shelved_refs
from tenon.workspace.worktrees.untracked import BORROWED, borrowed_repository

_PRIVATE = "private.d"
_RETIRED = ".retired"


class Worktree:
    def __init__(self, root: Path, id: str, project_root: Path | None = None) -> None:
        """Name the copy of `root`, which need not exist. It is kept with the data of `project_root`."""
        self.root = root
        self.id = id
        self.project_root = project_root or root
        self.home = _homes(self.project_root) / id
        self.borrowed = self.home / BORROWED  # Git in the checkout reads this, and nothing may write it.
        self.private = self.home / _PRIVATE

    @classmethod
    def containing(cls, path: Path) -> "Worktree | None":
        """Return the existing worktree in which this path lies."""
        for home in (path, *path.parents):
            if home.parent.name == "worktrees" and home.is_relative_to(data_dir()):
                with contextlib.suppress(WorktreeError, OSError):
                    manifest = Manifest.read(home)
                    return cls(Path(manifest.root), home.name, Path(manifest.project_root))
        return None

    @property
    def exists(self) -> bool:
        return (self.home / MANIFEST).exists()

    @property
    def top(self) -> Path:
        """The checkout of the whole repository."""
        return self.home / self._layout[0]

    @property
    def folder(self) -> Path:
        """The copy of `root`, where the task works."""
        return self.top / self._layout[1]

    @property
    def source_top(self) -> Path:
        """The user's folder of which `top` is the copy."""
        return (self.root, *self.root.parents)[self._layout[1].count("/")]

    @property
    def git_folders(self) -> list[Path]:
        """The task's own repositories: the top's, and one for each submodule."""
        repositories = Manifest.read(self.home).repositories if self.exists else [""]
        return [self.top / name / ".git" for name in repositories]

    @property
    def missing(self) -> list[str]:
        """What the user's folder has and the copy lacks, in whole or in part. A folder ends in a slash."""
        names = [self._from_folder(name) for name in Manifest.read(self.home).missing]
        return sorted(names, key=lambda name: (name.rstrip("/").count("/"), name))

    async def create(self, unsaved: Mapping[Path, bytes]) -> None:
        """Copy the user's present state, with these bytes in place of the disk's, unless that was done."""
        async with self._locked():
            if self.exists:
                return
            await require_possible(self.root)
            try:
                # A git that a killed Tenon started may still be writing there, so it is moved away first.
                await folders.delete(self._set_aside())
                if any(not os.path.isdir(path) for path in self.home.rglob("*")):
                    raise WorktreeError(f"Cannot delete the old worktree in {self.home}. Delete it yourself.")
                make_private_dir(self.home)
                manifest = Manifest(str(self.root), str(self.project_root), *self._layout)
                await fill(self.home, manifest, self.source_top, unsaved)
                manifest.made_at = await self._next_file_time()
                manifest.set_up_at = manifest.made_at
                manifest.write(self.home)
            except BaseException:
                await folders.delete(self.home)
                raise

    async def mark_set_up(self) -> None:
        """Note that the ignored files so far, such as installed packages, are not the task's work."""
        async with self._locked():
            manifest = Manifest.read(self.home)
            manifest.set_up_at = await self._next_file_time()
            manifest.write(self.home)

    async def changes(self) -> list[Change]:
        """Return how the files in `folder` differ from the base, whether or not the task committed them."""
        async with self._locked():
            comparison = await Comparison.of(self.home)
            return await comparison.changes()

    async def left_out(self) -> list[str]:
        """Return what else has changed: files that are ignored, included, huge or outside `folder`."""
        async with self._locked():
            comparison = await Comparison.of(self.home)
            return [self._from_folder(name) for name in await comparison.left_out()]

    async def out_of_reach(self) -> list[str]:
        """Return the part of `left_out` that is work: files outside `folder`, or huge and not ignored."""
        async with self._locked():
            comparison = await Comparison.of(self.home)
            return [self._from_folder(name) for name in await comparison.out_of_reach()]

    async def compare(self) -> tuple[list[Change], list[str]]:
        """Return both `changes` and `left_out`, from one look at the files."""
        async with self._locked():
            comparison = await Comparison.of(self.home)
            changes = await comparison.changes()
            return changes, [self._from_folder(name) for name in await comparison.left_out()]

    async def move_base(self, files: Mapping[str, FileContent | None]) -> None:
        """Compare these files with this content from now on. The checkout is not touched."""
        async with self._locked():
            manifest = Manifest.read(self.home)
            from_top = {manifest.prefix + name: content for name, content in files.items()}
            manifest.overrides |= await BaseStore(self.top, self.home).put_named(from_top)
            for name in from_top:
                manifest.setup_output.pop(name, None)
            manifest.write(self.home)

    async def note_setup_output(self, files: Mapping[str, FileContent | None]) -> None:
        """Count these files as unchanged while they hold this. Once they change, all of it is work."""
        async with self._locked():
            manifest = Manifest.read(self.home)
            from_top = {manifest.prefix + name: content for name, content in files.items()}
            manifest.setup_output |= await BaseStore(self.top, self.home).put_named(from_top)
            manifest.write(self.home)

    async def shelved(self) -> list[str]:
        """Return the task's stash and branches that hold commits which are not in its files."""
        if not self.exists:
            return []
        names = []
        for number, prefix in enumerate(Manifest.read(self.home).repositories):
            refs = await shelved_refs(self.top / prefix, borrowed_repository(self.home, number))
            names += [f"{ref} in {prefix}" if prefix else ref for ref in refs]
        return names

    async def retire(self) -> None:
        """End the worktree at once, and leave its files for `sweep` to delete."""
        async with self._locked():
            (self.home / MANIFEST).unlink(missing_ok=True)
            self._set_aside()

    async def keep_aside(self, turn: int, left_out: list[str]) -> Path:
        """End the worktree, but keep its files for 30 days. Return where the copy of `folder` is now."""
        place = kept.place_of(self.home, turn)
        folder = place / self.folder.relative_to(self.home)
        names = [posixpath.normpath(self._layout[1] + name) for name in left_out]
        if await self.shelved():
            names += [path.relative_to(self.top).as_posix() for path in self.git_folders]
        async with self._locked():
            manifest = Manifest.read(self.home)
            kept.keep(self.home, place, changed_by_task(names, self.top, manifest))
        return folder

    async def bring_back(self, turn: int) -> None:
        """Take in what `keep_aside` has kept at this turn, unless that has expired."""
        async with self._locked():
            await kept.bring_back(kept.place_of(self.home, turn), self.home)

    def has_kept(self, turn: int) -> bool:
        return kept.place_of(self.home, turn).exists()

    async def remove(self) -> None:
        await self.retire()
        await _sweep(self.home.parent)

    def _set_aside(self) -> Path:
        """Free the home's name, and return where its files are now."""
        try:
            return self.home.rename(self.home.with_name(secrets.token_hex(8) + _RETIRED))
        except OSError:  # There is none, or Windows refuses since a program is working in it.
            return self.home

    @cached_property
    def _layout(self) -> tuple[str, str]:
        """The checkout's name and the project's prefix in it, which outlast a change of the repository."""
        with contextlib.suppress(WorktreeError):
            manifest = Manifest.read(self.home)
            return manifest.top, manifest.prefix
        top = project_folders(self.root)[0]
        prefix = "".join(f"{part}/" for part in self.root.relative_to(top).parts)
        # Tools such as Docker Compose go by the folder's name, so it is kept unless it is one of ours.
        is_usable = top.name not in ("", MANIFEST, BORROWED, BASE, _PRIVATE)
        return top.name if is_usable else "project", prefix

    def _from_folder(self, name: str) -> str:
        relative = posixpath.relpath(f"/{name}", f"/{self._layout[1]}")
        return f"{relative}/" if name.endswith("/") else relative

    async def _next_file_time(self) -> int:
        """Return a time that no file written so far is past, and that every later one will be."""
        self.home.touch()
        now = self.home.stat().st_mtime_ns
        while self.home.stat().st_mtime_ns == now:
            await asyncio.sleep(0.002)
            self.home.touch()
        return now

    @contextlib.asynccontextmanager
    async def _locked(self) -> AsyncIterator[None]:
        """Exclude other tasks and processes, and put the system's errors into words for the user."""
        try:
            lock = _lock_of(self.home)
            while not _try_to_acquire(lock):
                await asyncio.sleep(0.02)
            try:
                yield
            finally:
                lock.release()
        except OSError as error:
            where = f" ({error.filename})" if error.filename else ""
            raise WorktreeError(f"Cannot use the worktree in {self.home}: {error.strerror}{where}.") from None


async def require_possible(root: Path, instead: str = "or run the task without a worktree") -> None:
    """Raise an error that says why, if this folder cannot have a worktree. `instead` ends its advice."""
    if not shutil.which("git"):
        raise UsageError(f"A worktree needs the git program. Install git, {instead}.")
    top = project_folders(root)[0]
    if not os.path.lexists(top / ".git"):
        raise UsageError(
            f"A worktree needs a git repository, and {root} is not in one. "
            f"Run `git init` and make a commit, {instead}."
        )
    if not await git(top, "rev-parse", "--quiet", "--verify", "HEAD"):
        raise UsageError(f"A worktree needs a commit, and this repository has none yet. Make one, {instead}.")
    if root != top and await git(root, "check-ignore", "."):
        raise UsageError(
            f"The git repository in {top} ignores this folder, so a worktree would not have its files. "
            f"Run `git init` here and make a commit, {instead}."
        )


async def unsaved_bytes(files: Files) -> dict[Path, bytes]:
    """Return what each unsaved buffer would put on the disk if the user saved it now."""
    unsaved = {}
    for buffer in files.stale_on_disk():
        try:
            snapshot = await files.read(buffer.path)
            if snapshot.text is not None:
                unsaved[buffer.path] = snapshot.codec.encode(snapshot.text)
        except (ToolError, UnicodeEncodeError):
            unsaved[buffer.path] = buffer.text.encode(errors="replace")
    return unsaved


async def sweep(project_root: Path) -> None:
    """Delete the files of retired worktrees, and whatever a crash has left half made or half removed."""
    await _sweep(_homes(project_root))
    await kept.expire(_homes(project_root))


async def _sweep(homes: Path) -> None:
    for home in list(homes.glob("*")):
        if home.suffix == _RETIRED:
            await folders.delete(home)
            continue
        lock = _lock_of(home)
        if not (home / MANIFEST).exists() and _try_to_acquire(lock):
            try:
                if not (home / MANIFEST).exists():  # It may have been finished just before the lock was got.
                    await folders.delete(home)
            finally:
                lock.release()


def worktree_ids(project_root: Path) -> list[str]:
    return [home.name for home in _homes(project_root).glob("*")]


def _homes(project_root: Path) -> Path:
    return project_dir(project_root) / "worktrees"


def _lock_of(home: Path) -> filelock.BaseFileLock:
    folder = make_private_dir(home.parent.with_name("worktree-locks"))
    return filelock.FileLock(folder / home.name, thread_local=False)


def _try_to_acquire(lock: filelock.BaseFileLock) -> bool:
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        return False
    return True
