"""Reads and replaces a file as git sees it: its bytes and its mode, with a link read as a link.

These functions use the disk, so call them in a thread.
"""

import os
import stat
from pathlib import Path

from tenon.workspace import disk
from tenon.workspace.checkpoints.changes import FileContent


def content_at(path: Path) -> FileContent | None:
    """Return what stands at this path, or None if that is nothing, a folder, or a file behind a link."""
    try:
        mode = path.lstat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISDIR(mode) or is_behind_link(path):
        return None
    data = os.fsencode(os.readlink(path)) if stat.S_ISLNK(mode) else disk.read_file(path)
    return None if data is None else FileContent(data, mode)


def is_behind_link(path: Path) -> bool:
    return os.path.realpath(path.parent) != os.path.normpath(path.parent)


def replace_content(path: Path, old: FileContent | None, new: FileContent | None) -> bool:
    """Put `new` at the path. Return False, with nothing changed, if it no longer holds `old`."""
    if is_behind_link(path):
        return False
    if old and new and not (old.is_link or new.is_link):
        if old.data == new.data:
            path.chmod(stat.S_IMODE(new.mode))
            return True
        new_mode = None if new.mode == old.mode else stat.S_IMODE(new.mode)
        if new.mode & ~old.mode & stat.S_IWUSR:
            path.chmod(stat.S_IMODE(old.mode) | stat.S_IWUSR)  # A read-only file would refuse its new bytes.
        return disk.replace_file(path, old.data, new.data, new_mode)

    if content_at(path) != old:
        return False
    if new is None:
        return old is None or disk.remove_file(path, old.data)
    _remove_empty_tree(path)
    if new.is_link:
        disk.make_link(path, new.data)
        return True
    if old is None:
        return disk.replace_file(path, None, new.data, stat.S_IMODE(new.mode))
    path.unlink()
    try:
        return disk.replace_file(path, None, new.data, stat.S_IMODE(new.mode))
    except OSError:
        disk.make_link(path, old.data)
        raise


def _remove_empty_tree(path: Path) -> None:
    """Make room for a file where a folder was. This raises `OSError` if any file is still in it."""
    if path.is_dir() and not path.is_symlink():
        for folder, _, _ in os.walk(path, topdown=False):
            os.rmdir(folder)
