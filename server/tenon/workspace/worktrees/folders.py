"""Copying, linking and deleting many files, off the event loop."""

import asyncio
import contextlib
import ctypes
import os
import shutil
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

_BATCH = 500  # files that are handled between two chances to cancel
_FICLONE = 0x40049409  # Linux's request to share a file's blocks


async def for_each(items: Iterable[T], action: Callable[[T], object]) -> None:
    """Do the action for each item in a thread. Once this is cancelled, the thread writes nothing more."""
    remaining = iter(items)

    def do_batch() -> bool:
        return len([action(item) for item in islice(remaining, _BATCH)]) == _BATCH

    has_more = True
    while has_more:
        batch = asyncio.ensure_future(asyncio.to_thread(do_batch))
        try:
            has_more = await asyncio.shield(batch)
        finally:
            await asyncio.gather(batch, return_exceptions=True)


def walk(path: str, skipping: Callable[[str], bool] = lambda name: False) -> Iterator[str]:
    """Yield the path and then all below it, each folder before its entries. No link is followed."""
    yield path
    if is_folder(path):
        with contextlib.suppress(OSError):
            for name in os.listdir(path):
                if not skipping(name):
                    yield from walk(os.path.join(path, name), skipping)


def is_folder(path: str | Path) -> bool:
    """Tell whether the path is a folder itself, and neither a link nor a Windows junction to one."""
    try:
        status = os.lstat(path)
    except OSError:
        return False
    is_junction = getattr(status, "st_reparse_tag", 0) == 0xA0000003
    return stat.S_ISDIR(status.st_mode) and not is_junction


async def copy(source: Path, target: Path) -> bool:
    """Copy a file, a link or a folder with its times and modes. Return whether all of it could be read."""
    unreadable = []

    def copy_entry(path: str) -> None:
        destination = str(target) + path.removeprefix(str(source))
        if is_folder(path):
            os.makedirs(destination, exist_ok=True)
            if not os.access(path, os.R_OK):
                unreadable.append(path)
        elif os.path.islink(path) or os.path.isdir(path):
            try:
                os.symlink(os.readlink(path), destination, target_is_directory=os.path.isdir(path))
            except OSError:  # Windows lets few users make links.
                unreadable.append(path)
        # A file named .git would lead git from the copy to one of the user's repositories.
        elif os.path.isfile(path) and os.path.basename(path) != ".git":
            try:
                _clone_file(path, destination)
            except (FileNotFoundError, PermissionError):
                unreadable.append(path)

    target.parent.mkdir(parents=True, exist_ok=True)
    await for_each(walk(str(source)), copy_entry)
    return not unreadable


def link_or_copy(source: str, target: str) -> None:
    """Give a file that never changes a second name. On another file system that takes a copy."""
    try:
        os.link(source, target)
    except FileExistsError:
        return
    except OSError:
        _clone_file(source, target)


def _clone_file(source: str, target: str) -> None:
    """Copy a file, by copy-on-write where the file system can."""
    if not _share_blocks(source, target):
        shutil.copyfile(source, target)
    shutil.copystat(source, target)


def _share_blocks(source: str, target: str) -> bool:
    if sys.platform == "darwin":
        return bool(ctypes.CDLL(None).clonefile(os.fsencode(source), os.fsencode(target), 0) == 0)
    if sys.platform == "linux":
        import fcntl

        with open(source, "rb", 0) as old, open(target, "wb", 0) as new, contextlib.suppress(OSError):
            fcntl.ioctl(new, _FICLONE, old.fileno())
            return True
    return False


async def delete(folder: Path) -> None:
    """Delete as much of the folder as can be deleted, read-only parts included."""
    subfolders = []

    def delete_entry(path: str) -> None:
        with contextlib.suppress(OSError):
            if is_folder(path):
                subfolders.append(path)
                os.chmod(path, 0o700)  # Go's module cache, for one, is read-only.
                return
            try:
                os.unlink(path)
            except PermissionError:
                if sys.platform == "win32":  # It deletes no read-only file, which git's objects are.
                    os.chmod(path, stat.S_IWRITE)
                    os.unlink(path)

    def delete_emptied(path: str) -> None:
        with contextlib.suppress(OSError):
            os.rmdir(path)

    await for_each(walk(str(folder)), delete_entry)
    await for_each(reversed(subfolders), delete_emptied)


class FileStatuses:
    """Looks at files by their names in git. None is found behind a linked folder or above the top."""

    def __init__(self, top: Path) -> None:
        self._top = str(top)
        self._real_folders = {"": True}

    def of(self, name: str) -> os.stat_result | None:
        folder, _, last_part = name.rpartition("/")
        if not self._is_real_folder(folder) or last_part == ".." or name.startswith("/"):
            return None
        try:
            return os.lstat(f"{self._top}/{name}")
        except (FileNotFoundError, NotADirectoryError):
            return None

    def _is_real_folder(self, name: str) -> bool:
        if name not in self._real_folders:
            self._real_folders[name] = self.of(name) is not None and is_folder(f"{self._top}/{name}")
        return self._real_folders[name]
