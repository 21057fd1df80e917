"""The requests that the real Messages service answers with a 400."""

import hashlib
import json
import re

from support.requests import blocks_of, unmarked


def signature(request, position, thinking):
    """Binds thinking to the system prompt, the tools and the messages before `position`."""
    tools = [unmarked(tool) for tool in request.body.get("tools", ())]
    bound = [request.system, tools, request.messages[:position], thinking]
    return hashlib.sha256(json.dumps(bound, sort_keys=True).encode()).hexdigest()


def objections(request):
    body = request.body
    if not (body.get("model") and body.get("max_tokens") and body.get("messages")):
        yield "model, max_tokens and messages are required"
        return
    for name in {"temperature", "top_p", "top_k"} & body.keys():
        yield f"{name} is not supported"
    if body.get("tool_choice", {}).get("type") in ("any", "tool"):
        yield "tool_choice cannot be forced"
    if body.get("thinking", {}).get("type") == "enabled":
        yield "thinking must be adaptive"
    last = request.messages[-1]
    resumes_search = any(block["type"] == "server_tool_use" for block in last["content"])
    if resumes_search and not request.searches:
        yield "a paused search needs its tool to go on"
    if last["role"] == "assistant" and not resumes_search:
        yield "the conversation must not end with the assistant"
    yield from _tools(body.get("tools", ()))
    yield from _blocks(request)
    yield from _pairs(request.messages)
    yield from _cache_marks(body)


def _tools(tools):
    if len({tool["name"] for tool in tools}) < len(tools):
        yield "tool names must be unique"
    for tool in tools:
        if tool.get("type", "").startswith("web_search_"):
            continue
        schema = tool["input_schema"]
        if not re.fullmatch(r"[a-zA-Z0-9_-]{1,128}", tool["name"]):
            yield f"bad tool name {tool['name']!r}"
        if schema.get("type") != "object" or {"oneOf", "anyOf", "allOf"} & schema.keys():
            yield f"the schema of {tool['name']} must be a plain object"


def _blocks(request):
    ids = set()
    for position, message in enumerate(request.messages):
        if not message["content"]:
            yield f"messages.{position} is empty"
        for one in message["content"]:
            match one["type"]:
                case "text" if not one["text"].strip():
                    yield f"messages.{position} has blank text"
                case "tool_result" if one.get("is_error") and not one.get("content"):
                    yield f"messages.{position} has an empty error result"
                case "thinking" if one["signature"] != signature(request, position, one["thinking"]):
                    yield f"messages.{position}: the thinking, or what came before it, was altered"
                case "redacted_thinking" if one["data"] != signature(request, position, ""):
                    yield f"messages.{position}: the redacted thinking, or what came before it, was altered"
                case "tool_use":
                    if one["id"] in ids or not re.fullmatch(r"[a-zA-Z0-9_-]+", one["id"]):
                        yield f"tool_use id {one['id']!r} is malformed or used twice"
                    if not isinstance(one["input"], dict):
                        yield "tool_use input must be an object"
                    ids.add(one["id"])


def _pairs(messages):
    asked = []
    for position, message in enumerate(messages):
        content = message["content"]
        answered = [one["tool_use_id"] for one in content if one["type"] == "tool_result"]
        if sorted(answered) != sorted(asked):
            yield f"messages.{position} answers {answered}, but the calls were {asked}"
        if any(one["type"] != "tool_result" for one in content[: len(answered)]):
            yield f"messages.{position}: results must come first"
        asked = [one["id"] for one in content if one["type"] == "tool_use"]


def _cache_marks(body):
    content = [one for message in body["messages"] for one in blocks_of(message["content"])]
    everything = [*body.get("tools", ()), *blocks_of(body.get("system", [])), *content]
    marked = [one for one in everything if "cache_control" in one]
    if len(marked) > 4:
        yield "at most 4 blocks may have cache_control"
    if any("thinking" in one.get("type", "") for one in marked):
        yield "thinking cannot have cache_control"
    lifetimes = [one["cache_control"].get("ttl", "5m") for one in marked]
    if lifetimes != sorted(lifetimes):
        yield "a 1h cache mark cannot follow a 5m one"
