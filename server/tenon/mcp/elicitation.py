"""Puts a server's form to the user, one question for each field."""

import json
from collections.abc import Mapping
from typing import Any

from tenon.mcp.schemas import misfits
from tenon.mcp.server_types import Ask
from tenon.text.display import one_line, printable, shorten

_DECLINE = "Decline"
_SKIP = "Skip"


async def confirm(server: str, message: str, ask: Ask) -> bool:
    reply = await ask(_heading(server, message), ("Accept", _DECLINE))
    return reply.strip().lower() == "accept"


async def fill_form(server: str, message: str, schema: Mapping[str, Any], ask: Ask) -> dict[str, Any] | None:
    """Ask for each field, and return the values, or None if the user declines."""
    if not schema.get("properties"):
        return {} if await confirm(server, message, ask) else None
    values = {}
    for name, field in schema["properties"].items():
        choices = _choices(field)
        optional = name not in schema.get("required", ()) or "default" in field
        options = (*choices, _SKIP, _DECLINE) if optional else (*choices, _DECLINE)
        question = f"{_heading(server, message)}\n{_label(name, field)}"
        complaint = ""
        while True:
            reply = await ask(question + complaint, options)
            if optional and reply == _SKIP:
                break
            if reply == _DECLINE and reply not in choices:
                return None
            value = _value(reply, field, choices)
            problems = misfits(value, field)
            if not problems:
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
    label = str(field.get("title") or name)
    details = "; ".join(str(note) for note in notes if note)
    if details:
        label += f" ({details})"
    return one_line(label, 500)


def _choices(field: Mapping[str, Any]) -> dict[str, Any]:
    if field.get("type") == "boolean":
        return {"Yes": True, "No": False}
    field = field.get("items", field)
    values = field.get("enum", ())
    pairs = list(zip(field.get("enumNames", values), values, strict=False))
    for option in field.get("oneOf") or field.get("anyOf") or ():
        if "const" in option:
            pairs.append((option.get("title", option["const"]), option["const"]))
    return {one_line(str(title)): value for title, value in pairs}


def _value(reply: str, field: Mapping[str, Any], choices: Mapping[str, Any]) -> Any:
    def chosen(word: str) -> Any:
        return choices.get(word, choices.get(word.capitalize(), word))

    if field.get("type") == "array":
        words = [reply] if reply in choices else reply.split(",")
        return [chosen(word.strip()) for word in words]
    if field.get("type") in ("integer", "number") and not choices:
        try:
            return json.loads(reply)
        except ValueError:
            return reply
    return chosen(reply)
