"""A tool that changes something returns one of these proposals, which the pipeline prepares and performs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tenon.core.user_message import Attachment
from tenon.task.role import SubagentRole
from tenon.workspace.checkpoints.changes import FileContent


@dataclass(frozen=True)
class TextChange:
    path: Path
    base: str | None  # the text that the change was made against; None for a new file
    text: str
    whole: bool  # whether the model will know all of `text`


@dataclass(frozen=True)
class FileMove:
    path: Path
    new_path: Path
    after_deletion: bool = False  # whether the same edit first deletes the file at `new_path`


@dataclass(frozen=True)
class FileDeletion:
    path: Path


@dataclass(frozen=True)
class ContentChange:
    """Replaces what the disk holds, byte for byte and with its mode. It is not merged with anything."""

    path: Path
    before: FileContent | None  # what the disk must still hold; None for a new file
    after: FileContent | None  # None deletes the file


Change = TextChange | FileMove | FileDeletion | ContentChange


@dataclass(frozen=True)
class Edit:
    """Changes to files that are decided on together.

    All are checked against the files as they are, and only then made, in order. So a file is changed under
    its old name before it is moved. If one of them fails, those before it are taken back.
    """

    changes: tuple[Change, ...]
    note: str = ""  # added to the result

    @property
    def paths(self) -> tuple[Path, ...]:
        """Every path that the edit touches. Each must pass the gate."""
        paths = []
        for change in self.changes:
            paths.append(change.path)
            if isinstance(change, FileMove):
                paths.append(change.new_path)
        return tuple(paths)


@dataclass(frozen=True)
class CommandProposal:
    line: str
    timeout: float
    background: bool
    requires_approval: bool  # The model itself wants the user to be asked.
    until: str = ""  # a regex to await in the output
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
class SearchProposal:
    query: str


@dataclass(frozen=True)
class SubagentProposal:
    prompt: str
    agent: str
    worktree: bool = False
    role: SubagentRole | None = None  # for a job of Tenon's own, whose role no file may replace
    attachments: tuple[Attachment, ...] = ()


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
    | CommandProposal
    | CommandCheck
    | McpCall
    | McpRead
    | FetchProposal
    | SearchProposal
    | SubagentProposal
    | QuestionProposal
    | TodoList
    | CompletionProposal
)
