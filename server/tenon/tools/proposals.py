"""What a tool that changes something gives back: a proposal, which the pipeline prepares and performs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class TextChange:
    path: Path
    base: str | None  # the text that the change was made against; None for a new file
    text: str
    whole: bool  # whether the model will know all of `text`


@dataclass(frozen=True)
class Edit:
    changes: tuple[TextChange, ...]
    note: str = ""  # added to the result


@dataclass(frozen=True)
class MoveProposal:
    source: Path
    target: Path


@dataclass(frozen=True)
class DeleteProposal:
    path: Path


@dataclass(frozen=True)
class CommandProposal:
    line: str
    timeout: float
    background: bool
    ask: bool  # the model itself wants the user's approval
    until: str = ""
    outside_sandbox: bool = False


@dataclass(frozen=True)
class CommandCheck:
    number: int
    wait: float
    stop: bool
    until: str = ""


@dataclass(frozen=True)
class McpCall:
    server: str
    tool: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class McpRead:
    server: str
    uri: str


@dataclass(frozen=True)
class FetchProposal:
    url: str
    start: int  # in the page's text


@dataclass(frozen=True)
class SubagentProposal:
    """For a subagent."""

    prompt: str
    agent: str


@dataclass(frozen=True)
class QuestionProposal:
    text: str
    options: tuple[str, ...]


@dataclass(frozen=True)
class TodoList:
    text: str


@dataclass(frozen=True)
class CompletionProposal:
    answer: str


Proposal = (
    Edit
    | MoveProposal
    | DeleteProposal
    | CommandProposal
    | CommandCheck
    | McpCall
    | McpRead
    | FetchProposal
    | SubagentProposal
    | QuestionProposal
    | TodoList
    | CompletionProposal
)
