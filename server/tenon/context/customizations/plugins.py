"""Finds the plugins that Claude Code's settings turn on. This reads the disk, so call it in a thread."""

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

    def locations(self, kind: str) -> list[Path]:
        """Return where its `commands`, `skills` or `agents` lie. Its manifest may name more."""
        if self.folder is None:
            return []
        named = self._manifest().get(kind)
        names = [kind, *_as_list(named)]
        paths = (Path(os.path.normpath(self.folder / name)) for name in names if isinstance(name, str))
        return [path for path in paths if path.is_relative_to(self.folder)]

    def parts_not_used(self) -> list[str]:
        if self.folder is None:
            return []
        # Each part is declared by a key of the manifest, or by a file.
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
    """Return the plugins that are turned on. `project` goes from the repository's root to the workspace."""
    settings_files = [own_settings_file()]
    for folder in project:
        settings_files.extend(folder / name for name in SETTINGS_FILES)
    switches: dict[str, Any] = {}
    for path in settings_files:  # The nearest setting wins.
        switches |= table_at(_read(path), "enabledPlugins")
    enabled = [key for key, is_on in switches.items() if is_on]
    if not enabled:
        return []
    installed = table_at(_read(Path.home() / ".claude/plugins/installed_plugins.json"), "plugins")
    plugins = []
    for key in enabled:
        name, _, _marketplace = key.partition("@")
        plugins.append(ClaudePlugin(name, _installed_folder(installed.get(key), project)))
    return plugins


def _installed_folder(installations: object, project: Sequence[Path]) -> Path | None:
    """Return the plugin's folder. It may be installed for the user and for projects, and this one's wins."""
    entries = [table_at(entry) for entry in _as_list(installations)]
    entries.sort(key=lambda entry: Path(str(entry.get("projectPath"))) not in project)
    for entry in entries:
        folder = entry.get("installPath")
        if isinstance(folder, str) and os.path.isdir(Path(folder)):
            return Path(folder).resolve()
    return None


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _read(path: Path) -> dict[str, Any]:
    try:
        return read_json(path) if os.path.isfile(path) else {}
    except UsageError:
        return {}  # A broken file is reported where its hooks are read.
