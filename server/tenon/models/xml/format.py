"""The XML tool format, for models without native tool use: how it is taught, and how a reply is read."""

import json
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from tenon.core.events import TextDelta, ThinkingDelta
from tenon.core.messages import ToolSpec
from tenon.models.xml.calls import THINKING, VERBATIM, CallReader, ParsedCall
from tenon.models.xml.tokens import Token, TokenStream, Waiting

__all__ = ["ParsedCall", "XmlParser", "describe_tools", "render_call"]

_HOW_TO_CALL = """\
# Tools

To call a tool, write its name as a tag, with one tag inside for each parameter:

<read_file>
<path>src/app.py</path>
</read_file>

Never put a call in backticks or a code fence. Values are raw text: escape nothing, use no CDATA. \
Write lists and objects as JSON. Several calls in a reply run in order. After your calls, stop and wait \
for the results. A parameter marked ? is optional."""


def describe_tools(tools: Sequence[ToolSpec]) -> str:
    """Return the system prompt's section on tools."""
    return "\n\n".join([_HOW_TO_CALL, *map(_describe_tool, tools)])


def _describe_tool(tool: ToolSpec) -> str:
    lines = [f"## {tool.name}", tool.description.strip()]
    for name, schema in tool.parameters.get("properties", {}).items():
        line = f"- {name}" if name in tool.parameters.get("required", ()) else f"- {name}?"
        kind = schema.get("type", "string")
        if kind != "string":
            type_name = kind if isinstance(kind, str) else " or ".join(kind)
            line += f" ({type_name})"
        description = schema.get("description")
        if description:
            line += f": {description}"
        lines.append(line)
    return "\n".join(lines)


def render_call(name: str, arguments: Mapping[str, Any]) -> str:
    """Return a call as the model would write it."""
    lines = [f"<{name}>"]
    for key, value in arguments.items():
        if value is not None:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            dropped_newline = "\n" if key in VERBATIM else ""
            lines.append(f"<{key}>{dropped_newline}{text}</{key}>")
    return "\n".join([*lines, f"</{name}>"])


class XmlParser:
    """Splits one streamed reply into prose, thinking and calls. `calls` is whole after `finish`."""

    def __init__(self, tools: Sequence[ToolSpec]) -> None:
        self.calls: list[ParsedCall] = []
        self._tokens = TokenStream()
        self._reader = CallReader(self._tokens, tools)
        self._ready: list[tuple[type[TextDelta] | type[ThinkingDelta], str]] = []
        self._never_closed: set[str] = set()
        self._parser = self._reply()

    def feed(self, chunk: str) -> list[TextDelta | ThinkingDelta]:
        """Return the prose and thinking that this chunk makes safe to show."""
        self._tokens.add(chunk)
        return self._advance()

    def finish(self) -> list[TextDelta | ThinkingDelta]:
        """End the reply, and return whatever was held back."""
        self._tokens.add("", last=True)
        return self._advance()

    @property
    def open_call(self) -> tuple[str, int] | None:
        """The name of the tool whose call is being written, and the call's length so far."""
        tag = self._reader.writing
        return None if tag is None else (tag.name, self._tokens.characters - tag.offset)

    def _advance(self) -> list[TextDelta | ThinkingDelta]:
        next(self._parser, None)
        events = []
        for event_type, run in groupby(self._ready, lambda piece: piece[0]):
            events.append(event_type("".join(text for _, text in run)))
        self._ready = []
        return events

    def _reply(self) -> Waiting[None]:
        index = 0
        span = ""  # the backticks that opened inline code; a stray one reaches only to the end of its line
        while (token := (yield from self._tokens.at(index))).kind != "end":
            if not span and token.kind not in ("text", "space", "newline"):
                after = yield from self._block(index, token)
                if after is not None:
                    index = after
                    continue
            if token.kind == "newline" or token.text == span:
                span = ""
            elif token.kind == "ticks" and not span:
                span = token.text
            self._ready.append((TextDelta, token.text))
            index += 1

    def _block(self, index: int, token: Token) -> Waiting[int | None]:
        """Read the fence, thinking or call that starts here, if one does, and give the index after it."""
        if token.kind in ("ticks", "tildes") and (yield from self._opens_fence(index, token)):
            return (yield from self._fence(index, token))
        if token.kind == "close" and token.name in THINKING and token.starts_line:
            return index + 1  # some chat templates write the opening tag themselves
        if token.kind != "open":
            return None
        if token.name in THINKING:
            if (yield from self._opens_thinking(index, token)):
                return (yield from self._thinking(index + 1, token.name))
            return None
        found = yield from self._reader.read(index)
        if found is None:
            return None
        call, end = found
        self.calls.append(call)
        return end

    def _opens_fence(self, index: int, mark: Token) -> Waiting[bool]:
        if len(mark.text) < 3:
            return False
        if mark.kind == "tildes":
            return mark.starts_line
        stop, token = yield from self._tokens.next_of(index + 1, "ticks", "newline")
        language = self._tokens.text(index + 1, stop).rstrip()
        # After other words, as in a list item, only a language name tells a fence from stray backticks.
        return token.ends_line and (mark.starts_line or language.isalnum())

    def _fence(self, index: int, mark: Token) -> Waiting[int]:
        token = mark
        while token.kind != "end":
            self._ready.append((TextDelta, token.text))
            index += 1
            previous = token
            token = yield from self._tokens.at(index)
            if (
                token.text.startswith(mark.text)
                and (token.starts_line or previous.kind == "close")
                and (yield from self._tokens.blank_to_line_end(index + 1))
            ):
                self._ready.append((TextDelta, token.text))
                return index + 1
        return index

    def _opens_thinking(self, index: int, tag: Token) -> Waiting[bool]:
        """Tell whether the tag opens thinking. In mid-line it is a mention, unless it is closed later."""
        if tag.starts_line or (yield from self._tokens.blank_to_line_end(index + 1)):
            return True
        while tag.name not in self._never_closed:
            index, token = yield from self._tokens.next_of(index + 1, "close")
            if token.name == tag.name and not (yield from self._in_backticks(index)):
                return True
            if token.kind == "end":
                self._never_closed.add(tag.name)
        return False

    def _thinking(self, index: int, name: str) -> Waiting[int]:
        while (token := (yield from self._tokens.at(index))).kind != "end":
            if token.text == f"</{name}>" and not (yield from self._in_backticks(index)):
                return index + 1
            if token.kind != "cut":
                self._ready.append((ThinkingDelta, token.text))
            index += 1
        return index

    def _in_backticks(self, index: int) -> Waiting[bool]:
        if not self._tokens.text(index - 1, index).endswith("`"):
            return False
        following = yield from self._tokens.at(index + 1)
        return following.kind == "ticks"
