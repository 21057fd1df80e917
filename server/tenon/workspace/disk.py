"""Reading and replacing one file on disk, so that it is always wholly old or wholly new."""

import contextlib
import errno
import hashlib
import os
import shutil
import stat
import time
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import filelock

from tenon.config.directories import data_dir, make_private_dir
from tenon.core.client_environment import remote_environment
from tenon.core.errors import ToolError
from tenon.ipc.hello import process_umask
from tenon.text.encoding import EncodedText

MOST_BYTES = 256 * 2**20
_OWN_UMASK = process_umask()
_HELD_FILE_WAITS = (0.02, 0.1, 0.5) if os.name == "nt" else ()  # seconds; a virus scanner holds a new file
_PIECE = 2**20  # bytes that are compared at once
_SECTOR = 512  # bytes that a disk writes whole
_LOCK_WAIT = 60  # seconds; a lock is held for one write


def read_file(path: Path) -> bytes | None:
    """Return the file's bytes, or None if there is no such file."""
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISDIR(status.st_mode):
        raise ToolError(f"{path.name} is a folder.", advice="Use list_files to see what it holds.")
    if not stat.S_ISREG(status.st_mode):
        raise ToolError(f"{path.name} is a special file (a pipe, socket or device), not a regular one.")
    if status.st_size > MOST_BYTES:
        raise ToolError(
            f"{path.name} has {status.st_size >> 20:,} MB, over the limit of {MOST_BYTES >> 20} MB.",
            advice="Use search_files, or a command such as head.",
        )
    return path.read_bytes()


def holds(path: Path, data: bytes | None) -> bool:
    """Tell whether the file has just these bytes. None stands for no file."""
    if data is None or not path.is_file():
        return read_file(path) == data
    with path.open("rb") as file:
        pieces = (data[start : start + _PIECE] for start in range(0, len(data), _PIECE))
        return all(file.read(_PIECE) == piece for piece in pieces) and not file.read(1)


def stamp_of(path: Path) -> tuple[int, ...]:
    """Return a value that usually changes when the file does. Edits never rely on it."""
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def time_of(path: Path) -> int:
    """Return the file's modification time in nanoseconds, or -1 if there is no such file."""
    stamp = stamp_of(path)
    return stamp[0] if stamp else -1


def replace_file(
    path: Path,
    old: bytes | None,
    new: bytes | EncodedText,
    mode: int | None = None,
    *,
    keep_time: bool = False,
) -> bool:
    """Write `new` to the file. Return False, with nothing changed, if the file no longer holds `old`."""
    if old is not None and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
        raise PermissionError(errno.EACCES, "The file is read-only", str(path))
    if old is None:
        _make_folder(path.parent)
    with locked(path):
        written = time_of(path)
        replaced = _replace(path, old, new, mode)
        if replaced and keep_time and old is not None:
            os.utime(path, ns=(written, written))
        return replaced


def remove_file(path: Path, old: bytes | None) -> bool:
    """Delete the file. Return False, with nothing changed, if it no longer holds `old`.

    A link is deleted whatever it holds.
    """
    with locked(path):
        if old is not None and not path.is_symlink() and not holds(path, old):
            return False
        path.unlink()
        return True


def move_file(source: Path, target: Path) -> None:
    _make_folder(target.parent)
    with locked(source, target):
        # On macOS and Windows a name that differs only in case is the same file.
        if os.path.lexists(target) and spelling_key(source) != spelling_key(target):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(target))
        shutil.move(source, target)


@contextlib.contextmanager
def locked(*paths: Path) -> Iterator[None]:
    """Exclude every other Tenon's writes to these files. Files share 256 locks, so that none pile up."""
    folder = data_dir() / "locks"
    if not folder.is_dir():
        make_private_dir(folder)
    with contextlib.ExitStack() as held:
        for name in sorted({_digest(spelling_key(path))[:2] for path in paths}):
            try:
                held.enter_context(_lock_at(folder / name).acquire(_LOCK_WAIT, poll_interval=0.005))
            except filelock.Timeout:
                raise OSError(errno.EBUSY, "Another Tenon is stuck while writing") from None
        yield


@lru_cache(maxsize=256)
def _lock_at(path: Path) -> filelock.BaseFileLock:
    """Return the lock, which each thread holds on its own. Making one costs more than taking it."""
    return filelock.FileLock(path)


def spelling_key(path: Path) -> str:
    """Return a key that is the same for all spellings that some file system takes for one file."""
    return unicodedata.normalize("NFC", str(path)).casefold()


def _replace(path: Path, old: bytes | None, new: bytes | EncodedText, mode: int | None) -> bool:
    temp_file = temp_file_of(path)
    try:
        _write_temp_file(temp_file, new, like=None if old is None else path)
        if mode is not None:
            temp_file.chmod(mode)
        if not holds(path, old):
            return False
        if old is not None and path.stat().st_nlink > 1:
            # Renaming would part the file from its other names. The copy stays, for `recover_write`.
            try:
                _overwrite(path, new)
            except OSError:
                temp_file.unlink()  # The disk may be full.
                _overwrite(path, old)
                raise
        else:
            _rename(temp_file, path)
    finally:
        temp_file.unlink(missing_ok=True)
    return True


def temp_file_of(path: Path) -> Path:
    """Return the temporary file through which the path is written.

    The name is fixed, so it is found again after a crash. Tenons that share no locks get different names.
    """
    return path.with_name(f".tenon-{_digest(path.name)}-{_digest(str(data_dir()))[:4]}.tmp")


def recover_write(path: Path, old: bytes | None) -> None:
    """Remove the temporary file that a crash left. First finish the write, if it tore a hard-linked file."""
    temp_file = temp_file_of(path)
    with locked(path):
        if old is not None and temp_file.is_file() and path.is_file() and path.stat().st_nlink > 1:
            new = temp_file.read_bytes()
            if _is_torn(path.read_bytes(), old, new):
                _overwrite(path, new)
        temp_file.unlink(missing_ok=True)


def _is_torn(data: bytes, old: bytes, new: bytes) -> bool:
    """Tell whether writing `new` over `old` was cut short, with no other change to the file since."""
    if data == old or len(data) < len(old):
        return False
    overwritten = new + old[len(new) :]
    sectors = (slice(start, start + _SECTOR) for start in range(0, len(data), _SECTOR))
    return all(data[sector] in (old[sector], overwritten[sector]) for sector in sectors)


def is_temp_file(name: str) -> bool:
    return name.rpartition("/")[2].startswith(".tenon-") and name.endswith(".tmp")


def _digest(name: str) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:12]


def _rename(temp_file: Path, path: Path) -> None:
    for wait in _HELD_FILE_WAITS:
        with contextlib.suppress(PermissionError):
            return os.replace(temp_file, path)
        time.sleep(wait)
    return os.replace(temp_file, path)


def _make_folder(folder: Path) -> None:
    missing = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    for path in missing:
        _apply_umask(path, 0o777)


def _apply_umask(path: Path, full_mode: int) -> None:
    """Give a new file or folder the permissions that it would have if the client had made it."""
    client = remote_environment()
    if client is not None and client.umask != _OWN_UMASK:
        inherited_group = path.stat().st_mode & stat.S_ISGID
        with contextlib.suppress(PermissionError):  # Some file systems have no permissions.
            path.chmod(inherited_group | (full_mode & ~client.umask))


def _write_temp_file(temp_file: Path, data: bytes | EncodedText, like: Path | None) -> None:
    temp_file.unlink(missing_ok=True)
    with temp_file.open("xb") as file:
        if like is None:
            _apply_umask(temp_file, 0o666)
        else:
            if hasattr(os, "chown"):
                with contextlib.suppress(PermissionError):
                    os.chown(temp_file, like.stat().st_uid, like.stat().st_gid)
            shutil.copystat(like, temp_file)
            os.utime(temp_file)
        file.writelines(data if isinstance(data, EncodedText) else [data])
        file.flush()
        os.fsync(file.fileno())


def _overwrite(path: Path, data: bytes | EncodedText) -> None:
    with path.open("r+b") as file:
        file.writelines(data if isinstance(data, EncodedText) else [data])
        file.truncate()
        file.flush()
        os.fsync(file.fileno())


def make_link(path: Path, target: bytes) -> None:
    _make_folder(path.parent)
    temp_file = temp_file_of(path)
    with locked(path):
        temp_file.unlink(missing_ok=True)
        temp_file.symlink_to(os.fsdecode(target))
        os.replace(temp_file, path)


def missing_folders(path: Path) -> int:
    return sum(1 for folder in path.parents if not folder.is_dir())


def remove_empty_folders(path: Path, levels: int) -> None:
    with contextlib.suppress(OSError):
        for folder in path.parents[:levels]:
            if folder.exists():
                folder.rmdir()
