"""Names the parts of other agents' set-ups that Tenon finds and does not use."""

import os
from collections.abc import Iterator
from pathlib import Path

from tenon.context.customizations.discovery import label, unread_files
from tenon.context.customizations.plugins import enabled_plugins
from tenon.workspace.bounds import Bounds

# Each is looked for in the project and at home.
_NOT_USED = {
    ".codex/config.toml": "Codex's model, approval and sandbox settings",
    ".codex/hooks.json": "Codex's hooks",
    ".codex/rules": "Codex's command rules",
    ".codex/agents": "Codex's subagents",
    ".gemini/settings.json": "Gemini's hooks and general settings",
    ".gemini/system.md": "Gemini's system prompt",
    ".gemini/commands": "Gemini's commands",
    ".gemini/agents": "Gemini's subagents",
    ".gemini/extensions": "Gemini's extensions",
    ".gemini/policies": "Gemini's policies",
    ".github/agents": "Copilot's custom agents",
    ".github/chatmodes": "Copilot's chat modes",
    ".github/hooks": "Copilot's hooks",
    ".cursor/hooks.json": "Cursor's hooks",
    ".cursor/agents": "Cursor's subagents",
    ".cursor/cli.json": "Cursor's permissions",
    ".clinerules/hooks": "Cline's hooks",
    ".claude/output-styles": "Claude Code's output styles",
    ".windsurfrules": "Windsurf's rules",
    ".windsurf": "Windsurf's rules and workflows",
    ".roo": "Roo Code's rules and MCP servers",
    ".kiro": "Kiro's steering files and hooks",
    ".opencode": "OpenCode's agents and commands",
    "opencode.json": "OpenCode's settings",
}


def unused_configuration(root: Path, bounds: Bounds) -> Iterator[str]:
    """Yield a line for each such part. This reads the disk, so call it in a thread."""
    for folder in dict.fromkeys([*reversed(bounds.project), Path.home()]):
        for name, what in _NOT_USED.items():
            if os.path.lexists(folder / name):
                yield f"{what}, in {label(folder / name, root)}"
    for path in unread_files(bounds):
        yield f"{label(path, root)}, since its name does not end in .md"
    for plugin in enabled_plugins(bounds.project):
        if plugin.folder is None:
            yield f"The plugin {plugin.name}, which is turned on but not installed in Claude Code"
        for part in plugin.parts_not_used():
            yield f"The {part} of the plugin {plugin.name}"
