"""The attachments of a message that goes back to the user's input."""

from dataclasses import dataclass

from tenon.core.messages import Image


@dataclass(frozen=True)
class DraftSelection:
    uri: str
    path: str
    label: str  # printable, such as "a.py:3-5"
    first_line: int
    last_line: int
    text: str


@dataclass(frozen=True)
class DraftText:
    name: str  # for the user, such as "standard input"; it may be empty
    text: str
    about: str  # the path of a file that it may quote


@dataclass(frozen=True)
class DraftAttachments:
    """An editor can send these lists again as they are."""

    images: tuple[Image, ...] = ()
    selections: tuple[DraftSelection, ...] = ()
    texts: tuple[DraftText, ...] = ()

    def joined(self, other: "DraftAttachments") -> "DraftAttachments":
        """Return the attachments of both, each once."""
        return DraftAttachments(
            tuple(dict.fromkeys(self.images + other.images)),
            tuple(dict.fromkeys(self.selections + other.selections)),
            tuple(dict.fromkeys(self.texts + other.texts)),
        )

    def note(self) -> str:
        """Return a sentence for a front end that keeps the attachments out of sight, if there are any."""
        labels = [
            *(selection.label for selection in self.selections),
            *(text.name or "text" for text in self.texts),
            *("image" for _ in self.images),
        ]
        return f"Attached to your next message: {', '.join(labels)}." if labels else ""


NO_ATTACHMENTS = DraftAttachments()
