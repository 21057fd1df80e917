"""Makes a user's message from what an editor sent."""

from lsprotocol import types

from tenon.core.errors import UsageError
from tenon.core.messages import Image
from tenon.core.user_message import Attachment, Selection, TextAttachment, UserMessage
from tenon.lsp.buffers.buffers import Buffers
from tenon.lsp.handlers.arguments import Range, TaskArgument
from tenon.text.display import one_line


def message_from(argument: TaskArgument, editor: Buffers) -> UserMessage:
    attachments: list[Attachment] = []
    if argument.uri and argument.range:
        attachments += _selected(editor, argument.uri, argument.range)
    for selection in argument.selections:
        name = editor.name_of(selection.uri)
        attachments.append(Selection(name, selection.first_line, selection.last_line, selection.text))
    if argument.context:
        about = editor.name_of(argument.uri) if argument.uri else ""
        attachments.append(TextAttachment(argument.context, about=about))
    attachments += (TextAttachment(part.text, one_line(part.name), part.about) for part in argument.texts)
    attachments += (Image(image.media_type, image.data) for image in argument.images)
    return UserMessage(argument.prompt, argument.mode, tuple(attachments), argument.worktree)


def _selected(editor: Buffers, uri: str, span: Range) -> list[Selection]:
    start, end = sorted((span.start.clamped(), span.end.clamped()))
    if start == end:
        return []
    document = editor.documents.get(uri)
    if document is None:
        raise UsageError(f"The selection is in {one_line(uri)}, which is not open. Open it and select again.")
    selection = editor.selection_in(document, types.Range(start=start, end=end))
    return [selection] if selection else []
