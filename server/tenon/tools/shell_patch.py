"""Recognises a patch that a model sends through the shell, where Codex has a program for it."""

import os
import re
import shlex
from dataclasses import replace

from tenon.core.messages import ToolCall
from tenon.policy.command_rules.scanner import scan
from tenon.text.patch import BEGIN, relative_to_folder

_PROGRAM = r"apply_?patch"
_PIECE = r"""'[^']*+'|"(?:[^"\\]|\\.)*+"|\\."""
_WORD = rf"""(?:{_PIECE}|[^\s'"\\$`;&|<>()])++"""
_OPENER = r"""<<(?P<strips_tabs>-?)[ \t]*+(?P<quote>['"]?)\\?(?P<delimiter>[\w-]++)(?P=quote)"""
_BODY = r"[ \t]*+\r?\n(?P<body>.*?)\n[ \t]*+(?P=delimiter)"

_NESTED_SHELL = re.compile(rf"(?:[\w/]*/)?(?:ba|z)?sh +-l?c +({_WORD})", re.DOTALL)
_CHANGE_OF_FOLDER = re.compile(rf"cd +({_WORD})[ \t]*+(?:&&|;|\n)\s*+", re.DOTALL)
_ARGUMENT = re.compile(rf"{_PROGRAM} +(?:<<< *)?({_WORD})", re.DOTALL)
_HERE_DOCUMENTS = (
    re.compile(rf"{_PROGRAM} *{_OPENER}{_BODY}", re.DOTALL),
    re.compile(rf"cat *{_OPENER} *\| *{_PROGRAM}{_BODY}", re.DOTALL),
    re.compile(rf'{_PROGRAM} +"\$\(cat *{_OPENER}{_BODY}\s*+\)"', re.DOTALL),
)


def as_patch_call(call: ToolCall) -> ToolCall:
    """Return the `apply_patch` call that a call of the shell stands for, or else the call as it is."""
    command = call.arguments.get("command") or call.arguments.get("cmd")
    if isinstance(command, list):
        command = shlex.join(map(str, command))
    if not isinstance(command, str) or BEGIN not in command:
        return call

    command = command.strip()
    nested = _NESTED_SHELL.fullmatch(command)
    if nested:
        command = _unquoted(nested[1]).strip()
    folder = str(call.arguments.get("workdir") or call.arguments.get("cwd") or "")
    while change := _CHANGE_OF_FOLDER.match(command):
        folder = os.path.join(folder, _unquoted(change[1]))
        command = command[change.end() :]

    patch = _patch_in(command)
    if patch is not None:
        return replace(call, name="apply_patch", arguments={"input": relative_to_folder(patch, folder)})
    if any(re.fullmatch(_PROGRAM, words[0]) for words in scan(command).commands if words):
        return replace(
            call,
            name="apply_patch",
            arguments={"input": ""},
            fault="The call did not run: a patch cannot be part of a longer command.",
            fault_advice="Call apply_patch with the patch alone, and run the rest in a call of its own.",
        )
    return call


def _patch_in(command: str) -> str | None:
    """Return the patch, if applying it is all that the command does. Nothing in it is expanded."""
    for pattern in _HERE_DOCUMENTS:
        found = pattern.fullmatch(command)
        if found and found["delimiter"] not in found["body"].split("\n"):
            return re.sub(r"(?m)^\t+", "", found["body"]) if found["strips_tabs"] else found["body"]
    argument = _ARGUMENT.fullmatch(command)
    return _unquoted(argument[1]) if argument else None


def _unquoted(word: str) -> str:
    def content(piece: re.Match[str]) -> str:
        text = piece[0]
        if text.startswith("\\"):
            return text[1:]
        if text.startswith("'"):
            return text[1:-1]
        # `shlex` would keep the backslash in front of a dollar sign or a backtick.
        return re.sub(r'\\([$`"\\])', r"\1", text[1:-1])

    return re.sub(_PIECE, content, word, flags=re.DOTALL)
