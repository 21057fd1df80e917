"""A command file or a skill as the message that it stands for. No I/O."""

import re
from pathlib import Path

from tenon.context.customizations.discovery import CustomizationFile

NAME = re.compile(r"/([^\W\d_][\w:.-]{0,63})(?!\S)")  # no path such as /etc/hosts
RUNS_COMMANDS = re.compile(r"(?<!\S)!`[^`\n]+`|^```!", re.MULTILINE)

_PLACEHOLDER = re.compile(
    r"\$ARGUMENTS(?:\[(?P<index>\d{1,3})\])?|\$(?P<number>\d)(?!\d|[.,]\d)|\$(?P<name>[A-Za-z_]\w*)"
)
_CODE = re.compile(r"^[ \t]*```.*?^[ \t]*```|(?<!!)`[^`\n]+`", re.MULTILINE | re.DOTALL)
_NAMED = re.compile(r"""(?<!\S)(?!ARGUMENTS=)([A-Z][A-Z0-9_]*)=(?:"([^"]*)"|(\S*))""")  # as Codex takes them
_WORD = re.compile(r""""([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+)""")


def folder_variables(file: CustomizationFile, root: Path) -> dict[str, str]:
    """Return those that the file uses, each with the folder that it stands for."""
    folders = {
        "${CLAUDE_SKILL_DIR}": file.path.parent,
        "${CLAUDE_PROJECT_DIR}": file.base or root,
        "${CLAUDE_PLUGIN_ROOT}": file.plugin.folder if file.plugin else None,
    }
    return {name: folder.as_posix() for name, folder in folders.items() if folder and name in file.body}


def with_folders(text: str, file: CustomizationFile, root: Path) -> str:
    for variable, folder in folder_variables(file, root).items():
        text = text.replace(variable, folder)
    return text


def expand(file: CustomizationFile, arguments: str, root: Path) -> str:
    """Return the file's text with the arguments filled in. What the user typed always stays whole."""
    body = with_folders(file.body or file.text("description"), file, root)
    for name, *values in _NAMED.findall(arguments):
        body = re.sub(rf"\${name}\b", "".join(values).replace("\\", r"\\"), body)
    words = ["".join(found) for found in _WORD.findall(arguments)]
    names = file.items("arguments")
    placeholders = _placeholders(file, body)
    # Claude Code has counted from `$1` and from `$0`, so a file counts from 0 only if it has a `$0`.
    first = 0 if any(found["number"] == "0" for found in placeholders.values()) else 1

    def value(found: re.Match[str]) -> str:
        if found.start() not in placeholders:
            return found[0]
        if found[0] == "$ARGUMENTS":
            return arguments
        if found["name"]:
            place = names.index(found["name"])
        else:
            place = int(found["index"] or int(found["number"]) - first)
        return words[place] if place < len(words) else found[0]

    parts = [_PLACEHOLDER.sub(value, body)]
    if arguments and not any(found[0] == "$ARGUMENTS" for found in placeholders.values()):
        parts.append(f"The user's arguments: {arguments}")
    if RUNS_COMMANDS.search(body):
        parts.append("A command marked with ! above stands for its output: run it first.")
    if file.is_skill:
        parts.append(f"This skill's files are in {file.path.parent.as_posix()}.")
    return "\n\n".join(parts)


def _placeholders(file: CustomizationFile, body: str) -> dict[int, re.Match[str]]:
    """Return them by position. In the code of a skill that declares no arguments, `$1` is the code's own."""
    declares_arguments = not file.is_skill or not file.fields.keys().isdisjoint(
        ("argument-hint", "arguments")
    )
    code = [] if declares_arguments else [range(*found.span()) for found in _CODE.finditer(body)]
    return {
        found.start(): found
        for found in _PLACEHOLDER.finditer(body)
        if not (found["name"] and found["name"] not in file.items("arguments"))
        and not (found["number"] and any(found.start() in span for span in code))
    }
