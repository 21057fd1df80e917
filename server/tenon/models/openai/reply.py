"""The Chat Completions format, inwards, as the many services that speak it really send it. No I/O."""

import json
import secrets
from dataclasses import dataclass, field
from typing import Any

from tenon.core.events import CallStreaming, Emit, TextDelta, ThinkingDelta
from tenon.core.messages import Block, OpaqueBlock, Text, Thinking, ToolCall, Usage
from tenon.models.edit_formats import EDIT_TOOLS
from tenon.models.model import ModelReply, ModelRequest, Stop
from tenon.models.openai.text_calls import TextCallBuffer, split_calls
from tenon.models.openai.think_tags import ThinkSplitter, split_unopened
from tenon.models.streamed_call import PROGRESS_EVERY, streamed_call

Json = dict[str, Any]

_STOPS: dict[str, Stop] = {"length": "length", "model_length": "length", "content_filter": "refusal"}
_GROWING = ("text", "summary")  # the fields of a reasoning detail that come in pieces


@dataclass
class _Call:
    id: str
    name: str
    pieces: list[str] = field(default_factory=list)
    size: int = 0
    extra: Any = None  # Gemini's thought signature

    def is_whole(self) -> bool:
        if not (self.pieces and self.pieces[-1].rstrip().endswith("}")):
            return False
        return not streamed_call("", "", "".join(self.pieces), cut_off=False).fault


class ChatCompletionsStreamParser:
    """Gathers raw chunks, in time that is linear in the reply's size."""

    def __init__(self, request: ModelRequest, emit: Emit) -> None:
        self.finish_reason = ""
        self.has_choices = False
        self._request = request
        self._emit = emit
        self._splitter = ThinkSplitter()
        self._call_buffer = TextCallBuffer()
        self._text_pieces: list[str] = []
        self._thinking_pieces: list[str] = []
        self._calls: list[_Call] = []
        self._by_index: dict[Any, _Call] = {}
        self._details: list[list[Json]] = []
        self._kept: Json = {}  # what the service wants back with this message
        self._usage: Json = {}
        self._refused = False

    def feed(self, chunk: Json) -> None:
        self._usage = chunk.get("usage") or self._usage
        self.has_choices |= "choices" in chunk
        for choice in (chunk.get("choices") or [])[:1]:
            self._add_delta(choice.get("delta") or choice.get("message") or {})
            self.finish_reason = choice.get("finish_reason") or self.finish_reason

    def reply(self) -> ModelReply:
        self._show(self._splitter.finish())
        stop = "refusal" if self._refused else _STOPS.get(self.finish_reason, "end")
        self._extract_text_calls(cut_off=stop == "length")
        thought, text = split_unopened("".join(self._text_pieces))
        if thought:
            self._thinking_pieces.append(thought)
            self._text_pieces = [text] if text else []
        calls = self._finished_calls(cut_off=stop == "length")
        if self._details:
            self._kept["reasoning_details"] = [_joined(pieces) for pieces in self._details]
        blocks: list[Block] = []
        if self._thinking_pieces:
            blocks.append(Thinking("".join(self._thinking_pieces)))
        if self._kept:
            blocks.append(OpaqueBlock({"type": "openai", **self._kept}))
        if self._text_pieces:
            blocks.append(Text("".join(self._text_pieces)))
        cost = self._usage.get("cost")
        return ModelReply(
            (*blocks, *calls),
            stop,
            self._tokens(),
            cost if isinstance(cost, int | float) else None,
            restated=bool(thought),
        )

    def _add_delta(self, delta: Json) -> None:
        thought = delta.get("reasoning_content") or delta.get("reasoning")
        if thought:
            self._show([ThinkingDelta(str(thought))])
        if delta.get("reasoning_content") is not None:
            self._kept["reasoning_content"] = True
        elif delta.get("reasoning"):
            self._kept["reasoning"] = True
        for detail in delta.get("reasoning_details") or ():
            self._add_detail(detail)
        content = delta.get("content")
        if content:
            for part in _parts(content):
                self._add_part(part)
        refusal = delta.get("refusal")
        if refusal:
            self._refused = True
            self._show([TextDelta(refusal)])
        for call in delta.get("tool_calls") or ():
            self._add_call(call)

    def _add_part(self, part: Json) -> None:
        if part.get("type") != "thinking":
            self._show(self._splitter.feed(part.get("text", "")))
            return
        # This is Mistral's form. Its further fields, such as a signature, go back with the thinking.
        further = {key: value for key, value in part.items() if value and key != "thinking"}
        self._kept.setdefault("thinking_part", {}).update(further)
        thought = "".join(inner.get("text", "") for inner in _parts(part.get("thinking") or []))
        if thought:
            self._show([ThinkingDelta(thought)])

    def _show(self, events: list[TextDelta | ThinkingDelta]) -> None:
        for event in events:
            if isinstance(event, ThinkingDelta):
                self._thinking_pieces.append(event.text)
                self._emit(event)
                continue
            self._text_pieces.append(event.text)
            if not self._request.tools:
                self._emit(event)
                continue
            shown = self._call_buffer.feed(event.text)
            if shown:
                self._emit(TextDelta(shown))

    def _extract_text_calls(self, *, cut_off: bool) -> None:
        """Turn the calls that end the text into native ones, and show the rest of what was held back."""
        text = "".join(self._text_pieces)
        shown = len(text) - sum(map(len, self._call_buffer.held))
        if self._request.tools and not self._calls:
            names = {tool.name for tool in self._request.tools}
            if names.intersection(EDIT_TOOLS.values()):
                names.update(EDIT_TOOLS.values())
            text, calls = split_calls(text, names, cut_off=cut_off)
            self._calls = [_Call("", call.name, [call.arguments]) for call in calls]
            self._text_pieces = [text] if text else []
        if text[shown:]:
            self._emit(TextDelta(text[shown:]))

    def _add_detail(self, detail: Json) -> None:
        last = self._details[-1][-1] if self._details else {}
        same = all(last.get(key) == detail.get(key) for key in ("type", "index"))
        if last and same and not last.get("signature") and "data" not in detail:
            self._details[-1].append(detail)
        else:
            self._details.append([detail])

    def _add_call(self, delta: Json) -> None:
        function = delta.get("function") or {}
        call_id = str(delta.get("id") or "")
        name = function.get("name") or ""
        piece = function.get("arguments") or ""
        if not isinstance(piece, str):
            piece = json.dumps(piece)
        call = self._by_index.get(delta.get("index"))
        if call is None and self._calls and not (name or call_id):
            call = self._calls[-1]
        if call is None or _starts_another(call, call_id, name, piece):
            call = _Call(call_id, name or (call.name if call else ""))
            self._calls.append(call)
            self._emit(CallStreaming(call.name, 0))
        self._by_index[delta.get("index")] = call
        call.id = call.id or call_id
        call.name = call.name or name
        call.extra = delta.get("extra_content") or call.extra
        if piece:
            call.pieces.append(piece)
            call.size += len(piece)
            if call.size % PROGRESS_EVERY < len(piece):
                self._emit(CallStreaming(call.name, call.size))

    def _finished_calls(self, *, cut_off: bool) -> list[ToolCall]:
        history = (block for message in self._request.messages for block in message.blocks)
        taken = {"", *(block.id for block in history if isinstance(block, ToolCall))}
        calls = []
        for call in self._calls:
            call_id = call.id if call.id not in taken else secrets.token_hex(5)[:9]  # Mistral's length
            taken.add(call_id)
            if call.extra:
                self._kept.setdefault("extra_content", {})[call_id] = call.extra
            arguments = "".join(call.pieces)
            calls.append(streamed_call(call_id, call.name or "unnamed", arguments, cut_off=cut_off))
        return calls

    def _tokens(self) -> Usage:
        usage = self._usage
        details = usage.get("prompt_tokens_details") or {}
        read = details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or 0
        written = details.get("cache_write_tokens") or 0
        fresh = max((usage.get("prompt_tokens") or 0) - read - written, 0)
        output = usage.get("completion_tokens") or 0
        if usage.get("prompt_tokens") and usage.get("total_tokens"):
            # Gemini counts thinking only in the total, and bills it as output.
            output = max(output, usage["total_tokens"] - usage["prompt_tokens"])
        return Usage(fresh, output, read, written)


def _parts(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _starts_another(call: _Call, call_id: str, name: str, piece: str) -> bool:
    """Tell whether a delta begins a new call. Some services give every call the same index, or none."""
    has_other_id = call_id and call.id and call_id != call.id
    if name and call.name and (name != call.name or has_other_id):
        return True
    return piece.startswith("{") and call.is_whole()


def _joined(pieces: list[Json]) -> Json:
    whole = dict(pieces[0])
    for piece in pieces:
        whole.update({key: value for key, value in piece.items() if value})
    for key in _GROWING:
        if key in whole:
            whole[key] = "".join(piece.get(key) or "" for piece in pieces)
    return whole
