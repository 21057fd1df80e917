"""The Chat Completions format, outwards. No I/O."""

from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from tenon.core.messages import Image, Message, Opaque, Text, Thinking, ToolCall, ToolResult
from tenon.models.bodies import encoded, with_messages
from tenon.models.model import Request

Json = dict[str, Any]

_NO_IMAGE = "[An image was left out: this model reads only text.]"


@dataclass(frozen=True)
class Style:
    """What a service takes in its messages."""

    images: bool = True
    reasoning: bool = True  # its own, sent back
    cache_marks: bool = False


class BodyWriter:
    def __init__(self, style: Style) -> None:
        self.style = style
        # A long task sends the same messages at every step, so each is encoded once.
        self._encoded: WeakKeyDictionary[Message, list[bytes]] = WeakKeyDictionary()

    def body(self, request: Request, options: Json) -> bytes:
        head: Json = {"stream": True}
        if request.tools:
            head["tools"] = [
                {
                    "type": "function",
                    "function": {"name": t.name, "description": t.description, "parameters": t.parameters},
                }
                for t in request.tools
            ]
        marking = self.style.cache_marks and not request.quick
        system = {"role": "system", "content": request.system}
        parts = [encoded(_marked(system) if marking else system)] if request.system else []
        for index, message in enumerate(request.messages):
            if marking and message.role == "user" and len(request.messages) - index in (1, 3):
                *first, last = self._user(message)
                parts += map(encoded, [*first, _marked(last)])
                continue
            if message not in self._encoded:
                sent = self._user(message) if message.role == "user" else [self._assistant(message)]
                self._encoded[message] = [encoded(one) for one in sent]
            parts += self._encoded[message]
        return with_messages(head | options, parts)

    def _user(self, message: Message) -> list[Json]:
        """A result holds only text, so its images follow as the user's."""
        sent: list[Json] = []
        rest: list[Text | Image] = []
        for block in message.blocks:
            if isinstance(block, ToolResult):
                text = f"Error: {block.text}" if block.is_error else block.text
                sent.append({"role": "tool", "tool_call_id": block.call_id, "content": text})
                if block.images:
                    rest += [Text(f"From call {block.call_id}:"), *block.images]
            elif isinstance(block, Text | Image):
                rest.append(block)
        if self.style.images and any(isinstance(block, Image) for block in rest):
            sent.append({"role": "user", "content": [_part(block) for block in rest]})
        elif rest or not sent:
            # Many chat templates drop content that is an array.
            text = "\n\n".join(block.text if isinstance(block, Text) else _NO_IMAGE for block in rest)
            sent.append({"role": "user", "content": text})
        return sent

    def _assistant(self, message: Message) -> Json:
        blocks = message.blocks
        kept = next((b.raw for b in blocks if isinstance(b, Opaque) and b.raw.get("type") == "openai"), {})
        text = "".join(block.text for block in blocks if isinstance(block, Text))
        calls = [_call(block, kept) for block in blocks if isinstance(block, ToolCall)]
        sent: Json = {"role": "assistant", "content": text}
        if calls:
            sent |= {"content": text or None, "tool_calls": calls}
        if self.style.reasoning and kept.get("reasoning_details"):
            sent["reasoning_details"] = kept["reasoning_details"]
        elif self.style.reasoning and kept.get("reasoning_content"):
            sent["reasoning_content"] = "".join(b.text for b in blocks if isinstance(b, Thinking))
        return sent


def _call(call: ToolCall, kept: Json) -> Json:
    function = {"name": call.name, "arguments": encoded(call.arguments).decode()}
    extra = kept.get("extra_content", {}).get(call.id)
    return {"id": call.id, "type": "function", "function": function} | (
        {"extra_content": extra} if extra else {}
    )


def _part(block: Text | Image) -> Json:
    if isinstance(block, Text):
        return {"type": "text", "text": block.text}
    return {"type": "image_url", "image_url": {"url": f"data:{block.media_type};base64,{block.data}"}}


def _marked(message: Json) -> Json:
    content = message["content"]
    if not content:
        return message
    *parts, last = [_part(Text(content))] if isinstance(content, str) else content
    return message | {"content": [*parts, last | {"cache_control": {"type": "ephemeral"}}]}
