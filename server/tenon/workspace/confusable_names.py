"""Finds the file that a name was meant for, where the two differ only in ways that nobody can see."""

import os
import unicodedata
from pathlib import Path


def as_spelt_on_disk(path: Path) -> Path:
    """Return the one entry that looks like the path. If it exists, or none or several do, return the path."""
    name = path.name
    if (str(path).isascii() and " " not in str(path)) or os.path.lexists(path) or not name:
        return path
    folder = as_spelt_on_disk(path.parent)
    if (name.isascii() and " " not in name) or os.path.lexists(folder / name):
        return folder / name
    try:
        alike = [entry for entry in os.listdir(folder) if looks_like(entry, name)]
    except OSError:
        alike = []
    return folder / (alike[0] if len(alike) == 1 else name)


def looks_like(name: str, other: str) -> bool:
    return _appearance(name) == _appearance(other)


def _appearance(name: str) -> str:
    composed = unicodedata.normalize("NFC", name)
    return "".join(" " if unicodedata.category(char) == "Zs" else char for char in composed)
