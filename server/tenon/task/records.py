"""The lines of a task log. A change here is a change of the stored format: see docs/reference/formats.md."""

from dataclasses import dataclass, field
from typing import Literal

from tenon.config.settings import ToolFormat
from tenon.core.events import Event, Mode, RefusedCall
from tenon.core.messages import Block, ToolCall, ToolSpec, Usage
from tenon.core.reviews import Verdict
from tenon.core.user_message import UserMessage
from tenon.text.hunks import Hunk
from tenon.workspace.checkpoints.changes import FileChange
from tenon.workspace.checkpoints.command_watcher import FolderBaseline
from tenon.workspace.text_version import TextVersion

FORMAT_VERSION = 3


@dataclass(frozen=True)
class LogHeader:
    version: int
    root: str
    title: str
    created: float
    parent: str = ""  # the id of the task that it is a subagent of
    folder: str = ""  # where the task works, if that is not `root`
    type: Literal["task"] = "task"


@dataclass(frozen=True)
class FormatUpgraded:
    """The records that follow are of a newer format than the header's."""

    version: int
    type: Literal["format"] = "format"


@dataclass(frozen=True)
class MessageAccepted:
    """A user's message. It waits in the task's inbox until `delivered`."""

    message: UserMessage
    role: Literal["task", "addition", "answer"]  # it starts a turn, comes during one, or answers a question
    labels: tuple[str, ...] = ()  # of its attachments, for the user
    type: Literal["message"] = "message"


@dataclass(frozen=True)
class MessageDelivered:
    """The oldest message in the inbox has gone to the model, or the user was told why it cannot."""

    # A hook blocked the message, or it was for Tenon alone. Not even a compaction passes it on.
    blocked: bool = False
    type: Literal["delivered"] = "delivered"


@dataclass(frozen=True)
class MessageWithdrawn:
    """The user took a message back before the model got it."""

    place: int  # in the inbox, from 0
    type: Literal["withdrawn"] = "withdrawn"


@dataclass(frozen=True)
class Rewound:
    """The conversation is as it was just before this turn. Its changes to files are the ledger's matter."""

    turn: int  # among the turns that were not rewound, from 1
    undid: bool  # whether the `undone` before it is a part of it
    message: int = 0  # If set, it returns only to before the message that was queued under this number.
    type: Literal["rewound"] = "rewound"


@dataclass(frozen=True)
class RewindUndone:
    """The latest `rewound` is taken back. No turn has begun since it."""

    type: Literal["unwound"] = "unwound"


@dataclass(frozen=True)
class ModeChanged:
    mode: Mode
    type: Literal["mode"] = "mode"


@dataclass(frozen=True)
class SettingsChosen:
    """The task's own model and sandbox, whichever client continues it. The latest record counts."""

    model: str = ""  # empty if none was chosen
    provider: str = ""  # With `base_url`, this names the service that has the model.
    base_url: str = ""
    sandbox: bool | None = None
    type: Literal["settings"] = "settings"


@dataclass(frozen=True)
class ContextReset:
    """The model's context starts afresh. Requests then only grow, until a reset or `ResultsDropped`."""

    provider: str
    tool_format: ToolFormat
    system: str
    tools: tuple[ToolSpec, ...]
    carried: tuple[Block, ...] = ()  # what the new context is told of the old one
    summary: str = ""  # the part of `carried` that the model wrote
    cause: Literal["", "trial", "declined"] = ""  # a trial can be `restored`; `declined` drops this turn
    type: Literal["setup"] = "setup"


@dataclass(frozen=True)
class ContextRestored:
    """The service refused every trial too, so the fault was not in the history, which comes back."""

    type: Literal["restored"] = "restored"


@dataclass(frozen=True)
class ResultsDropped:
    """Old results leave the context, and so does the thinking whose signature covers them."""

    notes: dict[str, str]  # what stands in each result's place, by its call's id
    type: Literal["results_dropped"] = "results_dropped"


@dataclass(frozen=True)
class SentToModel:
    blocks: tuple[Block, ...]
    answers: str = ""  # the id of the call whose result this is
    sections: dict[str, str] = field(default_factory=dict)  # digests of the environment details in it
    keep: bool = False  # like a result, it outlasts a compaction until the model has answered it
    about: str = ""  # the path that it shows
    stands_for: str = ""  # the slash command that the user typed, if this is what it expands to
    type: Literal["sent"] = "sent"


@dataclass(frozen=True)
class ReceivedFromModel:
    blocks: tuple[Block, ...]
    usage: Usage
    xml_calls: tuple[ToolCall, ...] = ()  # parsed from the text; native calls are among the blocks
    type: Literal["received"] = "received"

    @property
    def calls(self) -> tuple[ToolCall, ...]:
        return (*(block for block in self.blocks if isinstance(block, ToolCall)), *self.xml_calls)


@dataclass(frozen=True)
class FileSeen:
    """A file's text as the model now knows it, as changes to the text recorded before."""

    path: str
    hunks: tuple[Hunk, ...] | None  # None if the file is gone, or no longer followed
    whole: bool
    ranges: tuple[tuple[int, int], ...] = ()
    type: Literal["saw"] = "saw"


@dataclass(frozen=True)
class EditBegan:
    """An edit is about to touch its files. `changed` follows, unless Tenon dies first."""

    change: FileChange
    more: tuple[FileChange, ...] = ()  # the changes to other files that are written together with it
    type: Literal["edit_began"] = "edit_began"


@dataclass(frozen=True)
class CommandBegan:
    """A command is about to start. `changed` follows, unless Tenon dies first."""

    watch: FolderBaseline
    others: tuple[FolderBaseline, ...] = ()  # for the workspace's further folders
    type: Literal["command_began"] = "command_began"


@dataclass(frozen=True)
class UnrecordedEffects:
    """What it takes to work out a command's effects later, after git failed."""

    watch: FolderBaseline
    ended: int


@dataclass(frozen=True)
class FilesChanged:
    changes: tuple[FileChange, ...]
    time: float
    uncovered: tuple[str, ...] = ()  # what undo cannot take back
    journal: str = ""  # the name of the command's journal; empty for an edit
    unrecorded: UnrecordedEffects | None = None
    folder: str = ""  # the folder that the journal belongs to, unless it is the task's own
    unwatched: tuple[str, ...] = ()  # what may have changed files unseen, such as a background command
    holder: int = 0  # for unsaved changes, the process of `tenon serve` whose editor took them
    type: Literal["changed"] = "changed"


@dataclass(frozen=True)
class ChangesAmended:
    """More has become known of a command. This replaces the `changed` that has the same journal."""

    changed: FilesChanged
    type: Literal["amended"] = "amended"


@dataclass(frozen=True)
class EditsLost:
    """These changes went away with an unsaved buffer. They no longer stand, and a redo brings them back."""

    path: str  # the file's name by then
    turn: int  # the turn that they return to
    changes: tuple[FileChange, ...]
    type: Literal["lost"] = "lost"


@dataclass(frozen=True)
class EditsRestored:
    """The oldest `lost` of this file and turn is settled, except for the changes in `left`."""

    path: str
    turn: int
    changed: FilesChanged  # what the turn gets back
    left: tuple[FileChange, ...] = ()
    type: Literal["recovered"] = "recovered"


@dataclass(frozen=True)
class ChangeRevision:
    turn: int
    logged: FileChange  # one of the turn's standing changes, as it was made
    revised: FileChange  # the same without the hunks that were reverted; it may change nothing


@dataclass(frozen=True)
class ChangesRevised:
    """The user has reverted a hunk of these changes, or has put one back."""

    revisions: tuple[ChangeRevision, ...]
    type: Literal["revised"] = "revised"


@dataclass(frozen=True)
class HunkJudged:
    """The user's verdict on a hunk of the task's result. The latest record with this key counts."""

    key: str
    verdict: Verdict | None
    news: str = ""  # what the model is told of a revert
    type: Literal["judged"] = "judged"


@dataclass(frozen=True)
class ContextLimitLearnt:
    """The service refused a request as too long."""

    model: str
    tokens: int
    type: Literal["window"] = "window"


@dataclass(frozen=True)
class AllowRulesAdded:
    """The user answered `Always`, which added these rules for this task."""

    rules: tuple[str, ...]
    type: Literal["allowed"] = "allowed"


@dataclass(frozen=True)
class CallsPaused:
    """The calls that have begun wait for a hook or for the user, or may now go ahead."""

    held: bool
    type: Literal["holding"] = "holding"


@dataclass(frozen=True)
class CallRefused:
    """A call of this task, or of one of its subagents, was not allowed to run."""

    call: RefusedCall
    type: Literal["refused"] = "refused"


@dataclass(frozen=True)
class TextChecked:
    """The text that the checks in the next `turn_ended` hold for. A `stale_receipt` notice ends that."""

    version: TextVersion | None  # None if no check ran on the final text
    type: Literal["checked"] = "checked"


WorktreeStepKind = Literal["merge", "handover", "discard"]


@dataclass(frozen=True)
class WorktreeStepBegan:
    """The user merges a worktree, hands its conflicts to the task, or discards it.

    The step takes a turn's number, so that it is undone as a turn is. A merge's changes name the
    project's files by their absolute paths.
    """

    kind: WorktreeStepKind
    type: Literal["worktree_step"] = "worktree_step"


@dataclass(frozen=True)
class WorktreeStepSettled:
    """The step has made its changes, and is about to move the worktree's base or to remove the worktree."""

    bases: tuple[FileChange, ...]  # each file's base, before and after
    conflicts: tuple[str, ...] = ()  # the files in which a merge found any
    kept: bool = False  # The worktree is kept aside, with files that no checkpoint holds.
    type: Literal["worktree_settled"] = "worktree_settled"


@dataclass(frozen=True)
class RevertBegan:
    """An undo or a redo is about to touch a file. `undone` or `redone` follows, unless Tenon dies."""

    change: FileChange
    turn: int  # the turn whose changes it takes back; 0 in a redo
    settles: tuple[int, ...] = ()  # the indexes of those changes among the turn's standing ones
    type: Literal["reverting"] = "reverting"


@dataclass(frozen=True)
class RemainingChanges:
    turn: int
    changes: tuple[FileChange, ...]
    kept: bool = False  # They came before a message that was rewound, and so were meant to stay.


@dataclass(frozen=True)
class Undone:
    turns: tuple[int, ...]  # the turns that now count as undone, from 1
    changes: tuple[FileChange, ...]
    left: tuple[RemainingChanges, ...] = ()  # what still stands of the other turns that it worked on
    type: Literal["undone"] = "undone"


@dataclass(frozen=True)
class Redone:
    """The latest `undone` that was still in force has been reversed."""

    changes: tuple[FileChange, ...]
    left: tuple[FileChange, ...] = ()  # the part of that undo which is still to be reversed
    type: Literal["redone"] = "redone"


Record = (
    LogHeader
    | FormatUpgraded
    | MessageAccepted
    | MessageDelivered
    | MessageWithdrawn
    | Rewound
    | RewindUndone
    | ModeChanged
    | SettingsChosen
    | ContextReset
    | ContextRestored
    | ResultsDropped
    | SentToModel
    | ReceivedFromModel
    | FileSeen
    | EditBegan
    | CommandBegan
    | FilesChanged
    | AllowRulesAdded
    | CallsPaused
    | CallRefused
    | TextChecked
    | ContextLimitLearnt
    | ChangesAmended
    | EditsLost
    | EditsRestored
    | ChangesRevised
    | HunkJudged
    | WorktreeStepBegan
    | WorktreeStepSettled
    | RevertBegan
    | Undone
    | Redone
    | Event
)
