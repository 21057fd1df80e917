"""A conversation as plain text, for a context that starts afresh."""

import json
from collections.abc import Iterator, Sequence

from tenon.core.messages import Message, Text, ToolCall, ToolResult


def transcript(messages: Sequence[Message]) -> str:
    return "\n\n".join(part for message in messages for part in _parts(message))


def _parts(message: Message) -> Iterator[str]:
    for block in message.blocks:
        match block:
            case Text():
                yield f"[You]\n{block.text}" if message.role == "assistant" else block.text
            case ToolCall():
                yield f"[You called {block.name}]\n{json.dumps(block.arguments, ensure_ascii=False)}"
            case ToolResult():
                yield f"[{'Error' if block.is_error else 'Result'}]\n{block.text}"
