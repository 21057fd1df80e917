"""The few commands that only read, which plan mode lets the user approve."""

from pathlib import Path

from tenon.policy.command_rules.allow_rules import is_allowed
from tenon.policy.command_rules.parser import simple_commands
from tenon.policy.command_rules.variables import without_harmless_variables

_READING_PROGRAMS = ("ls", "pwd", "cat", "head", "tail", "wc", "grep", "stat", "du", "which")
_READING_GIT_COMMANDS = (
    "git status",
    "git diff",
    "git log",
    "git show",
    "git blame",
    "git ls-files",
    "git merge-base",
)
_WRITING_OPTIONS = ("--ou", "--ext")  # git takes the start of --output and --ext-diff for the whole


def only_reads(line: str, also_allowed: tuple[str, ...], root: Path) -> bool:
    for command in simple_commands(line) or ():
        words = without_harmless_variables(command).words
        may_write = any(not word.literal or word.text.startswith(_WRITING_OPTIONS) for word in words)
        if words[0].text == "git" and may_write:
            return False
    return is_allowed(line, (*_READING_PROGRAMS, *_READING_GIT_COMMANDS, *also_allowed), root)
