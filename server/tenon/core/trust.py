"""A folder's own settings take effect only as they were when the user ran `tenon trust`."""

import hashlib
from pathlib import Path

from tenon.core.encoding import decode
from tenon.core.errors import UsageError
from tenon.core.places import project_dir
from tenon.core.store import load_store, save_store

PROJECT_CONFIG = ".tenon/config.toml"
PROJECT_FILES = (PROJECT_CONFIG,)


class Untrusted(Exception):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"Skipped {name}: it is new or has changed. Read it, then run `tenon trust` to use it."
        )


def trust(root: Path) -> list[str]:
    """Trusts the project's files as they are now, and gives their names."""
    digests = {name: _digest(data) for name in PROJECT_FILES if (data := _read(root / name)) is not None}
    save_store(project_dir(root) / "trust.json", {"files": digests})
    return list(digests)


def read_trusted(root: Path, name: str) -> str | None:
    """The file's text, or None if there is no such file."""
    data = _read(root / name)
    if data is None:
        return None
    if load_store(project_dir(root) / "trust.json").get("files", {}).get(name) != _digest(data):
        raise Untrusted(name)
    return decode(data)[0]


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes() if path.is_file() else None
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from None


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
