"""The options that several commands share."""

import argparse
import os
import shlex
import sys
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

from tenon.core.run_options import RunOptions


def add_model_options(parser: argparse.ArgumentParser) -> None:
    add = _group(parser, "options for the model and its tools").add_argument
    add("--provider", metavar="NAME", help="anthropic, openai, or another that `tenon setup` lists")
    add("--model", metavar="NAME", help="the model; with the replay provider, a script")
    add("--base-url", metavar="URL", help="the service's address")
    add("--effort", metavar="LEVEL", help="how hard the model thinks: low, medium, high, xhigh or max")
    add("--tool-format", choices=("native", "xml"), help="how the model calls tools")
    add("--max-steps", metavar="N", type=int, help="stop a turn after N replies of the model")
    add("--max-cost", metavar="USD", type=float, help="stop a turn once it has cost this much")
    add("--sandbox", action="store_true", help="run commands unasked, in a sandbox")
    add("--yes", action="store_true", help="allow edits, commands, MCP tools and the web unasked")
    add(
        "--allow",
        action="append",
        dest=_list_name("allow", parser),
        metavar="WORDS",
        type=_command_rule,
        help="allow commands that start with these words; can be repeated",
    )


def add_access_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that only a terminal has, since no setting stands for them."""
    add = _group(parser, "options for wider access").add_argument
    add(
        "--add-dir",
        action="append",
        dest=_list_name("add_dir", parser),
        metavar="DIR",
        type=_existing_folder,
        help="work in this folder too; can be repeated",
    )
    add("--allow-all", action="store_true", help="for a throwaway container: also allow what always asks")


def add_task_options(parser: argparse.ArgumentParser) -> None:
    add = _group(parser, "options for the task").add_argument
    add("--plan", action="store_true", help="look and plan, but change nothing")
    add("--worktree", action="store_true", help="work in a copy of the project, to merge later")
    add("--resume", metavar="ID|last", help="continue a task")
    add("--json", action="store_true", help="print one event a line")


def add_task_id(parser: argparse.ArgumentParser, default: str = "the last") -> None:
    parser.add_argument(
        "id", nargs="?", metavar="ID", help=f"a task's id, or its start; by default {default}"
    )


def _group(parser: argparse.ArgumentParser, title: str) -> argparse._ArgumentGroup:
    # Without defaults, a subcommand keeps the options that came before its name.
    return parser.add_argument_group(title, argument_default=argparse.SUPPRESS)


def _list_name(option: str, parser: argparse.ArgumentParser) -> str:
    """Name a repeated option's list for this parser. A subcommand would replace a list of the same name."""
    return f"{option}:{parser.prog}"


def _all_given(option: str, args: argparse.Namespace) -> tuple[Any, ...]:
    """Return the values of a repeated option, from before and after the subcommand's name."""
    lists = [values for name, values in vars(args).items() if name.startswith(f"{option}:")]
    return tuple(dict.fromkeys(value for values in lists for value in values))


def _command_rule(given: str) -> str:
    # Any words may follow a rule, which other agents write as `npm test *` or `npm test:*`.
    words = given.rstrip().removesuffix(" *").removesuffix(":*")
    if "*" in words:
        raise argparse.ArgumentTypeError(f"{given!r} can have a * only as its last word, as 'npm test *' has")
    try:
        tokens = list(shlex.shlex(words, punctuation_chars=True))
    except ValueError:  # A quote is not closed.
        tokens = []
    if not tokens or any(token[0] in ";&|<>()" for token in tokens):
        raise argparse.ArgumentTypeError(f"{given!r} is not the first words of one command, as 'npm test' is")
    return words


def _existing_folder(name: str) -> Path:
    path = os.path.expanduser(name)
    if not os.path.isdir(path):
        raise argparse.ArgumentTypeError(f"there is no folder {name!r}; check the path, or make the folder")
    return Path(path).resolve()


@dataclass(frozen=True)
class CliOptions:
    provider: str | None = None
    model: str | None = None
    base_url: str | None = None
    effort: str | None = None
    tool_format: str | None = None
    max_steps: int | None = None
    max_cost: float | None = None
    sandbox: bool = False
    yes: bool = False
    allow: tuple[str, ...] = ()
    allow_all: bool = False
    add_dir: tuple[Path, ...] = ()
    plan: bool = False
    worktree: bool = False
    resume: str | None = None
    review: bool = False  # The chat begins with the review of the resumed task, and ends with it.
    json: bool = False
    schema: str | None = None  # the file's name
    answer_schema: str = ""  # its checked text
    is_single_turn: bool = False  # No chat follows, in which a background command could be looked after.

    @classmethod
    def of(cls, args: argparse.Namespace) -> Self:
        given = {field.name: getattr(args, field.name) for field in fields(cls) if field.name in args}
        return cls(**given, allow=_all_given("allow", args), add_dir=_all_given("add_dir", args))

    def run_options(self) -> RunOptions:
        # On Windows, no other process can take over the pipe that a command writes to.
        leaves_processes = self.allow_all and self.is_single_turn and sys.platform != "win32"
        return RunOptions(self.allow_all, leaves_processes, self.answer_schema)

    def settings(self) -> dict[str, Any]:
        """Return the settings that these options override."""
        given = self._model_settings() | {
            "max_steps": self.max_steps,
            "max_cost": self.max_cost,
            "sandbox": self.sandbox or None,
            "allow_commands": self.allow or None,
        }
        if self.yes or self.allow_all:
            given["auto_approve"] = ("read", "edit", "command", "mcp", "web")
        return {name: value for name, value in given.items() if value is not None}

    def resume_arguments(self) -> list[str]:
        """Return the arguments that continue a task as it was run."""
        arguments = []
        for name, value in self._model_settings().items():
            if value:
                arguments += ["--" + name.replace("_", "-"), value]
        if self.max_cost:
            arguments += ["--max-cost", f"{self.max_cost:g}"]
        if self.schema:
            arguments += ["--schema", self.schema]
        for words in self.allow:
            arguments += ["--allow", words]
        for folder in self.add_dir:
            arguments += ["--add-dir", str(folder)]
        for name in ("yes", "allow_all", "sandbox", "plan"):
            if getattr(self, name):
                arguments.append("--" + name.replace("_", "-"))
        return arguments

    def _model_settings(self) -> dict[str, Any]:
        names = ("provider", "model", "base_url", "effort", "tool_format")
        return {name: getattr(self, name) for name in names}
