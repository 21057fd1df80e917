"""Expands a command file or a skill into the message that it stands for. No I/O."""

import re
from pathlib import Path

from tenon.context.customizations.discovery import CustomizationFile

NAME = re.compile(r"/([^\W\d_][\w:.-]{0,63})(?!\S)")  # no path such as /etc/hosts
RUNS_COMMANDS = re.compile(r"(?<!\S)!`[^`\n]+`|^```!", re.MULTILINE)

_PLACEHOLDER = re.compile(
    r"\$ARGUMENTS(?:\[(?P<index>\d{1,3})\])?|\$(?P<number>\d)(?!\d|[.,]\d)|\$(?P<name>[A-Za-z_]\w*)"
)
_CODE = re.compile(r"^[ \t]*```.*?^[ \t]*```|(?<!!)`[^`\n]+`", re.MULTILINE | re.DOTALL)
# Codex takes arguments as NAME=value.
_NAMED_ARGUMENT = re.compile(r"""(?<!\S)(?!ARGUMENTS=)([A-Z][A-Z0-9_]*)=(?:"([^"]*)"|(\S*))""")
_WORD = re.compile(r""""([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+)""")


def folder_variables(file: CustomizationFile, root: Path) -> dict[str, str]:
    """Return the variables that the file uses, each with the folder that it stands for."""
    folders = {
        "${CLAUDE_SKILL_DIR}": file.path.parent,
        "${CLAUDE_PROJECT_DIR}": file.base or root,
        "${CLAUDE_PLUGIN_ROOT}": file.plugin.folder if file.plugin else None,
    }
    return {name: folder.as_posix() for name, folder in folders.items() if folder and name in file.body}


def fill_folder_variables(text: str, file: CustomizationFile, root: Path) -> str:
    for variable, folder in folder_variables(file, root).items():
        text = text.replace(variable, folder)
    return text


def expand(file: CustomizationFile, arguments: str, root: Path) -> str:
    """Return the file's text with the arguments filled in. What the user typed always stays whole."""
    body = fill_folder_variables(file.body or file.text("description"), file, root)
    for name, quoted, bare in _NAMED_ARGUMENT.findall(arguments):
        replacement = (quoted or bare).replace("\\", r"\\")
        body = re.sub(rf"\${name}\b", replacement, body)
    words = ["".join(groups) for groups in _WORD.findall(arguments)]
    names = file.items("arguments")
    placeholders = _placeholders(file, body)
    # Claude Code has counted from `$1` and from `$0`, so a file counts from 0 only if it has a `$0`.
    first_number = 0 if any(match["number"] == "0" for match in placeholders.values()) else 1

    def value_of(match: re.Match[str]) -> str:
        if match.start() not in placeholders:
            return match[0]
        if match[0] == "$ARGUMENTS":
            return arguments
        if match["name"]:
            index = names.index(match["name"])
        elif match["index"]:
            index = int(match["index"])
        else:
            index = int(match["number"]) - first_number
        return words[index] if index < len(words) else match[0]

    parts = [_PLACEHOLDER.sub(value_of, body)]
    if arguments and not any(match[0] == "$ARGUMENTS" for match in placeholders.values()):
        parts.append(f"The user's arguments: {arguments}")
    if RUNS_COMMANDS.search(body):
        parts.append("A command marked with ! above stands for its output: run it first.")
    if file.is_skill:
        parts.append(f"This skill's files are in {file.path.parent.as_posix()}.")
    return "\n\n".join(parts)


def _placeholders(file: CustomizationFile, body: str) -> dict[int, re.Match[str]]:
    """Return the placeholders for arguments, by their position in the body."""
    declares_arguments = "argument-hint" in file.fields or "arguments" in file.fields
    # In the code of a skill that declares no arguments, `$1` is the code's own.
    code_spans = []
    if file.is_skill and not declares_arguments:
        code_spans = [range(*match.span()) for match in _CODE.finditer(body)]
    placeholders = {}
    for match in _PLACEHOLDER.finditer(body):
        if match["name"] and match["name"] not in file.items("arguments"):
            continue
        if match["number"] and any(match.start() in span for span in code_spans):
            continue
        placeholders[match.start()] = match
    return placeholders
