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
from tenon.models.model import ModelReply, ModelRequest
from tenon.models.streamed_call import streamed_call
from tenon.text.display import one_line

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
_EXAMPLE_PATCH = "*** Begin Patch\n*** Update File: shop.js\n@@\n-let tax = 7;\n+let tax = 9;\n*** End Patch"
_EXAMPLE_EDITS = {
    _EDIT.name: {"path": "shop.js", "old": "let tax = 7;", "new": "let tax = 9;"},
    "edit_file": {"file_path": "shop.js", "old_string": "let tax = 7;", "new_string": "let tax = 9;"},
    "apply_patch": {"input": _EXAMPLE_PATCH},
}
_BLOCK = re.compile(r"<<<<<<< SEARCH\n(.*?)\n=======\n(.*?)\n?>>>>>>> REPLACE", re.DOTALL)
_DETAILS = "<environment_details>"
_TASK = re.compile(r"<task>\n(.*)\n</task>", re.DOTALL)
_ROOT = re.compile(r"(?<=^# Current Working Directory )\(.*\) (?=Files$)", re.MULTILINE)


def _example(task: str, *steps: tuple[str, Json, str], answer: str) -> list[Message]:
    messages = [Message("user", (Text(f"<task>\n{task}\n</task>"),))]
    for tool, arguments, result in steps:
        messages.append(Message("assistant", (ToolCall("", tool, arguments),)))
        messages.append(Message("user", (ToolResult("", result),)))
    return [*messages, Message("assistant", (ToolCall("", "attempt_completion", {"result": answer}),))]


def _examples(tools: Sequence[ToolSpec]) -> tuple[Message, ...]:
    """Return three small tasks, solved with the edit tool that is offered.

    Each path comes from its task, so that the model learns to take them from there. The last example is
    copied most, so it is the one that changes nothing.
    """
    edit_tool = next((tool.name for tool in tools if tool.name in _EXAMPLE_EDITS), _EDIT.name)
    return (
        *_example(
            "Create day.sh, which prints the weekday, and run it.",
            ("write_to_file", {"path": "day.sh", "content": "date +%A\n"}, "Created day.sh."),
            ("execute_command", {"command": "sh day.sh"}, "Monday"),
            answer="I created day.sh. It printed Monday.",
        ),
        *_example(
            "In shop.js, raise the tax to 9.",
            ("read_file", {"path": "shop.js"}, "1 | let fee = 2;\n2 | let tax = 7;"),
            (edit_tool, _EXAMPLE_EDITS[edit_tool], "Edited shop.js."),
            answer="The tax is now 9.",
        ),
        *_example(
            "Tell me who wrote poem.txt.",
            ("read_file", {"path": "poem.txt"}, "1 | Rain\n2 | by Anonymous"),
            answer="It is by Anonymous.",
        ),
    )


def as_plain_text(request: ModelRequest) -> tuple[ModelRequest, Json]:
    """Return the request without native tools, and the schema of its reply."""
    tools = _offered(request)
    listing = "\n".join(
        f"- {tool.name}({', '.join(_required(tool))}): {tool.description.partition('. ')[0]}"
        for tool in tools
    )
    system = f"{request.system}\n\nReply with one tool call, as JSON. The tools:\n{listing}"
    messages = _plain([*_examples(tools), *request.messages])
    return replace(request, system=system, messages=messages, tools=()), _schema(tools)


def with_call(reply: ModelReply) -> ModelReply:
    """Return the reply with its JSON turned into a tool call."""
    text = "".join(block.text for block in reply.blocks if isinstance(block, Text))
    call = streamed_call(f"call_{secrets.token_hex(6)}", tool_in(text), text, cut_off=reply.stop == "length")
    arguments = call.arguments.get("arguments", {})
    if call.name == _EDIT.name and not call.fault:
        old = arguments["old"].removesuffix("\n")
        new = arguments["new"].removesuffix("\n")
        if new:
            new += "\n"
        diff = f"<<<<<<< SEARCH\n{old}\n=======\n{new}>>>>>>> REPLACE"
        arguments = {"path": arguments["path"], "diff": diff}
    return replace(reply, blocks=(replace(call, name=call.name or "unnamed", arguments=arguments),))


def tool_in(beginning: str) -> str:
    named = re.search(r'"tool"\s*:\s*"(\w+)"', beginning)
    return named[1] if named else ""


def _offered(request: ModelRequest) -> list[ToolSpec]:
    has_servers = any(_lists_mcp_servers(block) for message in request.messages for block in message.blocks)
    tools = [tool for tool in request.tools if has_servers or "mcp" not in tool.name]
    return [_EDIT if tool.name == _EDIT.name else tool for tool in tools]


def _lists_mcp_servers(block: Block) -> bool:
    return isinstance(block, Text) and _is_details(block) and "# MCP Servers" in block.text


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
        properties = {}
        for name, shape in tool.parameters.get("properties", {}).items():
            is_object = shape.get("type") == "object"
            properties[name] = shape | {"additionalProperties": True} if is_object else shape
        arguments = closed(properties, _required(tool))
        return closed({"tool": {"const": tool.name}, "arguments": arguments}, ["tool", "arguments"])

    return {"anyOf": [call(tool) for tool in tools]}


def _plain(messages: Sequence[Message]) -> list[Message]:
    """Turn the messages into text. A small model answers what it read last, so each ends with the task."""
    plain = []
    task = ""
    for message in messages:
        blocks = sorted(message.blocks, key=lambda block: not _is_details(block))
        texts = [text for text in map(_text, blocks) if text]
        matches = [_TASK.fullmatch(block.text) for block in blocks if isinstance(block, Text)]
        tasks = [found[1] for found in matches if found]
        if tasks:
            task = one_line(tasks[-1], 300)
        elif task and blocks and isinstance(blocks[-1], ToolResult):
            texts.append(f"The task was: {task}")
        plain.append(Message(message.role, (Text("\n\n".join(texts)),)))
    return plain


def _is_details(block: Block) -> bool:
    return isinstance(block, Text) and block.text.startswith(_DETAILS)


def _call_as_json(call: ToolCall) -> str:
    """Return an earlier call as the model wrote it, with an edit's diff turned back into two strings."""
    arguments = call.arguments
    if call.name == _EDIT.name:
        edit = _BLOCK.fullmatch(str(arguments.get("diff")))
        if edit:
            arguments = {"path": arguments.get("path"), "old": edit[1], "new": edit[2]}
    return json.dumps({"tool": call.name, "arguments": arguments}, ensure_ascii=False)


def _text(block: Block) -> str:
    match block:
        case Text() if _is_details(block):
            return _ROOT.sub("", block.text)  # or the model spells it out in every path
        case Text():
            return block.text
        case Image():
            return "[An image was left out: this model reads only text.]"
        case ToolResult():
            return f"{'Error' if block.is_error else 'Result'}:\n{block.text}"
        case ToolCall():
            return _call_as_json(block)
    return ""
