"""Names a message's attachments, and gives them back to the user with it."""

from pathlib import Path

from tenon.core.drafts import DraftAttachments, DraftSelection, DraftText
from tenon.core.events import MessageReturned
from tenon.core.messages import Image
from tenon.core.user_message import Selection, TextAttachment, UserMessage
from tenon.text.display import one_line
from tenon.workspace.files import Files


def selection_label(selection: Selection, files: Files) -> str:
    first = selection.first_line
    last = selection.last_line
    lines = str(first) if first == last else f"{first}-{last}"
    return f"{one_line(files.label(files.entry(selection.path)))}:{lines}"


def draft_attachments(message: UserMessage, files: Files) -> DraftAttachments:
    images = []
    selections = []
    texts = []
    for attachment in message.attachments:
        match attachment:
            case Image():
                images.append(attachment)
            case Selection(path, first, last, text):
                # A document that is no file has its URI for a name.
                uri = Path(path).as_uri() if Path(path).is_absolute() else path
                label = selection_label(attachment, files)
                selections.append(DraftSelection(uri, path, label, first, last, text))
            case TextAttachment(text, name, about):
                texts.append(DraftText(name, text, about))
    return DraftAttachments(tuple(images), tuple(selections), tuple(texts))


def returned(message: UserMessage, files: Files) -> MessageReturned:
    return MessageReturned(message.text, draft_attachments(message, files))
