"""Copies the user's servers from other tools into Tenon's own file."""

import os
from pathlib import Path
from typing import Any

from tenon.config.directories import codex_home
from tenon.config.import_plan import ImportPlan, rewrite
from tenon.config.json_files import applications_dir, read_if_there, read_json, table_at
from tenon.core.errors import UsageError
from tenon.mcp.config import entries, user_file
from tenon.mcp.config_formats import McpFile, read_mcp_file
from tenon.text.display import one_line

_EDITORS = ("Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf")
_CLINE = "User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json"


def plan_servers() -> ImportPlan:
    """Plan the import of other tools' servers. An entry that Tenon already has stays as it is."""
    target = user_file()
    document = read_json(target)
    plan = ImportPlan(lambda: rewrite(target, document))
    entries(document, str(target))
    for source in _sources():
        try:
            theirs = read_mcp_file(read_if_there(source), str(source))
            _add(document, theirs, str(source), plan)
            # Claude Code keeps servers for single folders too.
            for folder, project in table_at(theirs.document, "projects").items():
                if table_at(project, "mcpServers"):
                    own = document.setdefault("projects", {}).setdefault(folder, {})
                    _add(own, McpFile(project), f"{source}, for {one_line(folder)} only", plan)
        except UsageError as error:
            plan.skipped.append(str(error))
    return plan


def _add(own: dict[str, Any], theirs: McpFile, source: str, plan: ImportPlan) -> None:
    existing = entries(own, source)
    for name, entry in entries(theirs.document, source).items():
        if name not in existing:
            own["mcpServers"] = (own.get("mcpServers") or {}) | {name: entry}
            plan.copied.append(f"{one_line(name)} from {source}")
            note = theirs.note(name)
            if note:
                plan.skipped.append(f"Not copied: {note} in {source}.")
        elif existing[name] != entry:
            plan.skipped.append(f"Skipped {one_line(name)} in {source}: that name is taken.")
    inputs = theirs.document.get("inputs")
    if isinstance(inputs, list):
        own_inputs = own.setdefault("inputs", [])
        if isinstance(own_inputs, list):
            own_inputs += [entry for entry in inputs if entry not in own_inputs]


def _sources() -> list[Path]:
    home = Path.home()
    applications = applications_dir()
    return [
        *(applications / editor / _CLINE for editor in _EDITORS),
        home / ".cline/data/settings/cline_mcp_settings.json",
        home / ".claude.json",
        applications / "Claude/claude_desktop_config.json",
        home / ".cursor/mcp.json",
        *(applications / editor / "User/mcp.json" for editor in _EDITORS),
        codex_home() / "config.toml",
        Path(os.environ.get("GEMINI_CLI_HOME") or home) / ".gemini/settings.json",
    ]
