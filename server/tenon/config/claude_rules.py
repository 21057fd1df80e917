"""Claude Code's rules, such as `Bash(git push:*)` and `Read(./.env)`, as its settings files hold them."""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

from tenon.config.directories import project_folders
from tenon.config.json_files import read_json, table_at
from tenon.core.errors import UsageError

SETTINGS_FILES = (".claude/settings.json", ".claude/settings.local.json")
EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")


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
        """What stands in the brackets. Empty if the rule covers every use of its tool."""
        pattern = self.text.strip().partition("(")[2].removesuffix(")").strip()
        return "" if pattern == "*" else pattern

    def as_ignore_line(self) -> tuple[Path, str]:
        """Return the folder whose .gitignore would say the same with the returned line."""
        if self.pattern.startswith("//"):
            return Path(self.folder.anchor), self.pattern[1:]
        if self.pattern.startswith("~/"):
            return Path.home().resolve(), self.pattern[1:]
        return self.folder, self.pattern[1:] if self.pattern.startswith("./") else self.pattern or "*"


def deny_rules(root: Path) -> list[ClaudeRule]:
    """Return the project's and the user's own. They only restrict, so they need no trust and no import."""
    files = [(folder / name, folder) for folder in project_folders(root) for name in SETTINGS_FILES]
    rules: list[ClaudeRule] = []
    for path, folder in dict([*files, (own_settings_file(), root)]).items():
        source = (
            "~/.claude/settings.json"
            if path == own_settings_file()
            else Path(os.path.relpath(path, root)).as_posix()
        )
        with contextlib.suppress(UsageError):  # A broken file is reported where its hooks are read.
            denied = table_at(read_json(path), "permissions").get("deny") if os.path.isfile(path) else None
            rules += (
                ClaudeRule(str(text), folder, source) for text in (denied if isinstance(denied, list) else ())
            )
    return rules


def own_settings_file() -> Path:
    return Path.home() / ".claude/settings.json"
