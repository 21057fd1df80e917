"""Reads a call that is written for Claude Code or Codex as the call of Tenon's that it stands for.

The conversation keeps the call as the model sent it. Other names for parameters are each tool's own matter.
"""

import re
import shlex
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from tenon.core.errors import ToolError
from tenon.core.messages import ToolCall
from tenon.tools.shell_patch import as_patch_call
from tenon.workspace.files import Files

_TOOL_NAMES = {
    "Read": "read_file",
    "Write": "write_to_file",
    "Edit": "edit_file",
    "Glob": "list_files",
    "LS": "list_files",
    "Grep": "search_files",
    "Bash": "execute_command",
    "WebFetch": "fetch_url",
    "WebSearch": "web_search",
    "Agent": "run_subagent",
    "Task": "run_subagent",
    "TodoWrite": "update_todos",
    "exec_command": "execute_command",
    "shell": "execute_command",
    "shell_command": "execute_command",
    "update_plan": "update_todos",
}
_SHELLS = ("bash", "sh", "zsh")
# After any of these, the rest of a line would run even if a `cd` before it had failed.
_SEPARATOR = re.compile(r"[;\n]|\|\||(?<![&<>])&(?![&>])")


def in_own_terms(call: ToolCall, files: Files) -> ToolCall:
    """Return the call as the scheduler, the gate and the hooks are to see it."""
    name = _TOOL_NAMES.get(call.name, call.name)
    if name != "execute_command":
        return replace(call, name=name)
    patch_call = as_patch_call(call)
    if patch_call is not call:
        return patch_call
    arguments = dict(call.arguments)
    if call.name == "Bash" and "timeout" in arguments:
        arguments["timeout_ms"] = arguments.pop("timeout")
    if "cmd" in arguments and not arguments.get("command"):
        arguments["command"] = arguments.pop("cmd")
    line = _as_line(arguments.get("command"))
    if line:
        folder = arguments.pop("workdir", None) or arguments.pop("cwd", None) or "."
        try:
            arguments["command"] = _in_folder(line, str(folder), files)
        except ToolError as error:
            return replace(call, name=name, fault=error.reason, fault_advice=error.advice)
    return replace(call, name=name, arguments=arguments)


def _as_line(command: Any) -> str:
    """Return the command as one line. Codex's first shell tool took a list of words."""
    match command:
        case str():
            return command
        case [str(program), "-c" | "-lc", str(script)] if PurePath(program).name in _SHELLS:
            return script
        case list():
            return shlex.join(map(str, command))
    return ""


def _in_folder(line: str, name: str, files: Files) -> str:
    """Put the folder into the line, where the user, the rules and the hooks all see it."""
    folder = files.resolve(name) if name != "." else files.root
    if folder == files.root:
        return line
    if folder.is_relative_to(files.root):
        folder = folder.relative_to(files.root)
    target = folder.as_posix()
    if target.startswith("-"):
        target = f"./{target}"
    if _SEPARATOR.search(line):
        line = f"(\n{line}\n)"
    return f"cd {shlex.quote(target)} && {line}"
