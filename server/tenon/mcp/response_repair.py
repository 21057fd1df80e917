"""Repairs a server's lists, since the library refuses a whole answer for one malformed entry."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

import mcp.types as types
from pydantic import TypeAdapter, ValidationError

from tenon.text.display import shorten

SENT_ENTRIES = "tenon/sentEntries"  # in a page's `_meta`: how many entries it had before the repair

Entry = dict[str, Any]

_CONTENT_BLOCK: TypeAdapter[types.ContentBlock] = TypeAdapter(types.ContentBlock)
_LONGEST_ODD_BLOCK = 2000  # characters; it may hold binary data


async def repair_answer(request: Any, send: Callable[[Any], Awaitable[Entry]]) -> Entry:
    """Repair an answer. This is client middleware, so it runs before the library validates the answer."""
    answer = await send(request)
    if request.method in _LISTS:
        return _page(answer, *_LISTS[request.method])
    if request.method in ("tools/call", "tasks/result") and answer.get("resultType") != "input_required":
        return answer | {"content": [_block(block) for block in _as_list(answer.get("content"))]}
    return answer


def _page(answer: Entry, key: str, identifier: str, rebuild: Callable[[Entry], Entry]) -> Entry:
    """Rebuild each entry from the fields that Tenon uses. One that nothing identifies is left out."""
    sent = _as_list(answer.get(key))
    usable = [rebuild(entry) for entry in sent if _has_text(entry, identifier)]
    return answer | {key: usable, "_meta": {SENT_ENTRIES: len(sent)}}


def _tool(entry: Entry) -> Entry:
    tool = _texts(entry, "name", "description") | {"inputSchema": _schema(entry.get("inputSchema"))}
    execution = entry.get("execution")
    if isinstance(execution, dict) and execution.get("taskSupport") == "required":
        tool["execution"] = {"taskSupport": "required"}
    return tool


def _schema(written: object) -> Entry:
    """Make this the schema of an object, as arguments always are. What is dropped, the server checks."""
    schema = dict(written) if isinstance(written, dict) else {}
    schema["type"] = "object"
    if not _has_text(schema, "$schema"):
        schema.pop("$schema", None)
    properties = schema.pop("properties", None)
    if isinstance(properties, dict):
        schema["properties"] = {
            name: rule if isinstance(rule, dict | bool) else {} for name, rule in properties.items()
        }
    required = schema.pop("required", None)
    if isinstance(required, list):
        schema["required"] = [name for name in required if isinstance(name, str)]
    return schema


def _resource(entry: Entry) -> Entry:
    return {"name": ""} | _texts(entry, "uri", "uriTemplate", "name", "description")


def _prompt(entry: Entry) -> Entry:
    arguments = [
        {"name": argument["name"], "required": argument.get("required") is True}
        for argument in _as_list(entry.get("arguments"))
        if _has_text(argument, "name")
    ]
    return _texts(entry, "name", "description") | {"arguments": arguments}


def _block(block: object) -> object:
    """Return a valid content block. The tool has already run, so an unknown one reaches the model as text."""
    if isinstance(block, str):
        return {"type": "text", "text": block}
    if _has_text(block, "type"):
        try:
            _CONTENT_BLOCK.validate_python(block, strict=True, by_name=False)
        except ValidationError:
            pass
        else:
            return block
    return {"type": "text", "text": shorten(json.dumps(block, ensure_ascii=False), _LONGEST_ODD_BLOCK)}


def _as_list(value: object) -> list[Any]:
    if isinstance(value, list):
        return value
    return [value] if value else []


def _has_text(entry: object, key: str) -> bool:
    return isinstance(entry, dict) and isinstance(entry.get(key), str) and bool(entry[key])


def _texts(entry: Entry, *keys: str) -> Entry:
    return {key: entry[key] for key in keys if _has_text(entry, key)}


# For each method: the key of its list, the field that identifies an entry, and how to rebuild an entry.
_LISTS: dict[str, tuple[str, str, Callable[[Entry], Entry]]] = {
    "tools/list": ("tools", "name", _tool),
    "resources/list": ("resources", "uri", _resource),
    "resources/templates/list": ("resourceTemplates", "uriTemplate", _resource),
    "prompts/list": ("prompts", "name", _prompt),
}
