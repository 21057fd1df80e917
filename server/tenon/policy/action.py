"""Describes something that is about to be done, as the gate sees it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from tenon.core.approvals import ApprovalAnswer, Effect, ProposedFile, ProposedText
from tenon.core.results import ToolOutcome
from tenon.workspace.readers.web import Site

HookVerdict = Literal["", "allow", "ask", "deny"]
SandboxAccess = Literal["", "reads", "writes"]


@dataclass(frozen=True)
class McpTarget:
    server: str
    tool: str | None  # None for reading a resource
    auto_approved: bool = False  # by the server's own settings


@dataclass(frozen=True)
class Action:
    effect: Effect | None  # None if it touches nothing of the user's
    title: str
    paths: tuple[Path, ...] = ()  # each as it was named, and where its links lead
    origin: Literal["model", "mention", "selection", "import", "own import"] = "model"
    command: str = ""
    sandbox: SandboxAccess = ""  # what the command can do to the workspace, if it is in one
    is_language_server: bool = False  # Such a command only answers questions, so plan mode allows it.
    mcp: McpTarget | None = None
    site: Site | None = None
    query: str = ""  # of a web search
    hook: HookVerdict = ""  # what the user's hooks say
    hook_reason: str = ""
    ends_a_call: bool = False  # The rest of its call has run already, as a subagent's job has.
    always_ask: bool = False  # The model itself asks for approval, or the command leaves the sandbox.
    # Set while a command would miss Tenon's own unsaved edits. It returns once they are saved.
    until_saved: Callable[[], Awaitable[None]] | None = None

    # For the user, if they are asked.
    subject: str = ""  # if the title has a shorter form
    warnings: tuple[str, ...] = ()
    tips: Callable[[], Awaitable[tuple[str, ...]]] | None = None  # for its approval; they are slow to find
    diff: str = ""
    files: tuple[ProposedFile, ...] = ()
    texts: tuple[ProposedText, ...] = ()
    deleted: tuple[ProposedFile, ...] = ()
    unsaved: tuple[str, ...] = ()


@dataclass(frozen=True)
class PreparedAction:
    """An action that has changed nothing yet. `perform` takes a checkpoint and carries it out."""

    action: Action
    perform: Callable[[ApprovalAnswer], Awaitable[ToolOutcome]]


def joint_action(whole: Action, parts: Sequence[Action]) -> Action:
    """Give an action that stands for several calls their paths, and the strictest verdict of their hooks."""
    verdicts = {part.hook for part in parts}
    hook: HookVerdict = ""
    if "ask" in verdicts:
        hook = "ask"
    elif verdicts == {"allow"}:
        hook = "allow"
    paths = tuple(path for part in parts for path in part.paths)
    warnings = dict.fromkeys(warning for part in parts for warning in part.warnings)
    return replace(whole, paths=paths, hook=hook, warnings=tuple(warnings))
