"""What comes of the input of a chat: a message, a slash command or a shell command."""

from dataclasses import dataclass

from tenon.core.context_report import ContextReport
from tenon.core.drafts import NO_ATTACHMENTS, DraftAttachments
from tenon.core.events import Mode
from tenon.core.user_message import TextAttachment


@dataclass(frozen=True)
class SubmitResult:
    """What became of the input."""

    task_id: str | None  # the task to show from now on; None if the next message begins one
    mode: Mode | None  # None if that is as before
    sent: bool = False  # whether a message went to the task, with its attachments
    notice: str = ""  # for the user; printable, and may have several lines
    ok: bool = True  # if not, the notice is a warning
    command: str = ""  # the name of a command that the front end is to carry out
    argument: str = ""
    draft: str = ""  # a message that was taken back, to put in the input ahead of what is there
    worktree: bool = False  # The message that begins the next task is to ask for a worktree.
    attachments: DraftAttachments = NO_ATTACHMENTS  # those of `draft`
    context: ContextReport | None = None  # what `notice` says, for a front end that draws it itself


@dataclass(frozen=True)
class SlashCompletion:
    text: str
    detail: str


@dataclass(frozen=True)
class UserCommandResult:
    ok: bool
    ending: str  # a sentence on how it ended
    attachment: TextAttachment
