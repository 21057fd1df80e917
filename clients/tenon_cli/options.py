"""The options that several commands share."""

import argparse
from dataclasses import dataclass, fields
from typing import Any, Self


def add_model_options(parser: argparse.ArgumentParser) -> None:
    add = _group(parser, "options for the model and its tools").add_argument
    add("--provider", metavar="NAME", help="anthropic, openai, or another that `tenon setup` lists")
    add("--model", metavar="NAME", help="the model; with the replay provider, a script")
    add("--base-url", metavar="URL", help="the service's address")
    add("--effort", metavar="LEVEL", help="how hard the model thinks: low, medium, high, xhigh or max")
    add("--tool-format", choices=("native", "xml"), help="how the model calls tools")
    add("--max-steps", metavar="N", type=int, help="stop a turn after N replies of the model")
    add("--sandbox", action="store_true", help="run commands unasked, in a sandbox")
    add("--yes", action="store_true", help="allow edits, commands, MCP tools and the web unasked")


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


@dataclass(frozen=True)
class CliOptions:
    provider: str | None = None
    model: str | None = None
    base_url: str | None = None
    effort: str | None = None
    tool_format: str | None = None
    max_steps: int | None = None
    sandbox: bool = False
    yes: bool = False
    plan: bool = False
    worktree: bool = False
    resume: str | None = None
    review: bool = False  # The chat begins with the review of the resumed task, and ends with it.
    json: bool = False

    @classmethod
    def of(cls, args: argparse.Namespace) -> Self:
        return cls(**{field.name: getattr(args, field.name) for field in fields(cls) if field.name in args})

    def settings(self) -> dict[str, Any]:
        """Return the settings that these options override."""
        given = self._model_settings() | {"max_steps": self.max_steps, "sandbox": self.sandbox or None}
        if self.yes:
            given["auto_approve"] = ("read", "edit", "command", "mcp", "web")
        return {name: value for name, value in given.items() if value is not None}

    def resume_arguments(self) -> list[str]:
        """Return the arguments that continue a task as it was run."""
        arguments = []
        for name, value in self._model_settings().items():
            if value:
                arguments += ["--" + name.replace("_", "-"), value]
        return arguments + [f"--{name}" for name in ("yes", "sandbox", "plan") if getattr(self, name)]

    def _model_settings(self) -> dict[str, Any]:
        names = ("provider", "model", "base_url", "effort", "tool_format")
        return {name: getattr(self, name) for name in names}
