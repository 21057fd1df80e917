"""Gives Tenon's calls the names and arguments of Claude Code, for scripts and files written for that."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tenon.core.errors import ToolError
from tenon.models.edit_formats import EDIT_TOOLS
from tenon.text.search_replace.blocks import parse_blocks
from tenon.text.search_replace.document import IndexedDocument

_EDITS = ("Edit", "MultiEdit")
_NAMES = {  # The first is the one that a script is given.
    "execute_command": ("Bash",),
    "command_status": ("BashOutput", "KillShell"),
    **dict.fromkeys(EDIT_TOOLS.values(), (*_EDITS, "NotebookEdit")),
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
    "web_search": ("WebSearch",),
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


def matcher_names(tools: Sequence[str], arguments: Mapping[str, Any]) -> dict[str, str]:
    """Return each name by which a hook may match a call of these tools, with the name that it then gets."""
    names: dict[str, str] = {}
    for tool in tools:
        known_as = _claude_names(tool, arguments)
        for name in known_as:
            names[name] = known_as[0]
    for tool in tools:
        names |= {name: name for name in _synonyms(tool)}
    return names


def _claude_names(tool: str, arguments: Mapping[str, Any]) -> tuple[str, ...]:
    if tool == "use_mcp_tool":
        return (f"mcp__{arguments.get('server_name')}__{arguments.get('tool_name')}",)
    return _NAMES.get(tool, ())


def own_names(name: str) -> list[str]:
    """Return the tools that an entry in a subagent's list stands for."""
    if name.startswith("mcp__"):
        return ["use_mcp_tool"]
    wanted = {name, "BashOutput"} if name == "Bash" else {name}
    tools = [tool for tool, names in _NAMES.items() if wanted.intersection(names)]
    return [*_synonyms(name), *tools]


def _synonyms(tool: str) -> tuple[str, ...]:
    """Return the tool's name, and after it those of the tools that do the same in another format."""
    others = EDIT_TOOLS.values() if tool in EDIT_TOOLS.values() else ()
    return tuple(dict.fromkeys([tool, *others]))


def claude_input(tool: str, arguments: Mapping[str, Any], path: Path | None) -> dict[str, Any]:
    """Return a hook's `tool_input`. It has Tenon's own arguments too, for scripts written for Tenon."""
    if tool == "use_mcp_tool":
        return dict(arguments.get("arguments") or {})
    given = dict(arguments)
    for own_name, claude_name in _ARGUMENTS.items():
        if own_name in arguments:
            given[claude_name] = arguments[own_name]
    if path:
        given["file_path"] = str(path)
    if tool == "replace_in_file":
        given = edit_input(_edits(arguments["diff"]), everywhere=arguments["all"]) | given
    elif tool == "edit_file":
        edit = {"old_string": arguments["old_string"], "new_string": arguments["new_string"]}
        given |= edit_input([edit], everywhere=arguments["replace_all"])
        given["path"] = arguments["file_path"]
    return given


def edit_input(edits: list[dict[str, str]], *, everywhere: bool = False) -> dict[str, Any]:
    """Return one file's edits as a script expects them, whether it was written for strings or for blocks."""
    block = "<<<<<<< SEARCH\n{old_string}\n=======\n{new_string}\n>>>>>>> REPLACE\n"
    return {
        "old_string": "\n".join(edit["old_string"] for edit in edits),
        "new_string": "\n".join(edit["new_string"] for edit in edits),
        "edits": edits,
        "replace_all": everywhere,
        "diff": "".join(block.format_map(edit) for edit in edits),
        "all": everywhere,
    }


def _edits(diff: str) -> list[dict[str, str]]:
    try:
        blocks = parse_blocks(diff, IndexedDocument.of(""))
    except ToolError:  # Only the file can tell its markers apart. A script still gets all the text.
        return [{"old_string": "", "new_string": diff}]
    return [
        {"old_string": "\n".join(block.search), "new_string": "\n".join(block.replace)} for block in blocks
    ]
