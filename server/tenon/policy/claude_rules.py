"""Matches calls against Claude Code's rules: a hook's `if`, `permissions.deny` and a subagent's tools."""

import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pathspec import GitIgnoreSpec

from tenon.config.claude_rules import EDIT_TOOLS, ClaudeRule
from tenon.policy import command_rules
from tenon.policy.action import Action

_PREFIX_ENDING = re.compile(r"(?::\*| \*)\Z")


def condition_holds(rule: ClaudeRule, names: Sequence[str], given: Mapping[str, Any]) -> bool:
    """Return whether a hook with this `if` runs. Where that cannot be told, it does."""
    covers_write = rule.tool == "Edit" and "Write" in names
    if not (covers_write or any(_names_tool(rule.tool, name) for name in names)):
        return False
    if not rule.pattern:
        return True
    if "Bash" in names:
        commands, is_certain = command_rules.commands_in(str(given.get("command", "")))
        return not is_certain or _matches_a_command(rule.pattern, commands)
    if "file_path" in given:
        return _matches_a_path(rule, [Path(given["file_path"])])
    if "WebFetch" in names:
        return _matches_host(rule.pattern, urlsplit(str(given.get("url"))).hostname or "")
    if "subagent_type" in given:
        return fnmatchcase(str(given["subagent_type"]).lower(), rule.pattern.lower())
    return True


def denying_rule(rules: Iterable[ClaudeRule], action: Action) -> ClaudeRule | None:
    """Return the first rule that denies the action. Rules on reading only make files secret."""
    return next((rule for rule in rules if _denies(rule, action)), None)


def covered_by(rules: Sequence[ClaudeRule], action: Action) -> bool:
    """Return whether the rules cover all of an action: each command of its line, each path, or its host."""
    if not all(rule.pattern for rule in rules):
        return True
    if action.command:
        return _covers_line(rules, action.command)
    if action.site:
        return any(_matches_host(rule.pattern, action.site.host) for rule in rules)
    return all(any(_matches_a_path(rule, [path]) for rule in rules) for path in action.paths)


def _covers_line(rules: Sequence[ClaudeRule], line: str) -> bool:
    # A prefix also covers a program that its command runs, as in `uv run pytest`.
    patterns = [rule.pattern for rule in rules]
    prefixes = [_PREFIX_ENDING.sub("", pattern) for pattern in patterns if _PREFIX_ENDING.search(pattern)]
    if command_rules.is_allowed(line, prefixes, rules[0].folder):
        return True
    (_, *commands), is_certain = command_rules.commands_in(line)
    if not (commands and is_certain):
        return False
    return all(any(_matches_a_command(pattern, [command]) for pattern in patterns) for command in commands)


def is_supported(rule: ClaudeRule) -> bool:
    supported = ("Bash", "Read", "WebFetch", "WebSearch", *EDIT_TOOLS)
    return rule.tool in supported or rule.tool.startswith("mcp__")


def _denies(rule: ClaudeRule, action: Action) -> bool:
    if action.command and rule.tool == "Bash":
        words = _PREFIX_ENDING.sub("", rule.pattern)
        if words and not re.search(r"[*|;&<>]", words):
            return bool(command_rules.denied_by(action.command, [words]))
        commands, _ = command_rules.commands_in(action.command)
        return _matches_a_command(rule.pattern or "*", commands)
    if action.effect == "edit" and rule.tool in EDIT_TOOLS:
        only_notebooks = rule.tool == "NotebookEdit" and not rule.pattern
        paths = [path for path in action.paths if path.suffix == ".ipynb" or not only_notebooks]
        return _matches_a_path(rule, paths)
    if action.site and rule.tool == "WebFetch":
        return not rule.pattern or _matches_host(rule.pattern, action.site.host)
    if action.query:
        return rule.tool == "WebSearch"
    if action.mcp:
        return _names_tool(rule.tool, f"mcp__{action.mcp.server}__{action.mcp.tool or ''}")
    return False


def _names_tool(wanted: str, name: str) -> bool:
    """Return whether a rule names the tool. `mcp__github` stands for all of that server's tools."""
    return fnmatchcase(name, wanted) or (wanted.startswith("mcp__") and name.startswith(f"{wanted}__"))


def _matches_a_command(pattern: str, commands: Sequence[str]) -> bool:
    """Return whether any command matches the pattern, in which only `*` is special.

    A `*` at the end, after a space or a colon, also stands for no more words.
    """
    stem = _PREFIX_ENDING.sub("", pattern)
    globs = {pattern} if stem == pattern else {stem, f"{stem} *", f"{stem}:*"}
    escaped = [re.sub(r"[\[?]", r"[\g<0>]", glob) for glob in globs]
    return any(fnmatchcase(command, glob) for command in commands for glob in escaped)


def _matches_a_path(rule: ClaudeRule, paths: Sequence[Path]) -> bool:
    if paths and not rule.pattern:
        return True
    folder, line = rule.as_ignore_line()
    try:
        spec = GitIgnoreSpec.from_lines([line.lower()])
    except ValueError:
        return True
    inside = (path.relative_to(folder) for path in paths if path.is_relative_to(folder))
    return any(spec.match_file(path.as_posix().lower()) for path in inside)


def _matches_host(pattern: str, host: str) -> bool:
    return fnmatchcase(host.lower(), pattern.removeprefix("domain:").lower())
