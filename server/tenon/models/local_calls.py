"""Tool calls for small models: each reply is one JSON object, held to a schema as it is decoded. No I/O.

The conversation goes as plain text, since many small models' templates drop native tools and results.
"""

import json
import re
import secrets
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tenon.core.messages import Block, Image, Message, Text, ToolCall, ToolResult, ToolSpec
from tenon.models.model import Reply, Request
from tenon.models.streamed_call import streamed_call

Json = dict[str, Any]

# Two strings are easier than SEARCH and REPLACE markers inside a JSON string.
_EDIT = ToolSpec(
    "replace_in_file",
    "Replace the lines `old` with the lines `new`.",
    {
        "properties": {name: {"type": "string"} for name in ("path", "old", "new")},
        "required": ["path", "old", "new"],
    },
)
_BLOCK = re.compile(r"<<<<<<< SEARCH\n(.*?)\n=======\n(.*?)\n?>>>>>>> REPLACE", re.DOTALL)
_DETAILS = "<environment_details>"
_NEXT = "If the task is done or you know the answer, call attempt_completion."


def _called(tool: str, **arguments: Any) -> str:
    return json.dumps({"tool": tool, "arguments": arguments}, ensure_ascii=False)


def _result(text: str) -> str:
    return f"Result:\n{text}\n\n{_NEXT}"


# Each path comes from its task, so that the model learns to take them from there.
_EXAMPLES = (
    "<task>\nWho wrote poem.txt?\n</task>",
    _called("read_file", path="poem.txt"),
    _result("1 | Rain\n2 | by Anonymous"),
    _called("attempt_completion", result="It is by Anonymous."),
    "<task>\nIn shop.js, raise the tax to 9.\n</task>",
    _called("read_file", path="shop.js"),
    _result("1 | let fee = 2;\n2 | let tax = 7;"),
    _called("replace_in_file", path="shop.js", old="let tax = 7;", new="let tax = 9;"),
    _result("Edited shop.js."),
    _called("attempt_completion", result="The tax is now 9."),
    "<task>\nCreate day.sh, which prints the weekday, and run it.\n</task>",
    _called("write_to_file", path="day.sh", content="date +%A\n"),
    _result("Created day.sh."),
    _called("execute_command", command="sh day.sh"),
    _result("Monday"),
    _called("attempt_completion", result="I created day.sh. It printed Monday."),
)


def as_plain_text(request: Request) -> tuple[Request, Json]:
    """The request without native tools, and the schema of its reply."""
    tools = _offered(request)
    listing = "\n".join(
        f"- {tool.name}({', '.join(_required(tool))}): {tool.description.partition('. ')[0]}"
        for tool in tools
    )
    system = f"{request.system}\n\nReply with one tool call, as JSON. The tools:\n{listing}"
    examples = [Message("assistant" if n % 2 else "user", (Text(text),)) for n, text in enumerate(_EXAMPLES)]
    messages = [*examples, *map(_plain, request.messages)]
    return replace(request, system=system, messages=messages, tools=()), _schema(tools)


def with_call(reply: Reply) -> Reply:
    """The reply with its JSON as a call."""
    text = "".join(block.text for block in reply.blocks if isinstance(block, Text))
    call = streamed_call(f"call_{secrets.token_hex(6)}", tool_in(text), text, cut_off=reply.stop == "length")
    arguments = call.arguments.get("arguments", {})
    if call.name == _EDIT.name and not call.fault:
        old, new = (arguments[side].removesuffix("\n") for side in ("old", "new"))
        diff = f"<<<<<<< SEARCH\n{old}\n=======\n{new and new + chr(10)}>>>>>>> REPLACE"
        arguments = {"path": arguments["path"], "diff": diff}
    return replace(reply, blocks=(replace(call, name=call.name or "unnamed", arguments=arguments),))


def tool_in(beginning: str) -> str:
    named = re.search(r'"tool"\s*:\s*"(\w+)"', beginning)
    return named[1] if named else ""


def _offered(request: Request) -> list[ToolSpec]:
    texts = (
        block.text for message in request.messages for block in message.blocks if isinstance(block, Text)
    )
    has_servers = any(text.startswith(_DETAILS) and "# MCP Servers" in text for text in texts)
    return [
        _EDIT if tool.name == _EDIT.name else tool
        for tool in request.tools
        if has_servers or "mcp" not in tool.name
    ]


def _required(tool: ToolSpec) -> list[str]:
    return list(tool.parameters.get("required", ()))


def _schema(tools: Sequence[ToolSpec]) -> Json:
    def closed(properties: Json, required: list[str]) -> Json:
        return {
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": False,
        }

    def call(tool: ToolSpec) -> Json:
        properties = {
            name: shape | ({"additionalProperties": True} if shape.get("type") == "object" else {})
            for name, shape in tool.parameters.get("properties", {}).items()
        }
        arguments = closed(properties, _required(tool))
        return closed({"tool": {"const": tool.name}, "arguments": arguments}, ["tool", "arguments"])

    return {"anyOf": [call(tool) for tool in tools]}


def _plain(message: Message) -> Message:
    # A small model answers what it read last, so the details go before the task.
    blocks = sorted(message.blocks, key=lambda b: not (isinstance(b, Text) and b.text.startswith(_DETAILS)))
    return Message(message.role, (Text("\n\n".join(filter(None, map(_text, blocks)))),))


def _text(block: Block) -> str:
    match block:
        case Text():
            return block.text
        case Image():
            return "[An image was left out: this model reads only text.]"
        case ToolResult():
            return f"Error:\n{block.text}" if block.is_error else _result(block.text)
        case ToolCall(name=_EDIT.name) if edit := _BLOCK.fullmatch(str(block.arguments.get("diff"))):
            return _called(block.name, path=block.arguments.get("path"), old=edit[1], new=edit[2])
        case ToolCall():
            return json.dumps({"tool": block.name, "arguments": block.arguments}, ensure_ascii=False)
    return ""
