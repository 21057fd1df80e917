"""The plugins that Claude Code has installed, and that its settings turn on. It blocks."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tenon.config.claude_rules import SETTINGS_FILES, own_settings_file
from tenon.config.json_files import read_json, table_at
from tenon.core.errors import UsageError


@dataclass(frozen=True)
class ClaudePlugin:
    name: str
    folder: Path | None  # None if it is turned on but not installed

    def places(self, kind: str) -> list[Path]:
        """Return where its `commands`, `skills` or `agents` lie. Its manifest may name further places."""
        if self.folder is None:
            return []
        named = self._manifest().get(kind)
        names = [kind, *(named if isinstance(named, list) else [named])]
        places = (Path(os.path.normpath(self.folder / name)) for name in names if isinstance(name, str))
        return [place for place in places if place.is_relative_to(self.folder)]

    def parts_not_used(self) -> list[str]:
        if self.folder is None:
            return []
        parts = {
            "hooks": ("hooks", "hooks/hooks.json"),
            "MCP servers": ("mcpServers", ".mcp.json"),
            "language servers": ("lspServers", ".lsp.json"),
            "output styles": ("outputStyles", "output-styles"),
        }
        manifest = self._manifest()
        return [
            part for part, (key, file) in parts.items() if key in manifest or (self.folder / file).exists()
        ]

    def _manifest(self) -> dict[str, Any]:
        return _read(self.folder / ".claude-plugin/plugin.json") if self.folder else {}


def enabled_plugins(project: Sequence[Path]) -> list[ClaudePlugin]:
    """`project` goes from the repository's root to the workspace. The nearest setting wins."""
    home = Path.home() / ".claude"
    switches: dict[str, Any] = {}
    for path in (own_settings_file(), *(folder / name for folder in project for name in SETTINGS_FILES)):
        switches |= table_at(_read(path), "enabledPlugins")
    enabled = [key for key, is_on in switches.items() if is_on]
    installed = table_at(_read(home / "plugins/installed_plugins.json"), "plugins") if enabled else {}
    return [ClaudePlugin(key.partition("@")[0], _folder(installed.get(key), project)) for key in enabled]


def _folder(installations: object, project: Sequence[Path]) -> Path | None:
    """One plugin may be installed for the user and for several projects, in different versions."""
    entries = [
        table_at(entry) for entry in (installations if isinstance(installations, list) else [installations])
    ]
    entries.sort(key=lambda entry: Path(str(entry.get("projectPath"))) not in project)
    folders = (Path(entry["installPath"]) for entry in entries if isinstance(entry.get("installPath"), str))
    return next((folder.resolve() for folder in folders if os.path.isdir(folder)), None)


def _read(path: Path) -> dict[str, Any]:
    """A broken file is reported where its hooks are read."""
    with contextlib.suppress(UsageError):
        return read_json(path) if os.path.isfile(path) else {}
    return {}
