"""Turns a server's results into text and images that a model service will accept."""

import base64
import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import mcp.types as types

from tenon.core.images import MOST_READ_BYTES, image_type
from tenon.core.messages import Image
from tenon.mcp.server_types import McpResult
from tenon.text.encoding import decode, is_binary

_MOST_IMAGES = 10


@dataclass(frozen=True)
class _LeftOut:
    remark: str


def of_call(result: types.CallToolResult) -> McpResult:
    blocks: list[Any] = list(result.content)
    data = result.structured_content
    texts = [block.text for block in blocks if block.type == "text"]
    if data is not None and not _repeats(data, texts):
        blocks.append(types.TextContent(text=json.dumps(data, ensure_ascii=False)))
    return of_blocks(blocks, is_error=bool(result.is_error))


def _repeats(data: Any, texts: list[str]) -> bool:
    """Tell whether the texts already hold the structured data, as they do with most servers.

    The usual library wraps a value that is no object in `result`.
    """
    values = list(map(_parsed, texts))
    forms = [*values, *texts, values, texts] if texts else []
    return any(data in (form, {"result": form}) for form in forms)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def of_blocks(blocks: Iterable[Any], *, is_error: bool = False) -> McpResult:
    texts: list[str] = []
    images: list[Image] = []
    left_out: list[str] = []
    for part in map(_part, blocks):
        if isinstance(part, Image) and len(images) == _MOST_IMAGES:
            part = _LeftOut("An image, left out: there are too many")
        if isinstance(part, str):
            texts.append(part)
        elif isinstance(part, Image):
            images.append(part)
            texts.append(f"[Image {len(images)}, attached]")
        else:
            texts.append(f"[{part.remark}]")
            left_out.append(part.remark)
    text = "\n".join(texts)
    if not text.strip():
        text = "(The server gave no content.)"
    return McpResult(text, tuple(images), is_error, tuple(left_out))


def _part(block: Any) -> str | Image | _LeftOut:
    match block:
        case types.TextContent() | types.TextResourceContents():
            return block.text
        case types.EmbeddedResource():
            return _part(block.resource)
        case types.ResourceLink():
            return f"[Resource {block.uri}: {block.description or block.name}]"
        case types.BlobResourceContents():
            return _binary(block.blob, block.mime_type)
        case types.ImageContent() | types.AudioContent():
            return _binary(block.data, block.mime_type)
    return _LeftOut("Content of an unknown kind, left out")


def _binary(encoded: str, claimed: str | None) -> str | Image | _LeftOut:
    try:
        data = base64.b64decode(encoded)
    except ValueError:
        return _LeftOut(f"{claimed or 'Binary'} data, left out: it is not valid base64")
    media_type = image_type(data)
    if media_type:
        if len(data) > MOST_READ_BYTES:
            return _LeftOut(f"An image of {len(data):,} bytes, left out: it is too large")
        return Image(media_type, base64.b64encode(data).decode())
    if (claimed or "").startswith("text/") or (claimed or "").endswith(("json", "xml")):
        return _LeftOut("Binary data, left out") if is_binary(data) else decode(data)[0]
    return _LeftOut(f"{len(data):,} bytes of {claimed or 'binary data'}, left out")
