"""OpenAI's Responses format, used without stored state: requests out, stream events in. No I/O."""

from collections.abc import Iterator, Set
from typing import Any, cast
from weakref import WeakKeyDictionary

from openai.types.responses import ResponseInputContentParam, ResponseInputItemParam, ToolParam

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
from tenon.models.model import CUT_OFF, CUT_OFF_ADVICE, ModelReply, ModelRequest, Stop
from tenon.models.openai.search import SEARCH_OPTIONS, count_searches, findings_in
from tenon.models.request_bodies import encoded, with_messages
from tenon.models.streamed_call import PROGRESS_EVERY, streamed_call
from tenon.text import patch

Json = dict[str, Any]

_STOPS: dict[str, Stop] = {"max_output_tokens": "length", "content_filter": "refusal"}

_PATCH_TOOL = "apply_patch"

# A long task sends the same messages at every step, so each is encoded once for each form of that tool.
_encoded: dict[bool, WeakKeyDictionary[Message, list[bytes]]] = {
    False: WeakKeyDictionary(),
    True: WeakKeyDictionary(),
}


def request_body(request: ModelRequest, options: Json, *, custom_tools: bool = False) -> bytes:
    """With `custom_tools`, a patch is raw text under a grammar, in old calls as in new ones."""
    raw_patches = custom_tools and any(tool.name == _PATCH_TOOL for tool in request.tools)
    head: Json = {"stream": True, "store": False, **options}
    if request.system:
        head["instructions"] = request.system
    if request.tools:
        head["tools"] = [_tool(tool, raw_patches) for tool in request.tools]
    if request.searches_web:
        head |= SEARCH_OPTIONS
    cache = _encoded[raw_patches]
    parts = []
    last_reply = None
    for message in request.messages:
        if message.role == "assistant":
            last_reply = message
        if message not in cache:
            custom_ids = _patch_call_ids(last_reply) if raw_patches else set()
            items_of = _user if message.role == "user" else _assistant
            cache[message] = [encoded(item) for item in items_of(message, custom_ids)]
        parts += cache[message]
    return with_messages(head, parts, b"input")


def _tool(tool: ToolSpec, raw_patches: bool) -> ToolParam:
    if raw_patches and tool.name == _PATCH_TOOL:
        return {
            "type": "custom",
            "name": tool.name,
            "description": f"{tool.description}\nSend raw text, not JSON.",
            "format": {"type": "grammar", "syntax": "lark", "definition": patch.GRAMMAR},
        }
    return {
        "type": "function",
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.parameters,
        "strict": False,
    }


def _patch_call_ids(reply: Message | None) -> set[str]:
    blocks = reply.blocks if reply else ()
    return {block.id for block in blocks if isinstance(block, ToolCall) and block.name == _PATCH_TOOL}


def _user(message: Message, custom_ids: Set[str]) -> Iterator[ResponseInputItemParam]:
    rest: list[Text | Image] = []
    for block in message.blocks:
        if isinstance(block, ToolResult):
            output = f"Error: {block.text}" if block.is_error else block.text
            if block.call_id in custom_ids:
                yield {"type": "custom_tool_call_output", "call_id": block.call_id, "output": output}
            else:
                yield {"type": "function_call_output", "call_id": block.call_id, "output": output}
            if block.images:
                rest += [Text(f"From call {block.call_id}:"), *block.images]
        elif isinstance(block, Text | Image):
            rest.append(block)
    if rest:
        yield {"type": "message", "role": "user", "content": list(map(_part, rest))}


def _part(block: Text | Image) -> ResponseInputContentParam:
    if isinstance(block, Text):
        return {"type": "input_text", "text": block.text}
    return {
        "type": "input_image",
        "detail": "auto",
        "image_url": f"data:{block.media_type};base64,{block.data}",
    }


def _assistant(message: Message, custom_ids: Set[str]) -> Iterator[ResponseInputItemParam]:
    labels: Json = {}  # of the next text
    for block in message.blocks:
        match block:
            case OpaqueBlock({"type": "responses", "phase": phase}):
                labels = {"phase": phase}
            case OpaqueBlock({"type": "responses", "item": item}):
                yield cast(ResponseInputItemParam, item)
            case Text():
                text_item = {"type": "message", "role": "assistant", "content": block.text}
                yield cast(ResponseInputItemParam, text_item | labels)
                labels = {}
            case ToolCall() if block.id in custom_ids:
                # Another model may have made the call, and named its one argument otherwise.
                text = str(block.arguments.get("input") or next(iter(block.arguments.values()), ""))
                yield {"type": "custom_tool_call", "call_id": block.id, "name": block.name, "input": text}
            case ToolCall():
                yield {
                    "type": "function_call",
                    "call_id": block.id,
                    "name": block.name,
                    "arguments": encoded(block.arguments).decode(),
                }


class ResponsesStreamParser:
    def __init__(self, emit: Emit, *, quick: bool = False) -> None:
        self.response: Json | None = None  # once it has ended
        self._emit = emit
        self._quick = quick
        self._text_event: type[TextDelta | ThinkingDelta] = TextDelta
        self._has_text = False
        self._items: list[Json] = []
        self._call = ""
        self._size = 0

    def feed(self, event: Json) -> None:
        match event.get("type", "").removeprefix("response."):
            case "output_text.delta" | "refusal.delta":
                self._emit(self._text_event(event["delta"]))
            case "output_item.added" if event["item"]["type"] == "message":
                self._start_message(event["item"])
            case "reasoning_summary_text.delta" | "reasoning_text.delta":
                self._emit(ThinkingDelta(event["delta"]))
            case "reasoning_summary_part.added" if event.get("summary_index"):
                self._emit(ThinkingDelta("\n\n"))
            case "output_item.added" if event["item"]["type"] in ("function_call", "custom_tool_call"):
                self._call = event["item"]["name"]
                self._size = 0
                self._emit(CallStreaming(self._call, 0))
            case "function_call_arguments.delta" | "custom_tool_call_input.delta":
                self._size += len(event["delta"])
                if self._size % PROGRESS_EVERY < len(event["delta"]):
                    self._emit(CallStreaming(self._call, self._size))
            case "output_item.done":
                self._items.append(event["item"])
            case "completed" | "incomplete":
                self.response = event["response"]

    def reply(self) -> ModelReply:
        assert self.response
        items = self.response.get("output") or self._items
        incomplete = self.response.get("incomplete_details") or {}
        stop = _STOPS.get(incomplete.get("reason", ""), "end")
        if any(part.get("type") == "refusal" for item in items for part in item.get("content") or ()):
            stop = "refusal"
        usage = self.response.get("usage") or {}
        details = usage.get("input_tokens_details") or {}
        read = details.get("cached_tokens") or 0
        written = details.get("cache_write_tokens") or 0
        fresh = max((usage.get("input_tokens") or 0) - read - written, 0)
        tokens = Usage(fresh, usage.get("output_tokens") or 0, read, written)
        items = [item for item in items if not self._is_left_out(item)]
        blocks = tuple(block for item in items for block in _blocks(item, cut_off=stop == "length"))
        phases = [item.get("phase") for item in items if item["type"] == "message"]
        return ModelReply(
            blocks,
            stop,
            tokens,
            is_commentary=phases[-1:] == ["commentary"],
            findings=findings_in(items),
            searches=count_searches(items),
        )

    def _start_message(self, item: Json) -> None:
        if self._is_left_out(item):
            self._text_event = ThinkingDelta
            return
        if self._has_text and item.get("phase"):
            self._emit(TextDelta("\n\n"))
        self._text_event = TextDelta
        self._has_text = True

    def _is_left_out(self, item: Json) -> bool:
        """Tell whether the item is commentary that would become part of a suggestion or a summary."""
        return self._quick and item.get("phase") == "commentary"


def _blocks(item: Json, *, cut_off: bool) -> Iterator[Block]:
    match item["type"]:
        case "message":
            text = "".join(part.get("text") or part.get("refusal") or "" for part in item["content"])
            if item.get("phase") and text.strip():
                yield OpaqueBlock({"type": "responses", "phase": item["phase"]})
            yield Text(text)
        case "function_call":
            yield streamed_call(item["call_id"], item["name"], item.get("arguments") or "", cut_off=cut_off)
        case "custom_tool_call":
            text = item.get("input") or ""
            if cut_off and not text.rstrip().endswith(f"\n{patch.END}"):
                yield ToolCall(item["call_id"], item["name"], {}, CUT_OFF, CUT_OFF_ADVICE)
            else:
                yield ToolCall(item["call_id"], item["name"], {"input": text})
        case "reasoning":
            summary = "\n\n".join(part["text"] for part in item.get("summary") or ())
            if summary:
                yield Thinking(summary)
            if item.get("encrypted_content"):  # Without it the service could not find the item again.
                kept: Json = {key: item[key] for key in ("type", "id", "encrypted_content") if key in item}
                kept["summary"] = item.get("summary") or []
                yield OpaqueBlock({"type": "responses", "item": kept})
