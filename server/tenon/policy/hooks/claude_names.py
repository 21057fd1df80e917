"""Tenon's calls as Claude Code would name and spell them, for scripts and files written for that."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tenon.core.errors import ToolError
from tenon.text.search_replace.blocks import parse_blocks
from tenon.text.search_replace.document import IndexedDocument

_EDITS = ("Edit", "MultiEdit")
_NAMES = {  # The first is the one that a script is given.
    "execute_command": ("Bash",),
    "command_status": ("BashOutput", "KillShell"),
    "replace_in_file": (*_EDITS, "NotebookEdit"),
    "write_to_file": ("Write",),
    # A guard that protects a file from edits means these too.
    "rename_symbol": _EDITS,
    "move_file": _EDITS,
    "delete_file": _EDITS,
    "read_file": ("Read", "NotebookRead"),
    "search_files": ("Grep",),
    "list_files": ("Glob", "LS"),
    "list_code_definition_names": ("LSP",),
    "find_definition": ("LSP",),
    "find_references": ("LSP",),
    "fetch_url": ("WebFetch",),
    "run_subagent": ("Agent", "Task"),
    "update_todos": ("TodoWrite",),
    "ask_followup_question": ("AskUserQuestion",),
    "access_mcp_resource": ("ReadMcpResourceTool",),
}
_ARGUMENTS = {
    "regex": "pattern",
    "file_pattern": "glob",
    "agent": "subagent_type",
    "background": "run_in_background",
}


def claude_names(tool: str, arguments: Mapping[str, Any]) -> tuple[str, ...]:
    if tool == "use_mcp_tool":
        return (f"mcp__{arguments.get('server_name')}__{arguments.get('tool_name')}",)
    return _NAMES.get(tool, ())


def own_names(name: str) -> list[str]:
    """The tools that an entry in a subagent's list stands for."""
    if name.startswith("mcp__"):
        return ["use_mcp_tool"]
    wanted = {name, "BashOutput"} if name == "Bash" else {name}
    return [name, *(tool for tool, names in _NAMES.items() if wanted.intersection(names))]


def claude_input(tool: str, arguments: Mapping[str, Any], path: Path | None) -> dict[str, Any]:
    """It keeps Tenon's own arguments too, for scripts that are written for Tenon."""
    if tool == "use_mcp_tool":
        return dict(arguments.get("arguments") or {})
    given = {**arguments, **{_ARGUMENTS[key]: value for key, value in arguments.items() if key in _ARGUMENTS}}
    if path:
        given["file_path"] = str(path)
    if tool == "replace_in_file":
        edits = _edits(arguments["diff"])
        given |= {key: "\n".join(edit[key] for edit in edits) for key in ("old_string", "new_string")}
        given |= {"edits": edits, "replace_all": arguments["all"]}
    return given


def _edits(diff: str) -> list[dict[str, str]]:
    try:
        blocks = parse_blocks(diff, IndexedDocument.of(""))
    except ToolError:  # Only the file can tell its markers apart. A script still gets all the text.
        return [{"old_string": "", "new_string": diff}]
    return [{"old_string": "\n".join(one.search), "new_string": "\n".join(one.replace)} for one in blocks]
