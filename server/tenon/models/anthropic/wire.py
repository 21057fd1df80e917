"""The Anthropic Messages format: requests out, stream events in. No I/O."""

import contextlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, cast
from weakref import WeakKeyDictionary

from anthropic.types import (
    ContentBlockParam,
    ImageBlockParam,
    TextBlockParam,
    ToolParam,
    ToolResultBlockParam,
)

from tenon.core.events import CallStreaming, Emit, TextDelta, ThinkingDelta
from tenon.core.messages import (
    Block,
    Image,
    Message,
    OpaqueBlock,
    Text,
    Thinking,
    ToolCall,
    ToolResult,
    ToolSpec,
    Usage,
)
from tenon.models.anthropic.search import SEARCH_TOOL, findings_in
from tenon.models.model import ModelReply, ModelRequest, Stop
from tenon.models.request_bodies import encoded, with_messages
from tenon.models.streamed_call import PROGRESS_EVERY, streamed_call

_CACHED = {"cache_control": {"type": "ephemeral"}}
_STOPS: dict[str, Stop] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
}

# A long task sends the same messages at every step, so each is encoded once.
_encoded: WeakKeyDictionary[Message, bytes] = WeakKeyDictionary()


def request_body(request: ModelRequest, options: dict[str, Any], *, eager: bool = True) -> bytes:
    head = options | {"stream": True}
    if request.system:
        cache_mark = {} if request.quick else _CACHED
        head["system"] = [{"type": "text", "text": request.system, **cache_mark}]
    if request.tools:
        head["tools"] = [_tool(tool, eager=eager) for tool in request.tools]
    if request.searches_web:
        head["tools"] = [SEARCH_TOOL]
    return with_messages(head, _messages(request.messages, cached=not request.quick))


def _tool(tool: ToolSpec, *, eager: bool) -> ToolParam:
    declared: ToolParam = {
        "name": tool.name,
        "description": tool.description,
        "input_schema": tool.parameters,
    }
    if eager and tool.streams:  # Otherwise a long value is held back until it is whole, perhaps for minutes.
        declared["eager_input_streaming"] = True
    return declared


def _messages(messages: Sequence[Message], *, cached: bool) -> list[bytes]:
    # The newest message writes the cache. The user's message before it finds what the last request wrote.
    marked = (len(messages) - 1, len(messages) - 3) if cached else ()
    parts = []
    for index, message in enumerate(messages):
        if index in marked and message.role == "user":
            *blocks, last = _content(message)
            parts.append(encoded({"role": "user", "content": [*blocks, {**last, **_CACHED}]}))
            continue
        if message not in _encoded:
            _encoded[message] = encoded({"role": message.role, "content": _content(message)})
        parts.append(_encoded[message])
    return parts


def _content(message: Message) -> list[ContentBlockParam]:
    return [_block(block) for block in message.blocks if not _is_foreign(block)]


def _is_foreign(block: Block) -> bool:
    if isinstance(block, OpaqueBlock):
        return block.raw.get("type") in ("openai", "responses")
    return isinstance(block, Thinking) and not block.signature


def _image(image: Image) -> ImageBlockParam:
    media_type = cast(Any, image.media_type)
    return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": image.data}}


def _block(block: Block) -> ContentBlockParam:
    match block:
        case Text():
            return {"type": "text", "text": block.text}
        case Image():
            return _image(block)
        case Thinking():
            return {"type": "thinking", "thinking": block.text, "signature": block.signature}
        case OpaqueBlock():
            return cast("ContentBlockParam", block.raw)
        case ToolCall():
            return {"type": "tool_use", "id": block.id, "name": block.name, "input": block.arguments}
        case ToolResult():
            result: ToolResultBlockParam = {
                "type": "tool_result",
                "tool_use_id": block.call_id,
                "content": block.text,
            }
            if block.images:
                text: TextBlockParam = {"type": "text", "text": block.text}
                result["content"] = [text, *map(_image, block.images)]
            if block.is_error:
                result["is_error"] = True
            return result


@dataclass
class _Part:
    start: dict[str, Any]
    pieces: list[str] = field(default_factory=list)
    size: int = 0
    signature: str = ""
    citations: list[dict[str, Any]] = field(default_factory=list)

    def as_sent(self) -> dict[str, Any]:
        """Return the whole block, as the service would have sent it without streaming."""
        block = dict(self.start)
        text = "".join(self.pieces)
        match block["type"]:
            case "text":
                block["text"] = text
            case "thinking":
                block |= {"thinking": text, "signature": self.signature}
            case "server_tool_use" if text:
                with contextlib.suppress(ValueError):  # The reply may have been cut off here.
                    block["input"] = json.loads(text)
        if self.citations:
            block["citations"] = self.citations
        return block


class AnthropicStreamParser:
    """Gathers raw events, in time that is linear in the reply's size."""

    def __init__(self, emit: Emit) -> None:
        self.finished = False
        self._emit = emit
        self._parts: dict[int, _Part] = {}
        self._usage: dict[str, int] = {}
        self._searches = 0
        self._stop = ""
        self._explanation = ""

    def feed(self, event: dict[str, Any]) -> None:
        match event.get("type"):
            case "content_block_delta":
                self._add_delta(self._parts[event["index"]], event["delta"])
            case "content_block_start":
                start = event["content_block"]
                part = self._parts[event["index"]] = _Part(start, signature=start.get("signature") or "")
                self._add_delta(part, {"text": start.get("text"), "thinking": start.get("thinking")})
                if start["type"] == "tool_use":
                    self._emit(CallStreaming(start["name"], 0))
            case "message_start":
                self._add_usage(event["message"].get("usage"))
            case "message_delta":
                self._stop = event["delta"].get("stop_reason") or self._stop
                details = event["delta"].get("stop_details") or {}
                self._explanation = details.get("explanation") or ""
                self._add_usage(event.get("usage"))
            case "message_stop":
                self.finished = True

    def reply(self) -> ModelReply:
        blocks = [self._finish(part) for part in self._parts.values()]
        tokens = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        usage = Usage(*(self._usage.get(name, 0) for name in tokens))
        as_sent = [part.as_sent() for part in self._parts.values()]
        # The service refuses blank text, even its own.
        resumable = [block for block in as_sent if block["type"] != "text" or block["text"].strip()]
        return ModelReply(
            tuple(blocks),
            _STOPS.get(self._stop, "end"),
            usage,
            explanation=self._explanation,
            findings=findings_in(as_sent),
            searches=self._searches,
            paused=tuple(map(OpaqueBlock, resumable)) if self._stop == "pause_turn" else (),
        )

    def _add_delta(self, part: _Part, delta: dict[str, Any]) -> None:
        if piece := delta.get("partial_json"):
            part.size += len(piece)
            if part.size % PROGRESS_EVERY < len(piece):
                self._emit(CallStreaming(part.start["name"], part.size))
        elif piece := delta.get("text"):
            self._emit(TextDelta(piece))
        elif piece := delta.get("thinking"):
            self._emit(ThinkingDelta(piece))
        else:
            part.signature += delta.get("signature") or ""
            if delta.get("citation"):
                part.citations.append(delta["citation"])
            return
        part.pieces.append(piece)

    def _add_usage(self, usage: dict[str, Any] | None) -> None:
        self._usage |= {name: number for name, number in (usage or {}).items() if isinstance(number, int)}
        server_tools = (usage or {}).get("server_tool_use") or {}
        self._searches = server_tools.get("web_search_requests") or self._searches

    def _finish(self, part: _Part) -> Block:
        text = "".join(part.pieces)
        start = part.start
        match start["type"]:
            case "text":
                return Text(text)
            case "thinking":
                return Thinking(text, part.signature)
            case "tool_use" if self._stop == "schema_enforcement_failed":
                return ToolCall(
                    start["id"], start["name"], {}, "The call did not fit its schema. Send it again."
                )
            case "tool_use":
                arguments = text or (json.dumps(start["input"]) if start.get("input") else "")
                cut_off = _STOPS.get(self._stop) == "length"
                return streamed_call(start["id"], start["name"], arguments, cut_off=cut_off)
        return OpaqueBlock(start)
