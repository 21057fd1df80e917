"""Tells whether allow rules cover a command line, and which rules would."""

from collections.abc import Sequence
from pathlib import Path

from tenon.policy.command_rules.exempt_commands import cds_within, filters_a_pipe
from tenon.policy.command_rules.parser import ShellWord, SimpleCommand, simple_commands
from tenon.policy.command_rules.rule_prefix import leading_words
from tenon.policy.command_rules.variables import without_harmless_variables

# These builtins evaluate the index in a variable's name, even a quoted one: `printf -v 'a[$(b)]'`.
_TAKE_VARIABLE_NAMES = {"printf", "test", "read", "let", "wait", "mapfile", "readarray", "getopts"}
_MOST_NEW_RULES = 20


def is_allowed(line: str, allowed: Sequence[str], root: Path) -> bool:
    return _uncovered(line, allowed, root) == []


def rules_to_allow(line: str, allowed: Sequence[str], root: Path) -> tuple[str, ...]:
    """Return the rules to add so that the line is allowed, or none if no narrow rule would do."""
    rules: list[tuple[ShellWord, ...]] = []
    for command in _uncovered(line, allowed, root) or ():
        if _matches(command, rules):
            continue
        words = leading_words(command.words)
        if not words or len(rules) == _MOST_NEW_RULES:
            return ()
        rules.append(words)
    added = tuple(" ".join(word.spelling for word in words) for words in rules)
    return added if is_allowed(line, [*allowed, *added], root) else ()


def _uncovered(line: str, allowed: Sequence[str], root: Path) -> list[SimpleCommand] | None:
    """Return the commands that still need a rule, or None if no rule can allow the line."""
    commands = simple_commands(line) or []
    bare = list(map(without_harmless_variables, commands))
    if not commands or any(map(_may_evaluate_an_argument, bare)):
        return None
    parsed_rules = [simple_commands(rule) for rule in allowed]
    rules = [parsed[0].words for parsed in parsed_rules if parsed and len(parsed) == 1]
    harmless_cds = cds_within(commands, root)
    uncovered = []
    for position, command in enumerate(commands):
        is_exempt = position in harmless_cds or filters_a_pipe(command)
        if not is_exempt and not _matches(command, rules):
            uncovered.append(bare[position])
    # Exempt commands are allowed only beside one that a rule covers.
    if not uncovered and not any(_matches(command, rules) for command in commands):
        return None
    return uncovered


def _matches(command: SimpleCommand, rules: Sequence[tuple[ShellWord, ...]]) -> bool:
    spellings = (command.words, without_harmless_variables(command).words)
    return any(words[: len(rule)] == rule for words in spellings for rule in rules)


def _may_evaluate_an_argument(command: SimpleCommand) -> bool:
    program, *arguments = command.words
    if program.text not in _TAKE_VARIABLE_NAMES:
        return False
    if program.text == "printf" and arguments and arguments[0].literal:
        return arguments[0].text.startswith("-v")
    return any(not word.literal or "[" in word.text for word in arguments)
