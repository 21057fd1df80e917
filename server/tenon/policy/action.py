"""Something that is about to be done, as the gate sees it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tenon.core.approvals import ApprovalAnswer, Effect, ProposedFile, ProposedText
from tenon.core.results import ToolOutcome
from tenon.workspace.readers.web import Site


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
    sandbox: Literal["", "reads", "writes"] = ""  # what the command can do to the workspace, if it is in one
    mcp: McpTarget | None = None
    site: Site | None = None
    hook: Literal["", "allow", "ask", "deny"] = ""  # what the user's hooks say
    hook_reason: str = ""
    always_ask: bool = False  # the model itself asks for approval, or the command leaves the sandbox
    # Set while a command would miss Tenon's own unsaved edits. It returns once they are saved.
    until_saved: Callable[[], Awaitable[None]] | None = None

    # For the user, if they are asked.
    subject: str = ""  # if the title has a shorter form
    warnings: tuple[str, ...] = ()
    offer: Callable[[], Awaitable[tuple[str, ...]]] | None = None  # more of those, which take time to find
    diff: str = ""
    files: tuple[ProposedFile, ...] = ()
    texts: tuple[ProposedText, ...] = ()
    deleted: tuple[ProposedFile, ...] = ()
    unsaved: tuple[str, ...] = ()


@dataclass(frozen=True)
class PreparedAction:
    """Nothing has been changed yet. `perform` checkpoints, acts and records."""

    action: Action
    perform: Callable[[ApprovalAnswer], Awaitable[ToolOutcome]]
