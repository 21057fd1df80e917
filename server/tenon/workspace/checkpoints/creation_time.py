"""When a file was made. Moving it keeps that time; copying and unpacking do not."""

import ctypes
import os
import struct
import sys
from pathlib import Path

_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME = -100, 0x100, 0x800
_STATX_SIZE, _BTIME_OFFSET = 256, 80


def birth_time(path: Path) -> int | None:
    """In nanoseconds. None where the file system does not keep it."""
    if sys.platform != "linux":
        status = path.lstat()
        seconds = getattr(status, "st_birthtime", status.st_ctime if os.name == "nt" else None)
        return None if seconds is None else int(seconds * 1e9)
    # Python's own stat lacks it on Linux.
    statx, found = getattr(ctypes.CDLL(None), "statx", None), ctypes.create_string_buffer(_STATX_SIZE)
    if statx is None or statx(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, found):
        return None
    whole, nanoseconds = struct.unpack_from("qI", found, _BTIME_OFFSET)
    return (
        int(whole * 10**9 + nanoseconds)
        if struct.unpack_from("I", found)[0] & _STATX_BTIME and whole
        else None
    )
