"""What the agent tells a front end about its tasks, beside their events."""

from dataclasses import dataclass
from typing import Literal

from tenon.core.drafts import NO_ATTACHMENTS, DraftAttachments
from tenon.core.events import Event, Mode
from tenon.core.reviews import Review

Status = Literal["running", "waiting", "interrupted", "failed", "stopped", "done"]
ActivityKind = Literal[
    "working", "thinking", "writing", "downloading", "backoff", "retrying", "silent", "waiting"
]
ChangeKind = Literal["created", "deleted", "moved", "edited"]


@dataclass(frozen=True)
class QueuedMessage:
    id: int
    text: str  # printable, and one line


@dataclass(frozen=True)
class RunningCommand:
    id: int
    command: str  # printable, and one line


@dataclass(frozen=True)
class TaskState:
    """How a task stands just now. Front ends draw this, and fold no state of their own."""

    task_id: str
    title: str  # printable; empty until the task has begun
    mode: Mode
    running: bool  # A turn runs in this server.
    unfinished: bool  # Its last turn has no end: it was killed, or runs in another process.
    waiting: Literal["approval", "question"] | None
    activity: str  # in Tenon's own words, such as "Thinking"; empty between turns
    detail: str  # one printable line more, such as the title of the running call
    can_undo: bool
    can_redo: bool
    silent_for: int = 0  # seconds without a word from the model, once that is worth saying
    elsewhere: bool = False  # It is unfinished because it runs in another process.
    parent: str = ""  # the id of the task that it is a subagent of
    queued: tuple[QueuedMessage, ...] = ()  # the messages that the model has yet to get
    plan_ready: bool = False  # A plan is done, and `/go` carries it out.
    model: str = ""
    gauge: str = ""  # the model, the share of its window in use and the cost, in one short line
    activity_kind: ActivityKind | None = None  # what `activity` says; None between turns
    background: tuple[RunningCommand, ...] = ()
    mine: bool = False  # The client that gets this state began the task's latest turn.
    worktree: str = ""  # the folder that it works in, if that is a worktree
    unmerged: bool = False  # Its worktree holds work that the project lacks.
    conflicts: tuple[str, ...] = ()  # the files that its last merge left, until the task is given them
    usage: str = ""  # `gauge` without the model
    undone: bool = False  # An undo or a rewind has taken back changes to files, and a redo can restore them.


@dataclass(frozen=True)
class TaskSnapshot:
    """All that draws a task at one moment. Later events follow on from it."""

    events: tuple[Event, ...]
    state: TaskState
    reviews: tuple[Review, ...]


@dataclass(frozen=True)
class TaskSummary:
    id: str
    title: str  # printable
    updated: float  # seconds since the epoch
    status: Status = "done"
    elsewhere: bool = False  # It runs or waits in another process.
    unseen: bool = False  # Its last turn has ended, and no client has had it in view since.
    worktree: bool = False  # It works in a worktree.
    unmerged: bool = False  # That holds work which the project lacks.
    conflicts: tuple[str, ...] = ()  # as in `TaskState`
    match: str = ""  # after a search, one printable line of what was said; empty if the title matched


@dataclass(frozen=True)
class DeleteReport:
    deleted: bool
    unmerged: bool  # Nothing was deleted, since the user must first agree to lose unmerged work.
    message: str  # printable


@dataclass(frozen=True)
class UndoReport:
    message: str  # printable; may have several lines
    complete: bool  # false if some of it is left, so that the turn still stands
    files: tuple[str, ...] = ()  # the files that were touched, or that a preview names
    doubtful: tuple[str, ...] = ()  # files that may be someone else's work, and so wait for the user's word


@dataclass(frozen=True)
class RewindReport(UndoReport):
    prompt: str = ""  # the message that was rewound, to put back in the input
    mode: Mode = "act"  # the mode of that message, which the task is now in
    attachments: DraftAttachments = NO_ATTACHMENTS  # of that message


@dataclass(frozen=True)
class MergeReport(UndoReport):
    conflicts: tuple[str, ...] = ()  # the files in which the user's lines stayed, in place of the task's
    prompt: str = ""  # the message that asks the task to resolve them, once they have been handed over


@dataclass(frozen=True)
class CommitReport:
    committed: bool  # false for a draft, and if there was nothing to commit
    message: str  # of the commit
    files: tuple[str, ...]
    report: str  # printable; what the commit holds, and what it leaves out
    complete: bool  # false if it leaves something out, or if the report has another warning


@dataclass(frozen=True)
class ChangedLocation:
    line: int  # from 1, in the file as it is now
    text: str


@dataclass(frozen=True)
class ChangedFile:
    path: str
    uri: str
    moved_from: str
    summary: str
    diff: str
    hunks: tuple[ChangedLocation, ...]
    before: str | None  # the text without the task's changes, but with the user's own
    kind: ChangeKind = "edited"
