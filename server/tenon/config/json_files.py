"""Other tools' JSON files, which may hold comments."""

import json
import re
from pathlib import Path
from typing import Any

from tenon.config.store import read_text
from tenon.core.errors import UsageError


def read_if_there(path: Path) -> str:
    try:
        return read_text(path)
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from None


def parse(text: str, label: str) -> dict[str, Any]:
    try:
        document = json.loads(text.strip() or "{}")  # far quicker than json5
    except (ValueError, RecursionError):
        import json5

        try:
            document = json5.loads(text)
        except (ValueError, RecursionError) as error:
            where = re.sub(r"^<string>:(\d+)", r"line \1:", str(error))
            raise UsageError(f"{label} is not valid JSON, {where}. Fix that line.") from None
    if not isinstance(document, dict):
        raise UsageError(f"{label} must hold an object: {{…}}.")
    return document


def read_json(path: Path) -> dict[str, Any]:
    """Return the file's JSON object, or an empty one if there is no such file."""
    return parse(read_if_there(path), str(path))


def table_at(document: object, *keys: str) -> dict[str, Any]:
    """Return the table that the keys lead to, or an empty one if there is none."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def applications_dir() -> Path:
    """Return the folder where editors and desktop programs keep their settings."""
    import platformdirs

    return platformdirs.user_config_path(roaming=True)
