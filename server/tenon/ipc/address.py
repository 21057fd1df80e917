"""Where the user's server listens. There is one for each data folder, machine and build of Tenon."""

import contextlib
import hashlib
import os
import stat
import sys
from dataclasses import dataclass, field
from pathlib import Path

import tenon
from tenon.config.directories import config_dir, data_dir, make_private_dir


@dataclass(frozen=True)
class Address:
    path: str  # of a socket, or on Windows of a named pipe
    key: bytes = field(repr=False)  # Each side proves to the other that it can read the data folder.


def key_file() -> Path:
    return data_dir() / "server.key"


def socket_folder() -> Path:
    """Return a folder that is short and on this machine, which a home need not be.

    It does not depend on variables such as TMPDIR, since an editor and a terminal may differ in those.
    """
    if sys.platform == "win32":
        return Path(r"\\.\pipe")
    return Path(f"/tmp/tenon-{os.getuid()}")


def find_address() -> Address | None:
    """Return the address at which a server would listen, or None if none has ever been started."""
    try:
        key = key_file().read_bytes()
    except OSError:
        return None
    owner = _digest(key, data_dir(), config_dir(), _container())
    return Address(os.path.join(socket_folder(), f"tenon-{owner}-{_build()}"), key)


def make_address() -> Address:
    """Return the address, after making the key and the private folder if they are missing."""
    if not key_file().exists():
        # A link appears whole or not at all, so two clients that start at once get the same key.
        draft = make_private_dir(data_dir()) / f"server.key.{os.urandom(8).hex()}"
        draft.write_bytes(os.urandom(32))
        try:
            with contextlib.suppress(FileExistsError):
                os.link(draft, key_file())
        finally:
            draft.unlink()
    if sys.platform != "win32":
        socket_folder().mkdir(mode=0o700, exist_ok=True)
        require_private_folder()
    address = find_address()
    if address is None:
        raise PermissionError(f"{key_file()} cannot be read")
    return address


def require_private_folder() -> None:
    if sys.platform != "win32":
        status = socket_folder().lstat()
        if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o077:
            raise PermissionError(f"{socket_folder()} is not a private folder of yours. Remove it")


def _container() -> str:
    """Name the process's container. Two may share a home and /tmp, and still see different files."""
    try:
        return os.readlink("/proc/self/ns/pid")
    except OSError:
        return ""


def _build() -> str:
    """Name this build. An install from git keeps its version, so the sizes of its files count too."""
    sizes = [
        os.path.getsize(os.path.join(folder, name))
        for folder, _, names in os.walk(os.path.dirname(tenon.__file__))
        for name in names
        if name.endswith(".py")
    ]
    return _digest(tenon.__version__, sorted(sizes))


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
