"""A command file or a skill as the message that it stands for. No I/O."""

import re

from tenon.context.setups.finding import SetupFile

NAME = re.compile(r"/([^\W\d_][\w:.-]{0,63})(?!\S)")  # no path such as /etc/hosts
RUNS_COMMANDS = re.compile(r"(?<!\S)!`[^`\n]+`|^```!", re.MULTILINE)

_PLACEHOLDER = re.compile(r"\$ARGUMENTS(?:\[(?P<index>\d{1,3})\])?|\$(?P<number>\d)(?!\d|[.,]\d)")
_WORD = re.compile(r""""([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+)""")


def expand(file: SetupFile, arguments: str) -> str:
    """Claude Code has counted from `$1` and from `$0`, so a file counts from 0 only if it has a `$0`."""
    body = (file.body or file.text("description")).replace("${CLAUDE_SKILL_DIR}", file.path.parent.as_posix())
    words, used = ["".join(found) for found in _WORD.findall(arguments)], set[int]()
    first = 0 if any(found["number"] == "0" for found in _PLACEHOLDER.finditer(body)) else 1

    def value(found: re.Match[str]) -> str:
        if not (found["index"] or found["number"]):
            used.update(range(len(words)))
            return arguments
        used.add(at := int(found["index"] or int(found["number"]) - first))
        return words[at] if at < len(words) else found[0]

    parts = [_PLACEHOLDER.sub(value, body)]
    if not used.issuperset(range(len(words))):
        parts.append(f"The user's arguments: {arguments}")
    if RUNS_COMMANDS.search(body):
        parts.append("A command marked with ! above stands for its output: run it first.")
    if file.path.name.lower() == "skill.md":
        parts.append(f"This skill's files are in {file.path.parent.as_posix()}.")
    return "\n\n".join(parts)
