"""Claude Code's rules, such as `Bash(git push:*)` and `Read(./.env)`, as its settings files hold them."""

import os
from dataclasses import dataclass
from pathlib import Path

from tenon.config.directories import project_folders
from tenon.config.json_files import read_json, table_at
from tenon.core.errors import UsageError

SETTINGS_FILES = (".claude/settings.json", ".claude/settings.local.json")
EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit", "edit_file", "apply_patch", "replace_in_file")


@dataclass(frozen=True)
class ClaudeRule:
    text: str
    folder: Path  # that its paths start from
    source: str = ""  # its file, for the user

    @property
    def tool(self) -> str:
        return self.text.partition("(")[0].strip()

    @property
    def pattern(self) -> str:
        """The text in the rule's brackets. It is empty if the rule covers every use of its tool."""
        pattern = self.text.strip().partition("(")[2].removesuffix(")").strip()
        return "" if pattern == "*" else pattern

    def as_ignore_line(self) -> tuple[Path, str]:
        """Return the folder whose .gitignore would say the same with the returned line."""
        if self.pattern.startswith("//"):
            return Path(self.folder.anchor), self.pattern[1:]
        if self.pattern.startswith("~/"):
            return Path.home().resolve(), self.pattern[1:]
        if self.pattern.startswith("./"):
            return self.folder, self.pattern[1:]
        return self.folder, self.pattern or "*"


def deny_rules(root: Path) -> list[ClaudeRule]:
    """Return the project's and the user's deny rules. They only restrict, so they need no trust or import."""
    folders_by_file = {folder / name: folder for folder in project_folders(root) for name in SETTINGS_FILES}
    folders_by_file[own_settings_file()] = root
    rules: list[ClaudeRule] = []
    for path, folder in folders_by_file.items():
        if path == own_settings_file():
            source = "~/.claude/settings.json"
        else:
            source = Path(os.path.relpath(path, root)).as_posix()
        rules += [ClaudeRule(text, folder, source) for text in _denied_in(path)]
    return rules


def _denied_in(path: Path) -> list[str]:
    if not os.path.isfile(path):
        return []
    try:
        denied = table_at(read_json(path), "permissions").get("deny")
    except UsageError:
        return []  # A broken file is reported where its hooks are read.
    return [str(text) for text in denied] if isinstance(denied, list) else []


def own_settings_file() -> Path:
    return Path.home() / ".claude/settings.json"
