"""Rough token counts, for what a service has not counted yet. They err on the high side."""

import json
from collections.abc import Iterable

from tenon.core.messages import Block, Image, OpaqueBlock, Text, Thinking, ToolCall, ToolResult

BYTES_PER_TOKEN = 3
_IMAGE_TOKENS = 1600


def tokens_in(text: str) -> int:
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return size // BYTES_PER_TOKEN + 1


def tokens_of(blocks: Iterable[Block]) -> int:
    return sum(map(_block_tokens, blocks))


def within(text: str, tokens: int) -> str:
    """Return the text, without its middle if it is longer than so many tokens."""
    size = tokens_in(text)
    if size <= tokens:
        return text
    half = max(len(text) * tokens // size // 2, 1)
    return f"{text[:half]}\n[… {len(text) - 2 * half:,} characters left out …]\n{text[-half:]}"


def _block_tokens(block: Block) -> int:
    match block:
        case Text() | Thinking():
            return tokens_in(block.text)
        case ToolResult():
            return tokens_in(block.text) + tokens_of(block.images) + 10
        case ToolCall():
            return tokens_in(json.dumps(block.arguments, ensure_ascii=False)) + 10
        case OpaqueBlock():
            return tokens_in(json.dumps(block.raw))
        case Image():
            return _IMAGE_TOKENS


def fair_share(sizes: Iterable[int], room: int) -> int:
    """Return the most that any one text may have, if the longest are cut first."""
    in_order = sorted(sizes)
    for position, size in enumerate(in_order):
        share = room // (len(in_order) - position)
        if size > share:
            return max(share, 20)
        room -= size
    return max(in_order, default=0)
