"""The Chat Completions format, outwards. No I/O."""

from dataclasses import dataclass
from typing import Any, cast
from weakref import WeakKeyDictionary

from openai.types.chat import (
    ChatCompletionAssistantMessageParam,
    ChatCompletionContentPartParam,
    ChatCompletionFunctionToolParam,
    ChatCompletionMessageFunctionToolCallParam,
    ChatCompletionMessageParam,
)

from tenon.core.messages import Image, Message, OpaqueBlock, Text, Thinking, ToolCall, ToolResult, ToolSpec
from tenon.models.model import ModelRequest
from tenon.models.openai.text_calls import write_call
from tenon.models.request_bodies import encoded, with_messages

Json = dict[str, Any]

_NO_IMAGE = "[An image was left out: this model reads only text.]"


@dataclass(frozen=True)
class MessageFormat:
    """What a service takes in its messages."""

    images: bool = True
    reasoning: bool = True  # its own, sent back
    always_reasoning: bool = False  # every message of the assistant's needs the field, even if empty
    needs_reply_after_results: bool = False  # a message of the user's may not follow a result directly
    cache_marks: bool = False
    calls_in_text: bool = False  # its chat template leaves `tool_calls` out of the prompt


class BodyWriter:
    def __init__(self, style: MessageFormat) -> None:
        self.style = style
        # A long task sends the same messages at every step, so each is encoded once.
        self._encoded: WeakKeyDictionary[Message, list[bytes]] = WeakKeyDictionary()

    def body(self, request: ModelRequest, options: Json) -> bytes:
        head: Json = {"stream": True}
        if request.tools:
            head["tools"] = [_tool(tool) for tool in request.tools]
        marking = self.style.cache_marks and not request.quick
        system: ChatCompletionMessageParam = {"role": "system", "content": request.system}
        parts = []
        if request.system:
            parts.append(encoded(_with_cache_mark(system) if marking else system))
        for index, message in enumerate(request.messages):
            if marking and message.role == "user" and len(request.messages) - index in (1, 3):
                *first, last = self._user(message)
                parts += map(encoded, [*first, _with_cache_mark(last)])
                continue
            if message not in self._encoded:
                sent = self._user(message) if message.role == "user" else [self._assistant(message)]
                self._encoded[message] = [encoded(wire_message) for wire_message in sent]
            parts += self._encoded[message]
        return with_messages(head | options, parts)

    def _user(self, message: Message) -> list[ChatCompletionMessageParam]:
        """Convert a message of the user's. A tool result holds only text, so its images follow it."""
        sent: list[ChatCompletionMessageParam] = []
        rest: list[Text | Image] = []
        for block in message.blocks:
            if isinstance(block, ToolResult):
                text = f"Error: {block.text}" if block.is_error else block.text
                sent.append({"role": "tool", "tool_call_id": block.call_id, "content": text})
                if block.images:
                    rest += [Text(f"From call {block.call_id}:"), *block.images]
            elif isinstance(block, Text | Image):
                rest.append(block)
        if sent and rest and self.style.needs_reply_after_results:
            sent.append({"role": "assistant", "content": "I have the results."})
        if self.style.images and any(isinstance(block, Image) for block in rest):
            sent.append({"role": "user", "content": [_part(block) for block in rest]})
        elif rest or not sent:
            # Many chat templates drop content that is an array.
            text = "\n\n".join(block.text if isinstance(block, Text) else _NO_IMAGE for block in rest)
            sent.append({"role": "user", "content": text})
        return sent

    def _assistant(self, message: Message) -> ChatCompletionMessageParam:
        blocks = message.blocks
        kept = _kept_fields(message)
        text = "".join(block.text for block in blocks if isinstance(block, Text))
        calls = [_call(block, kept) for block in blocks if isinstance(block, ToolCall)]
        if self.style.calls_in_text:
            tool_calls = [block for block in blocks if isinstance(block, ToolCall)]
            written = [write_call(call.name, call.arguments) for call in tool_calls]
            text = "\n".join([text, *written]).strip()
        sent: ChatCompletionAssistantMessageParam = {"role": "assistant", "content": text}
        if calls:
            sent["content"] = text or None
            sent["tool_calls"] = calls
        thought = "".join(block.text for block in blocks if isinstance(block, Thinking))
        own: Json = {}  # the fields that only some services have
        if self.style.reasoning and kept.get("reasoning_details"):
            own["reasoning_details"] = kept["reasoning_details"]
        elif self.style.always_reasoning or (self.style.reasoning and kept.get("reasoning_content")):
            own["reasoning_content"] = thought
        elif self.style.reasoning and kept.get("reasoning"):
            own["reasoning"] = thought
        elif self.style.reasoning and kept.get("thinking_part"):
            thinking = kept["thinking_part"] | {"thinking": [_part(Text(thought))]}
            own["content"] = [thinking, _part(Text(text))] if text else [thinking]
        return cast(ChatCompletionMessageParam, {**sent, **own})


def _tool(tool: ToolSpec) -> ChatCompletionFunctionToolParam:
    return {
        "type": "function",
        "function": {"name": tool.name, "description": tool.description, "parameters": tool.parameters},
    }


def _kept_fields(message: Message) -> Json:
    """Return what the service sent with this message and wants back."""
    for block in message.blocks:
        if isinstance(block, OpaqueBlock) and block.raw.get("type") == "openai":
            return block.raw
    return {}


def _call(call: ToolCall, kept: Json) -> ChatCompletionMessageFunctionToolCallParam:
    sent: ChatCompletionMessageFunctionToolCallParam = {
        "id": call.id,
        "type": "function",
        "function": {"name": call.name, "arguments": encoded(call.arguments).decode()},
    }
    extra = kept.get("extra_content", {}).get(call.id)
    if extra:
        return cast(ChatCompletionMessageFunctionToolCallParam, {**sent, "extra_content": extra})
    return sent


def _part(block: Text | Image) -> ChatCompletionContentPartParam:
    if isinstance(block, Text):
        return {"type": "text", "text": block.text}
    return {"type": "image_url", "image_url": {"url": f"data:{block.media_type};base64,{block.data}"}}


def _with_cache_mark(message: ChatCompletionMessageParam) -> object:
    content: Any = message.get("content")
    if not content:
        return message
    *parts, last = [_part(Text(content))] if isinstance(content, str) else content
    return {**message, "content": [*parts, {**last, "cache_control": {"type": "ephemeral"}}]}
