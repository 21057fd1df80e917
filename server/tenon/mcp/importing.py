"""Copies the user's servers from other tools into Tenon's own file."""

import json
import shutil
from pathlib import Path

from tenon.config.store import write_private
from tenon.core.errors import UsageError
from tenon.mcp.config import entries, parse, read_if_there, user_file
from tenon.text.display import one_line

_EDITORS = ("Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf")
_CLINE = "User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json"


def import_servers() -> list[str]:
    """Gives a report, line by line. An entry that Tenon already has stays as it is."""
    target = user_file()
    before = read_if_there(target)
    document = parse(before, str(target))
    have, added, report = entries(document, str(target)), {}, []
    for source in _sources():
        try:
            found = entries(parse(read_if_there(source), str(source)), str(source))
        except UsageError as error:
            report.append(str(error))
            continue
        for name, entry in found.items():
            if name not in have:
                have[name] = added[name] = entry
                report.append(f"Imported {one_line(name)} from {source}")
            elif have[name] != entry:
                report.append(f"Skipped {one_line(name)} in {source}: that name is taken.")
    if not added:
        return [*report, "Found no new server in the files of Cline, Claude or Cursor."]
    document["mcpServers"] = (document.get("mcpServers") or {}) | added
    if before.strip():
        backup = shutil.copy(target, f"{target}.bak")
        report.append(f"The earlier file, with any comments, is kept as {backup}")
    write_private(target, json.dumps(document, indent=2, ensure_ascii=False) + "\n")  # Entries hold keys.
    return [*report, f"Wrote {target}. `tenon mcp` tries the servers."]


def _sources() -> list[Path]:
    import platformdirs

    home, applications = Path.home(), platformdirs.user_config_path(roaming=True)
    return [
        *(applications / editor / _CLINE for editor in _EDITORS),
        home / ".cline/data/settings/cline_mcp_settings.json",
        home / ".claude.json",
        applications / "Claude/claude_desktop_config.json",
        home / ".cursor/mcp.json",
    ]
