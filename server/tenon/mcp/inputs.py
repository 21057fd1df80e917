"""The values of VS Code's `${input:…}`, which `tenon mcp login` asks for and keeps."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tenon.config.directories import data_dir
from tenon.config.store import load_store, save_store


@dataclass(frozen=True)
class InputVariable:
    file: Path  # A value belongs to one file, so that another cannot ask for it by its id.
    id: str
    description: str

    def store(self, value: str) -> None:
        stored = load_store(_store())
        values = {**stored.get(str(self.file), {}), self.id: value}
        save_store(_store(), stored | {str(self.file): values})


def declared(document: dict[str, Any]) -> dict[str, dict[str, Any]]:
    listed = document.get("inputs")
    if not isinstance(listed, list):
        return {}
    return {str(entry.get("id")): entry for entry in listed if isinstance(entry, dict)}


def values_for(file: Path, document: dict[str, Any]) -> dict[str, str]:
    """Return the values of the file's inputs, by the names that they have as variables."""
    defaults = {name: entry["default"] for name, entry in declared(document).items() if entry.get("default")}
    given = defaults | load_store(_store()).get(str(file), {})
    return {f"input:{name}": str(value) for name, value in given.items()}


def _store() -> Path:
    return data_dir() / "mcp-inputs.json"
