"""Chooses how much of a command an `Always` rule names: enough to say what it does, and no more."""

import re
from collections.abc import Sequence

from tenon.policy.command_rules import programs
from tenon.policy.command_rules.parser import ASSIGNMENT, ShellWord

_INTERPRETER = re.compile(
    r"(python|pypy|py|node|nodejs|ruby|perl|php|lua|luajit|rscript|julia|java|tsx|ts-node|osascript)[\d.]*"
)
_HARMLESS_INTERPRETER_FLAGS = {"-u", "-B", "-O", "-x", "-jar"}
_COMPLETE_INTERPRETER_FLAGS = {"--version", "-V", "--test"}
_NO_RULE = {"cd", "pushd", "popd", "sudo", "doas", "su", "xargs", "parallel", "alias", "ssh", "cmd"}
_NO_RULE |= programs.EVALUATORS
_ALONE = re.compile(
    r"pytest|mypy|pyright|ruff|black|flake8|pylint|isort|tox|nox|tsc|eslint|prettier|jest|vitest|mocha|rspec"
    r"|rubocop|phpunit|ctest|shellcheck|stylua|gofmt|ls|cat|echo|printf|pwd|head|tail|wc|grep|rg|diff|which"
    r"|mkdir|touch|sleep|true|false|date|stat|file|tree|du|df|sort|uniq|cut|tr|jq"
)
_DESTRUCTIVE = re.compile(
    r"rm|rmdir|unlink|shred|mv|cp|ln|dd|truncate|tee|chmod|chown|chgrp|kill|pkill|killall|mkfs.*|find|sed"
    r"|[gm]?awk|curl|wget|rsync|scp|tar|shutdown|reboot"
)
_DESTRUCTIVE_VERBS = {"push", "reset", "clean", "checkout", "restore", "rebase", "branch", "config", "rm"}
_DESTRUCTIVE_VERBS |= {"rmi", "delete", "destroy", "remove", "uninstall", "prune", "publish", "exec", "eval"}
_WITH_VERBS = re.compile(
    r"git|gh|hg|svn|npm|pnpm|yarn|bun|deno|cargo|go|make|just|uv|pip3?|poetry|docker|podman|kubectl|dotnet"
    r"|mvnw?|gradlew?|terraform|apt|apt-get|brew|bundle|rake|mix|composer|cmake|swift|conda|systemctl"
)
_VERB_GROUPS = {"run", "run-script", "compose", "pip", "stash", "remote", "mod", "tool", "pr", "issue"}


def leading_words(words: tuple[ShellWord, ...]) -> tuple[ShellWord, ...]:
    """Return the words of a rule for the command, or none if every such rule would allow any code."""
    texts = [word.text for word in words]
    start = 0
    while start < len(texts):
        name = programs.program_name(texts[start])
        verb = texts[start + 1] if start + 1 < len(texts) else ""
        if ASSIGNMENT.match(texts[start]):
            start += 1
        elif name in _NO_RULE or not words[start].literal or name.startswith("-"):
            break
        elif name in programs.WRAPPERS:
            start = _after_options(texts, start + 1, programs.WRAPPERS[name])
            if name in programs.WRAPPERS_WITH_AN_OPERAND:
                start += 1
        elif (name, verb) in programs.RUNNERS:
            start = _after_options(texts, start + 2, programs.RUNNER_OPTIONS)
        else:
            count = _argument_count(name, texts[start + 1 :])
            return () if count is None else words[: start + 1 + count]
    return ()


def _after_options(texts: Sequence[str], position: int, with_value: set[str]) -> int:
    while position < len(texts) and texts[position].startswith("-"):
        if texts[position].startswith(("-S", "--split-string", "--call")):
            return len(texts)
        position += 2 if texts[position] in with_value else 1
    return position


def _argument_count(name: str, arguments: Sequence[str]) -> int | None:
    """Return how many of the program's arguments a rule names, or None if no rule is safe."""
    if name in programs.SHELLS or name in ("source", ".") or _INTERPRETER.fullmatch(name):
        return _up_to_the_script(arguments)
    if _DESTRUCTIVE.fullmatch(name):
        return len(arguments) or None
    if _ALONE.fullmatch(name):
        return 0
    if not _WITH_VERBS.fullmatch(name):
        has_verb = arguments and re.fullmatch(r"[a-z][a-z-]*", arguments[0])
        return 1 if has_verb else 0
    if not arguments:
        return None if name in ("git", "deno", "bun", "uv", "npm", "docker") else 0
    if arguments[0].startswith("-") or _DESTRUCTIVE_VERBS.intersection(arguments[:2]):
        return len(arguments)
    if arguments[0] in _VERB_GROUPS:
        return 2 if arguments[1:] and not arguments[1].startswith("-") else len(arguments)
    return 1


def _up_to_the_script(arguments: Sequence[str]) -> int | None:
    for position, argument in enumerate(arguments, 1):
        if argument == "-m" and position < len(arguments):
            module, *rest = arguments[position:]
            if module == "pip":
                return position + 1 + (_argument_count(module, rest) or 0)
            return position + 1
        if argument in _COMPLETE_INTERPRETER_FLAGS or not argument.startswith(("-", "+", "/dev/")):
            return position
        if argument not in _HARMLESS_INTERPRETER_FLAGS:
            break
    return None
