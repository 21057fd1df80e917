"""A conversation as plain text, for a context that starts afresh."""

import json
from collections.abc import Iterator, Sequence

from tenon.core.messages import Message, Text, ToolCall, ToolResult
from tenon.models.tokens import within

_LONGEST_PART = 2000  # tokens; the start and end of a long result tell enough of what happened


def transcript(messages: Sequence[Message], tokens: int) -> str:
    parts = [part for message in messages for part in _parts(message)]
    # The first part holds the task, or all that an earlier compaction kept.
    first = [within(part, tokens // 3) for part in parts[:1]]
    share = min(_LONGEST_PART, max(2 * tokens // max(len(parts), 1), 100))
    others = [within(part, share) for part in parts[1:]]
    return within("\n\n".join(first + others), tokens)


def earlier_conversation(text: str) -> str:
    """Wrap a transcript in the tag under which a new context gets it."""
    return f"<earlier_conversation>\n{text}\n</earlier_conversation>"


def _parts(message: Message) -> Iterator[str]:
    for block in message.blocks:
        match block:
            case Text():
                yield f"[You]\n{block.text}" if message.role == "assistant" else block.text
            case ToolCall():
                yield f"[You called {block.name}]\n{json.dumps(block.arguments, ensure_ascii=False)}"
            case ToolResult():
                heading = "Error" if block.is_error else "Result"
                yield f"[{heading}]\n{block.text}"
