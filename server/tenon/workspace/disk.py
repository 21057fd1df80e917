"""Reading and replacing one file on disk, so that it is always wholly old or wholly new."""

import contextlib
import errno
import hashlib
import os
import shutil
import stat
from pathlib import Path

from tenon.core.errors import ToolError

MOST_BYTES = 256 * 2**20


def read_file(path: Path) -> bytes | None:
    """None if there is no such file."""
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISDIR(status.st_mode):
        raise ToolError(f"{path.name} is a folder. Use list_files to see what it holds.")
    if not stat.S_ISREG(status.st_mode):
        raise ToolError(f"{path.name} is a special file (a pipe, socket or device), not a regular one.")
    if status.st_size > MOST_BYTES:
        raise ToolError(
            f"{path.name} has {status.st_size >> 20:,} MB, over the limit of {MOST_BYTES >> 20} MB. "
            "Use search_files, or a command such as head."
        )
    return path.read_bytes()


def replace_file(path: Path, old: bytes | None, new: bytes, mode: int | None = None) -> bool:
    """False, with nothing changed, if the file no longer holds `old`."""
    if old is not None and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
        raise PermissionError(errno.EACCES, "The file is read-only", str(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = draft_of(path)
    try:
        _write_draft(draft, new, like=None if old is None else path)
        if mode is not None:
            draft.chmod(mode)
        if read_file(path) != old:
            return False
        if old is not None and path.stat().st_nlink > 1:
            # Renaming would part the file from its other names. The draft has shown that there is room.
            draft.unlink()
            _overwrite(path, new)
        else:
            os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)
    return True


def draft_of(path: Path) -> Path:
    """A fixed name, so that a draft left by a crash can be found again."""
    return path.with_name(f".tenon-{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:12]}.tmp")


def _write_draft(draft: Path, data: bytes, like: Path | None) -> None:
    draft.unlink(missing_ok=True)
    with draft.open("xb") as file:
        if like is not None:
            if hasattr(os, "chown"):
                with contextlib.suppress(PermissionError):
                    os.chown(draft, like.stat().st_uid, like.stat().st_gid)
            shutil.copystat(like, draft)
            os.utime(draft)
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _overwrite(path: Path, data: bytes) -> None:
    with path.open("r+b") as file:
        file.write(data)
        file.truncate()
        file.flush()
        os.fsync(file.fileno())


def make_link(path: Path, target: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = draft_of(path)
    draft.unlink(missing_ok=True)
    draft.symlink_to(os.fsdecode(target))
    os.replace(draft, path)


def missing_folders(path: Path) -> int:
    return sum(not folder.exists() for folder in path.parents)


def remove_empty_folders(path: Path, levels: int) -> None:
    with contextlib.suppress(OSError):
        for folder in path.parents[:levels]:
            if folder.exists():
                folder.rmdir()
