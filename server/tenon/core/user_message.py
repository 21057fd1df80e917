"""What the user sends. It is the same at the start of a turn and during one."""

from dataclasses import dataclass
from typing import Literal

from tenon.core.drafts import DraftAttachments
from tenon.core.events import Mode
from tenon.core.messages import Image


@dataclass(frozen=True)
class Selection:
    path: str  # as the editor names the file, so a link keeps its own name
    first_line: int  # from 1, both ends included
    last_line: int
    text: str
    type: Literal["selection"] = "selection"


@dataclass(frozen=True)
class TextAttachment:
    """Attached text. It is not the user's own words, so its mentions are not followed."""

    text: str
    name: str = ""  # for the user, such as "standard input"
    about: str = ""  # the path of a file that it may quote
    type: Literal["extra_text"] = "extra_text"


Attachment = Selection | TextAttachment | Image


@dataclass(frozen=True)
class UserMessage:
    text: str  # as typed. Files are attached by mentioning them here.
    mode: Mode | None = None  # None acts at the start of a turn, and keeps the mode during one
    attachments: tuple[Attachment, ...] = ()
    worktree: bool = False  # The task that this message begins is to work in a worktree of its own.


def attachments_of(draft: DraftAttachments, new: tuple[Attachment, ...] = ()) -> tuple[Attachment, ...]:
    """Return a returned message's attachments, and the `new` ones. What is in both comes once."""
    selections = [
        Selection(part.path, part.first_line, part.last_line, part.text) for part in draft.selections
    ]
    texts = [TextAttachment(part.text, part.name, part.about) for part in draft.texts]
    returned: list[Attachment] = [*selections, *texts, *draft.images]
    return (*(attachment for attachment in returned if attachment not in new), *new)
