"""Tenon's own small files: private, replaced whole, and as JSON with a format version."""

import contextlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tenon.config.directories import make_private_dir
from tenon.core.errors import UsageError
from tenon.text.encoding import decode

VERSION = 1


def read_text(path: Path) -> str:
    """Read one of Tenon's own inputs, such as settings. A project's files go through `Files`."""
    return decode(path.read_bytes())[0]


def load_store(path: Path, newest_version: int = VERSION) -> dict[str, Any]:
    try:
        stored = json.loads(read_text(path))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read {path}: {error}. Fix or delete the file.") from None
    if not isinstance(stored, dict) or stored.pop("version", None) not in range(1, newest_version + 1):
        raise UsageError(f"{path} is not in a format that this Tenon knows. Update Tenon or delete the file.")
    return stored


def save_store(path: Path, values: dict[str, Any], version: int = VERSION) -> None:
    write_private(path, json.dumps({"version": version, **values}, indent=1))


def write_private(path: Path, text: str, *, keep_mode: bool = False) -> None:
    """Replace the file whole. Only its owner can read it, unless it keeps the mode that it had."""
    target = path.resolve()  # often a link into the user's dotfiles
    with _writing(path):
        handle, temporary = tempfile.mkstemp(dir=make_private_dir(target.parent))
        with os.fdopen(handle, "wb") as file:
            file.write(text.encode(errors="backslashreplace"))
        if keep_mode and target.exists():
            shutil.copymode(target, temporary)
        os.replace(temporary, target)


def require_writable(folder: Path) -> Path:
    with _writing(folder), tempfile.TemporaryFile(dir=make_private_dir(folder)):
        return folder


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(
            f"Cannot write {path}: {error.strerror}. Fix that, or set TENON_HOME to a writable folder."
        ) from None
