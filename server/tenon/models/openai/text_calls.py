"""Tool calls that a service leaves at the end of the text, in `<tool_call>` tags. No I/O.

llama-server does this when it cannot tell a model's format for calls from its chat template.
"""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass

_OPEN = "<tool_call>"
_CLOSE = "</tool_call>"
_START = re.compile(f"^{_OPEN}", re.MULTILINE)
_NAME = re.compile(r'\s*\{\s*"name"\s*:\s*"([^"]+)"')
_FENCE = re.compile(r"^[ \t>*+\-\d.]*(`{3,}+|~{3,}+)([^`\n]*)$", re.MULTILINE)


@dataclass(frozen=True)
class TextCall:
    name: str
    arguments: str  # JSON, which is invalid if the model wrote the call badly or was cut off


class TextCallBuffer:
    """Holds streamed text back from the first line that may begin a call, until the reply has ended."""

    def __init__(self) -> None:
        self.held: list[str] = []
        self._has_seen_tag = False
        self._is_at_line_start = True

    def feed(self, piece: str) -> str:
        """Return the text that is safe to show now."""
        if self._has_seen_tag:
            self.held.append(piece)
            return ""
        text = "".join(self.held) + piece
        first = 0 if self._is_at_line_start else 1
        last_line = text.rfind("\n") + 1
        tag = _START.search(text, first)
        if tag:
            self._has_seen_tag = True
            end = tag.start()
        elif last_line >= first and _OPEN.startswith(text[last_line:]):
            end = last_line
        else:
            end = len(text)
        shown = text[:end]
        self.held = [text[end:]]
        if shown:
            self._is_at_line_start = shown.endswith("\n")
        return shown


def split_calls(text: str, tools: Collection[str], *, cut_off: bool) -> tuple[str, list[TextCall]]:
    """Return a reply's prose, and the calls of declared tools that end it. A quoted call is prose."""
    calls: list[TextCall] = []
    end = len(text)
    for tag in reversed(list(_START.finditer(text))):
        call = _read_call(text[tag.end() : end].strip(), cut_off=cut_off and not calls)
        if call is None or call.name not in tools:
            break
        calls.append(call)
        end = tag.start()
    if _ends_inside_fence(text[:end]):
        return text, []
    return text[:end], calls[::-1]


def write_call(name: str, arguments: object) -> str:
    """Return a call as the model would have written it."""
    return f"{_OPEN}\n{json.dumps({'name': name, 'arguments': arguments}, ensure_ascii=False)}\n{_CLOSE}"


def _read_call(text: str, *, cut_off: bool) -> TextCall | None:
    is_closed = text.endswith(_CLOSE)
    is_unfinished = cut_off and _CLOSE not in text
    if not (is_closed or is_unfinished):
        return None
    body = text.removesuffix(_CLOSE)
    try:
        parsed = json.loads(body, strict=False)
    except (ValueError, RecursionError):
        # The model is told what was wrong with the call, as it is for a native one.
        name = _NAME.match(body)
        return TextCall(name[1], body) if name else None
    if not (isinstance(parsed, dict) and isinstance(parsed.get("name"), str)):
        return None
    return TextCall(parsed["name"], json.dumps(parsed.get("arguments", {})))


def _ends_inside_fence(text: str) -> bool:
    opening = ""
    for marks, rest in _FENCE.findall(text):
        if not opening:
            opening = marks
        elif marks.startswith(opening) and not rest.strip():
            opening = ""
    return bool(opening)
