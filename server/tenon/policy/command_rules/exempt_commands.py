"""Commands that need no rule beside an allowed one: filters on a pipe, and `cd` within the workspace."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from tenon.core.client_environment import environ
from tenon.policy.command_rules.parser import SimpleCommand

_MOST_FOLDERS = 8
_MOST_CDS = 32
# For each filter: the options that stand alone, and those whose value is the next word.
_COUNTS = (r"-\d+|-[qv]|(?:-[nc]|--lines=|--bytes=)[-+]?\d+[kKMG]?", r"-[nc]|--lines|--bytes")
_GREP_FLAGS = r"-[EFGPivwxcoqsbHhnaIz\d]"
_GREP_VALUES = r"--(?:regexp|max-count|(?:after-|before-)?context)"
_FILTERS = {
    "head": _COUNTS,
    "tail": _COUNTS,
    "wc": (r"-[lwcmL]+|--(?:lines|words|bytes|chars|max-line-length)", r"(?!)"),
    "grep": (
        rf"{_GREP_FLAGS}+|{_GREP_FLAGS}*(?:[ABCm]\d+|e.+)|{_GREP_VALUES}=.*|--colou?r(?:=\w+)?"
        r"|--(?:(?:extended|basic|perl|word|line)-regexp|fixed-strings|ignore-case|invert-match|count"
        r"|only-matching|quiet|line-number|line-buffered|text)",
        rf"{_GREP_FLAGS}*[ABCme]|{_GREP_VALUES}",
    ),
}


def filters_a_pipe(command: SimpleCommand) -> bool:
    if command.joiner != "|" or not all(word.literal for word in command.words):
        return False
    program, *arguments = (word.text for word in command.words)
    if program not in _FILTERS:
        return False
    alone, with_value = _FILTERS[program]
    operands = 0
    wants_pattern = program == "grep"
    rest = iter(arguments)
    for argument in rest:
        if argument == "--":
            operands += len(list(rest))
        elif not argument.startswith("-"):
            operands += 1
        elif re.fullmatch(with_value, argument):
            next(rest, None)
        elif not re.fullmatch(alone, argument):
            return False
        if re.match(rf"{_GREP_FLAGS}*e|--regexp", argument):
            wants_pattern = False
    # Any further operand would be a file to read.
    return operands == (1 if wants_pattern else 0)


def cds_within(commands: Sequence[SimpleCommand], root: Path) -> set[int]:
    """Return the positions of the `cd` commands that stay in the workspace, whichever commands fail."""
    inside = Path(os.path.realpath(root))
    harmless: set[int] = set()
    # Where the shell may be if the line so far succeeded, and if it failed.
    succeeded = {str(inside)}
    failed: set[str] = set()
    for position, command in enumerate(commands):
        if command.joiner == "|":
            continue
        starts = {"&&": succeeded, "||": failed}.get(command.joiner, succeeded | failed)
        arrived = starts
        stayed = starts
        if command.words[0].text == "cd":
            piped = position + 1 < len(commands) and commands[position + 1].joiner == "|"
            if piped or len(starts) > _MOST_FOLDERS or len(harmless) == _MOST_CDS:
                break
            folders = _folders_after_cd(command, starts, inside)
            if folders is None:
                break
            arrived, stayed = folders
            harmless.add(position)
        elif any(word.text in ("cd", "pushd", "popd") for word in command.words[:2]):
            break
        succeeded = arrived | succeeded if command.joiner == "||" else arrived
        failed = stayed | failed if command.joiner == "&&" else stayed
    return harmless


def _folders_after_cd(
    command: SimpleCommand, starts: set[str], inside: Path
) -> tuple[set[str], set[str]] | None:
    """Return where a `cd` leads and where it may fail, or None if it can leave the workspace."""
    if len(command.words) != 2 or not command.words[1].literal:
        return None
    target = command.words[1].text
    if not target or len(target) > 1000 or target.startswith(("-", "//", "\\\\")):
        return None
    if environ().get("CDPATH") and target.split("/")[0] not in ("", ".", ".."):
        return None
    arrived = set()
    stayed = set()
    for start in starts:
        # bash drops `..` by spelling, and follows the links first only if that fails.
        joined = os.path.join(start, target)
        by_spelling = os.path.normpath(joined)
        by_links = os.path.realpath(joined)
        if not all(Path(os.path.realpath(path)).is_relative_to(inside) for path in (by_spelling, by_links)):
            return None
        arrived.add(by_spelling)
        if not all(os.path.isdir(path) and os.access(path, os.X_OK) for path in (joined, by_spelling)):
            arrived.add(by_links)
            stayed.add(start)
    return arrived, stayed
