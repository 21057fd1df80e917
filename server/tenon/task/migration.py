"""Brings the records of an older log up to today's format. No other module knows of older formats.

A record is migrated each time it is read, as JSON and before it is validated, and the file stays as it is.
Fields have been added within a format's version too, so each step looks at the fields and not at the version.
A new field whose default is right for older records needs no step.
"""

from dataclasses import asdict
from typing import Any

from tenon.core.approvals import CallKind
from tenon.core.errors import Fix, KeyProblem
from tenon.text.todos import parse_todos

JsonObject = dict[str, Any]

_KINDS_OF_FORMAT_1_TOOLS: dict[str, CallKind] = {
    "read_file": "read",
    "list_files": "search",
    "search_files": "search",
    "list_code_definition_names": "search",
    "find_definition": "search",
    "find_references": "search",
    "rename_symbol": "edit",
    "write_to_file": "edit",
    "replace_in_file": "edit",
    "move_file": "move",
    "delete_file": "delete",
    "execute_command": "command",
    "command_status": "command",
    "use_mcp_tool": "mcp",
    "access_mcp_resource": "mcp",
}


def migrate(record: JsonObject) -> JsonObject:
    """Return the record as it would be written today. A damaged one is left for validation to refuse."""
    match record:
        case {"type": "tool_started", "tool": str(tool)} if "kind" not in record:
            return record | {"kind": _KINDS_OF_FORMAT_1_TOOLS.get(tool, "other")}
        case {"type": "todos", "text": str(text)} if not record.get("items"):
            # Format 1 has only the checklist's text.
            return asdict(parse_todos(text))
        case {"type": "turn_ended", "outcome": "cancelled"} if record.get("error"):
            # Format 1 records a crash as a cancellation.
            return migrate(record | {"outcome": "failed"})
        case {"type": "turn_ended", "error": str(error)} if "key_problem" not in record:
            return migrate(record | {"key_problem": _key_problem_in(error)})
        case {"type": "turn_ended", "error": str(error)} if error and "fixes" not in record:
            return record | {"fixes": _fixes_of(record)}
        case {"type": "tool_finished", "exit_code": int(code)} if "only_exit_code" not in record:
            return record | {"only_exit_code": record.get("summary") == f"exit code {code}"}
        case {"type": "approval_asked", "approval": {"title": str(title)} as approval}:
            return record | {"approval": {"subject": title.removeprefix("Run: "), **approval}}
        case {"type": "command_began", "watch": dict(baseline)}:
            return record | {"watch": _migrate_baseline(baseline)}
        case {"type": "changed"}:
            return _migrate_files_changed(record)
        case {"type": "amended", "changed": dict(changed)}:
            return record | {"changed": _migrate_files_changed(changed)}
    return record


def _fixes_of(ending: JsonObject) -> list[Fix]:
    fixes: list[Fix] = ["set_key"] if ending["key_problem"] else []
    return [*fixes, "open_settings" if ending.get("outcome") == "misconfigured" else "continue"]


def _key_problem_in(error: str) -> KeyProblem | None:
    """Older records tell of a problem with the key only in these words."""
    if error.startswith("No API key. "):
        return "missing"
    if error.startswith("No API key: "):
        return "unavailable"
    if error.startswith("The key from ") or " refused the key (" in error or " wants a key (" in error:
        return "refused"
    return None


def _migrate_files_changed(record: JsonObject) -> JsonObject:
    match record:
        case {"unrecorded": {"watch": dict(baseline)} as unrecorded}:
            record = record | {"unrecorded": {**unrecorded, "watch": _migrate_baseline(baseline)}}
    # Formats 1 and 2 keep only the names of doubtful changes. Undo can name those, but not take them back.
    if record.get("doubtful"):
        names = ", ".join(record["doubtful"])
        record = record | {"unwatched": [f"{names} (that may be your work, or another task's)"]}
    return record


def _migrate_baseline(baseline: JsonObject) -> JsonObject:
    """Fill in what formats 1 and 2 did not record before a command."""
    tree = {"modes": "", "bulk": {}, "partial": False} | baseline["tree"]
    return {"folder": "", "git": "", "written": [], "changes_git": False} | baseline | {"tree": tree}
