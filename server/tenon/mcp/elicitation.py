"""Puts a server's form to the user, one question for each field."""

import json
from collections.abc import Mapping
from typing import Any

from tenon.mcp.schemas import misfits
from tenon.mcp.server_types import Ask
from tenon.text.display import one_line, printable, shorten

_DECLINE, _SKIP = "Decline", "Skip"


async def confirm(server: str, message: str, ask: Ask) -> bool:
    return (await ask(_heading(server, message), ("Accept", _DECLINE))).strip().lower() == "accept"


async def fill_form(server: str, message: str, schema: Mapping[str, Any], ask: Ask) -> dict[str, Any] | None:
    """None if the user declines."""
    if not schema.get("properties"):
        return {} if await confirm(server, message, ask) else None
    values = {}
    for name, field in schema["properties"].items():
        choices = _choices(field)
        optional = name not in schema.get("required", ()) or "default" in field
        options = (*choices, *[_SKIP] * optional, _DECLINE)
        question = f"{_heading(server, message)}\n{_label(name, field)}"
        complaint = ""
        while (reply := await ask(question + complaint, options)) != _SKIP or not optional:
            if reply == _DECLINE and reply not in choices:
                return None
            value = _value(reply, field, choices)
            if not (problems := misfits(value, field)):
                values[name] = value
                break
            complaint = f"\nThat does not fit: {one_line(problems[0])}"
        if name not in values and "default" in field:
            values[name] = field["default"]
    return values


def _heading(server: str, message: str) -> str:
    return f"The MCP server {one_line(server)} asks: {printable(shorten(message, 4000))}"


def _label(name: str, field: Mapping[str, Any]) -> str:
    notes = [field.get("description")]
    if field.get("type") == "array":
        notes.append("several may be given, with commas between")
    if "default" in field:
        notes.append(f"{_SKIP} gives {field['default']}")
    said = "; ".join(map(str, filter(None, notes)))
    return one_line(f"{field.get('title') or name}{f' ({said})' if said else ''}", 500)


def _choices(field: Mapping[str, Any]) -> dict[str, Any]:
    if field.get("type") == "boolean":
        return {"Yes": True, "No": False}
    field = field.get("items", field)
    values = field.get("enum", ())
    titled = [
        (one.get("title", one["const"]), one["const"])
        for one in field.get("oneOf") or field.get("anyOf") or ()
        if "const" in one
    ]
    pairs = [*zip(field.get("enumNames", values), values, strict=False), *titled]
    return {one_line(str(title)): value for title, value in pairs}


def _value(reply: str, field: Mapping[str, Any], choices: Mapping[str, Any]) -> Any:
    def chosen(word: str) -> Any:
        return choices.get(word, choices.get(word.capitalize(), word))

    if field.get("type") == "array":
        return [chosen(word.strip()) for word in ([reply] if reply in choices else reply.split(","))]
    if field.get("type") in ("integer", "number") and not choices:
        try:
            return json.loads(reply)
        except ValueError:
            return reply
    return chosen(reply)
