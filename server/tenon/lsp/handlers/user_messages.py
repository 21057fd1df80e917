"""Makes a user's message from what an editor sent."""

from pygls.uris import to_fs_path

from tenon.core.errors import UsageError
from tenon.core.messages import Image
from tenon.core.user_message import Attachment, Selection, TextAttachment, UserMessage
from tenon.lsp.buffers.buffers import Buffers
from tenon.lsp.client import path_of
from tenon.lsp.handlers.arguments import Range, TaskArgument
from tenon.text.display import one_line


def message_from(argument: TaskArgument, editor: Buffers) -> UserMessage:
    attachments: list[Attachment] = []
    if argument.uri and argument.range:
        attachments += _selected(editor, argument.uri, argument.range)
    for selection in argument.selections:
        name = _name(editor, selection.uri)
        attachments.append(Selection(name, selection.first_line, selection.last_line, selection.text))
    if argument.context:
        about = _name(editor, argument.uri) if argument.uri else ""
        attachments.append(TextAttachment(argument.context, about=about))
    attachments += (Image(image.media_type, image.data) for image in argument.images)
    return UserMessage(argument.prompt, argument.mode, tuple(attachments))


def _selected(editor: Buffers, uri: str, span: Range) -> list[Selection]:
    start, end = sorted((span.start.clamped(), span.end.clamped()))
    if start == end:
        return []
    document = editor.documents.get(uri)
    if document is None:
        raise UsageError(f"The selection is in {one_line(uri)}, which is not open. Open it and select again.")
    text = document.text[document.offset(start) : document.offset(end)]
    last = end.line if end.character == 0 and end.line > start.line else end.line + 1
    return [Selection(_name(editor, uri), start.line + 1, last, text)] if text else []


def _name(editor: Buffers, uri: str) -> str:
    """Return the path with its links unresolved, since a link's own name may be that of a secret file."""
    if path_of(uri):
        return str(to_fs_path(uri))
    # A document of another scheme, such as an older version from git, still ends in its file's name.
    return str(editor.path_of(uri) or one_line(uri.partition("?")[0], 1000))
