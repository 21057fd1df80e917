"""The rules that `Always` added for a folder."""

from collections.abc import Iterable
from pathlib import Path

from tenon.config.directories import project_dir
from tenon.config.store import load_store, save_store
from tenon.core.errors import UsageError


def rules_file(root: Path) -> Path:
    return project_dir(root) / "allowed.json"


def folder_rules(root: Path) -> set[str]:
    rules = load_store(rules_file(root)).get("allowed", [])
    if not (isinstance(rules, list) and all(isinstance(rule, str) for rule in rules)):
        raise UsageError(
            f"In {rules_file(root)}, `allowed` must be a list of strings. Fix or delete the file."
        )
    return set(rules)


def add_folder_rules(root: Path, rules: Iterable[str]) -> None:
    save_store(rules_file(root), {"allowed": sorted({*folder_rules(root), *rules})})
