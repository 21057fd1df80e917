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
        save_store(_store(), stored | {str(self.file): {**stored.get(str(self.file), {}), self.id: value}})


def declared(document: dict[str, Any]) -> dict[str, dict[str, Any]]:
    listed = document.get("inputs")
    return (
        {str(one.get("id")): one for one in listed if isinstance(one, dict)}
        if isinstance(listed, list)
        else {}
    )


def values_for(file: Path, document: dict[str, Any]) -> dict[str, str]:
    """By the names that they have as variables."""
    defaults = {name: one["default"] for name, one in declared(document).items() if one.get("default")}
    given = defaults | load_store(_store()).get(str(file), {})
    return {f"input:{name}": str(value) for name, value in given.items()}


def _store() -> Path:
    return data_dir() / "mcp-inputs.json"
