"""Makes a user's message from a prompt's blocks."""

import re
from collections.abc import Sequence

from acp import schema

from tenon.core.errors import UsageError
from tenon.core.events import Mode
from tenon.core.file_uris import file_name_of
from tenon.core.messages import Image
from tenon.core.user_message import Attachment, TextAttachment, UserMessage
from tenon.text.display import one_line


def message_from(blocks: Sequence[object], mode: Mode) -> UserMessage:
    text = ""
    attachments: list[Attachment] = []
    for block in blocks:
        content = block.resource if isinstance(block, schema.EmbeddedResourceContentBlock) else block
        match content:
            case schema.TextContentBlock(text=words):
                if text[-1:].strip() and words[:1].strip():  # Two words would run together.
                    text += "\n"
                text += words
            case schema.ImageContentBlock(mime_type=kind, data=data):
                attachments.append(Image(kind, data))
            case schema.BlobResourceContents(mime_type=str(kind), blob=data) if kind.startswith("image/"):
                attachments.append(Image(kind, data))
            case schema.TextResourceContents(uri=uri, text=resource_text):
                name = one_line(f"{_file_path(uri) or uri}{_line_range(uri)}", 1000)
                attachments.append(TextAttachment(resource_text, name, about=_file_path(uri)))
                text += f" `{name}` "
            case schema.ResourceContentBlock(uri=uri) | schema.BlobResourceContents(uri=uri) if _file_path(
                uri
            ):
                text += f' @"{_file_path(uri)}"{_line_range(uri)} '
            case schema.ResourceContentBlock(uri=uri):
                text += f" @{uri} " if uri.startswith(("http://", "https://")) else f" {uri} "
            case _:
                raise UsageError("Tenon takes text, images and files, but no audio or other binary data.")
    text = text.strip()
    if attachments and not text:
        text = "See the attachment."
    return UserMessage(text, mode, tuple(attachments))


def _file_path(uri: str) -> str:
    return file_name_of(uri) if uri.startswith("file:") else ""


def _line_range(uri: str) -> str:
    found = re.search(r"#L(\d+)[:-]L?(\d+)$", uri)
    return f" (lines {found[1]}-{found[2]})" if found else ""
