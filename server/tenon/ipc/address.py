"""Where the user's server listens. There is one for each data folder, machine and build of Tenon."""

import contextlib
import hashlib
import os
import stat
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import tenon
from tenon.config.directories import config_dir, data_dir, make_private_dir

_KEY_SIZE = 32  # bytes


@dataclass(frozen=True)
class Address:
    path: str  # of a socket, or on Windows of a named pipe
    key: bytes = field(repr=False)  # Each side proves to the other that it can read the data folder.

    @property
    def editors_file(self) -> Path:
        """The file that counts the server's editors. Only a server that is killed leaves it behind."""
        return data_dir() / f"{os.path.basename(self.path)}.editors"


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
    key = _read_key()
    if key is None:
        return None
    return Address(os.path.join(socket_folder(), _name_prefix(key) + build_id()), key)


def other_addresses() -> list[Address]:
    """Return the addresses that other builds of Tenon have taken for this data folder."""
    key = _read_key()
    if key is None:
        return []
    prefix = _name_prefix(key)
    try:
        names = {name for name in os.listdir(socket_folder()) if name.startswith(prefix)}
    except OSError:
        return []
    if names:
        names.discard(prefix + build_id())
    return [Address(os.path.join(socket_folder(), name), key) for name in sorted(names)]


def make_address() -> Address:
    """Return the address, after making the private folder and the key if they are missing."""
    if sys.platform != "win32":
        socket_folder().mkdir(mode=0o700, exist_ok=True)
        require_private_folder()
    if _read_key() is None:
        with addresses_locked():
            _make_key()
    address = find_address()
    if address is None:
        raise PermissionError(f"{key_file()} cannot be read. Remove it")
    return address


def require_private_folder() -> None:
    if sys.platform != "win32":
        status = socket_folder().lstat()
        if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o077:
            raise PermissionError(f"{socket_folder()} is not a private folder of yours. Have it removed")


@contextlib.contextmanager
def addresses_locked() -> Iterator[None]:
    """Keep other processes from making, taking or giving up an address meanwhile. Windows needs no lock."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(socket_folder(), os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def source_files() -> list[str]:
    return [
        os.path.join(folder, name)
        for folder, _, names in os.walk(os.path.dirname(tenon.__file__))
        for name in names
        if name.endswith(".py")
    ]


def build_id() -> str:
    """Name the build that is on disk now, which after an upgrade is not the one that this process runs.

    An install from git keeps its version, so the sizes of the files count too.
    """
    try:
        return _digest(Path(tenon.__file__).read_bytes(), sorted(map(os.path.getsize, source_files())))
    except OSError:
        return ""  # An installer is at work.


def _read_key() -> bytes | None:
    try:
        key = key_file().read_bytes()
    except OSError:
        return None
    return key if len(key) == _KEY_SIZE else None


def _make_key() -> None:
    """Write a key, unless another client has just done so. It appears whole or not at all."""
    if key_file().exists():
        if _read_key():
            return
        key_file().unlink()  # A power cut may have left it empty.
    draft = make_private_dir(data_dir()) / f"server.key.{os.urandom(8).hex()}"
    try:
        draft.touch(mode=0o600)
        draft.write_bytes(os.urandom(_KEY_SIZE))
        with contextlib.suppress(FileExistsError):  # On Windows, the first to rename wins.
            draft.rename(key_file())
    finally:
        draft.unlink(missing_ok=True)


def _name_prefix(key: bytes) -> str:
    return f"tenon-{_digest(key, data_dir(), config_dir(), _container())}-"


def _container() -> list[str]:
    """Name the process's container. Two may share a home and /tmp, and still see other files or ports."""
    try:
        return [os.readlink(f"/proc/self/ns/{kind}") for kind in ("pid", "mnt", "net", "uts")]
    except OSError:
        return []


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
