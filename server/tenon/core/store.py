"""Small private JSON files that carry a format version."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any

from tenon.core.encoding import read_text
from tenon.core.errors import UsageError
from tenon.core.places import make_private_dir

VERSION = 1


def load_store(path: Path) -> dict[str, Any]:
    try:
        stored = json.loads(read_text(path))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read {path}: {error}. Mend or delete the file.") from None
    if not isinstance(stored, dict) or stored.pop("version", None) != VERSION:
        raise UsageError(f"{path} is not in a format that this Tenon knows. Update Tenon or delete the file.")
    return stored


def save_store(path: Path, values: dict[str, Any]) -> None:
    try:
        handle, temporary = tempfile.mkstemp(dir=make_private_dir(path.parent))  # readable by its owner alone
        with os.fdopen(handle, "w", encoding="utf-8") as file:
            json.dump({"version": VERSION, **values}, file, indent=1)
        os.replace(temporary, path)
    except OSError as error:
        raise UsageError(
            f"Cannot write {path}: {error.strerror}. Free some space, or set TENON_HOME to a writable folder."
        ) from None
