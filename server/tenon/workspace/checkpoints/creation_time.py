"""When a file was made. Moving it keeps that time; copying and unpacking do not."""

import ctypes
import os
import struct
import sys
from pathlib import Path

_AT_FDCWD = -100
_AT_SYMLINK_NOFOLLOW = 0x100
_STATX_BTIME = 0x800
_STATX_SIZE = 256
_BTIME_OFFSET = 80


def creation_time(path: Path) -> int | None:
    """Return when the file was made, in nanoseconds, or None where the file system does not keep that."""
    if sys.platform != "linux":
        status = path.lstat()
        seconds = getattr(status, "st_birthtime", status.st_ctime if os.name == "nt" else None)
        return None if seconds is None else int(seconds * 1e9)
    # Python's own stat lacks it on Linux.
    statx = getattr(ctypes.CDLL(None), "statx", None)
    if statx is None:
        return None
    result = ctypes.create_string_buffer(_STATX_SIZE)
    if statx(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, result) != 0:
        return None
    (filled_fields,) = struct.unpack_from("I", result)
    whole_seconds, nanoseconds = struct.unpack_from("qI", result, _BTIME_OFFSET)
    if not (filled_fields & _STATX_BTIME and whole_seconds):
        return None
    return int(whole_seconds * 10**9 + nanoseconds)
