"""What the user is asked to allow, and the answers that they can give."""

from dataclasses import dataclass
from typing import Literal

Effect = Literal["read", "edit", "command", "mcp", "web"]
CallKind = Literal["read", "search", "edit", "move", "delete", "command", "mcp", "web", "subagent", "other"]
Decision = Literal["approve", "always_task", "always_folder", "reject"]


@dataclass(frozen=True)
class ProposedHunk:
    id: int  # unique within its approval
    line: int  # the first removed line, or the line that an insertion goes before; from 1
    removed: tuple[str, ...]  # without line ends
    added: tuple[str, ...]


@dataclass(frozen=True)
class ProposedFile:
    path: str  # relative to the workspace where it lies inside
    uri: str
    hunks: tuple[ProposedHunk, ...]


@dataclass(frozen=True)
class ProposedText:
    """A file of a waiting edit, whole."""

    path: str
    uri: str
    before: str | None  # None for a new file
    after: str


@dataclass(frozen=True)
class ChangedProposal:
    path: str
    text: str  # what the user made of `after`


@dataclass(frozen=True)
class Approval:
    id: str
    effect: Effect
    title: str  # printable, and names the path or the whole command: "Edit a.py", "Run: make test"
    warnings: tuple[str, ...] = ()  # printable sentences: why this one needs a closer look
    diff: str = ""  # unified
    files: tuple[ProposedFile, ...] = ()
    unsaved: tuple[str, ...] = ()  # URIs of the buffers that a command would not see
    always: str = ""  # the rule that an `always_…` answer adds; empty where none is offered
    call_id: str = ""  # of the call that waits; empty for an attachment
    deleted: tuple[ProposedFile, ...] = ()  # text files that would go, each with one hunk of all its lines
    subject: str = ""  # the title, or the bare command where the title adds nothing to it
    tips: tuple[str, ...] = ()  # printable sentences that are worth knowing, and are no reason for care


@dataclass(frozen=True)
class ApprovalAnswer:
    decision: Decision
    reason: str = ""  # goes to the model
    hunks: tuple[int, ...] | None = None  # those accepted; None for all
    changed: tuple[ChangedProposal, ...] = ()  # For these files, `hunks` does not count.

    def accepts(self, hunk_id: int) -> bool:
        return self.hunks is None or hunk_id in self.hunks
