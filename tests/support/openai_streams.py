"""A scripted `Reply` as the events of OpenAI's two formats."""

import json
import secrets

from support.replies import Call, Cited, Search, Think

SEALED = "sealed:"  # in front of reasoning that stands for encrypted


class Commentary(str):
    """Text that the Responses format marks as a remark on the way."""


def chat_chunks(request, reply, accent):
    """`accent` names the service whose additions to the format are sent."""
    deltas = [{"role": "assistant"} | ({"reasoning_content": ""} if accent == "deepseek" else {})]
    calls = 0
    for part in reply.parts:
        if isinstance(part, Think) and accent == "mistral":
            thinking = {"type": "thinking", "thinking": [{"type": "text", "text": part.text}]}
            deltas.append({"content": [thinking]})
        elif isinstance(part, Think):
            deltas.append({"reasoning_content" if accent == "deepseek" else "reasoning": part.text})
        elif isinstance(part, Call):
            call = {"index": calls, "id": secrets.token_hex(5)[:9], "type": "function"}
            call["function"] = {"name": part.name, "arguments": _arguments(part)}
            if accent == "gemini" and not calls:
                call["extra_content"] = {"google": {"thought_signature": SEALED}}
            deltas.append({"tool_calls": [call]})
            calls += 1
        else:
            deltas += [{"content": piece} for piece in _pieces(part)]
    finish = {"index": 0, "delta": {}, "finish_reason": reply.stop or ("tool_calls" if calls else "stop")}
    sent = _tokens(request, reply)
    return [
        *({"choices": [{"index": 0, "delta": one}]} for one in deltas),
        {"choices": [finish]},
        {"choices": [], "usage": {"prompt_tokens": sent, "completion_tokens": 20, "total_tokens": sent + 20}},
        "[DONE]",
    ]


def response_events(request, reply):
    events, items = [], []
    for index, part in enumerate(reply.parts):
        item, kind, text, fields = _item(request, part)
        place = {"output_index": index}
        events.append({"type": "response.output_item.added", "item": item, **place})
        for piece in _pieces(text):
            events.append(
                {"type": f"response.{kind}.delta", "item_id": item["id"], "delta": piece, **place, **fields}
            )
        events.append({"type": "response.output_item.done", "item": item, **place})
        items.append(item)
    sent = _tokens(request, reply)
    response = {
        "id": "resp_1",
        "object": "response",
        "created_at": 0.0,
        "model": request.body["model"],
        "output": items,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "incomplete_details": reply.stop and {"reason": reply.stop},
        "usage": {
            "input_tokens": sent,
            "input_tokens_details": {
                "cached_tokens": reply.usage.get("cache_read_input_tokens", 0),
                "cache_write_tokens": 0,
            },
            "output_tokens": 20,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": sent + 20,
        },
    }
    events.append(
        {"type": "response.incomplete" if reply.stop else "response.completed", "response": response}
    )
    return [event | {"sequence_number": number} for number, event in enumerate(events)]


def _item(request, part):
    """The finished item, and the kind, text and further fields of its deltas."""
    name = secrets.token_hex(4)
    if isinstance(part, Think):
        item = {
            "type": "reasoning",
            "id": f"rs_{name}",
            "summary": [{"type": "summary_text", "text": part.text}],
        }
        if "reasoning.encrypted_content" in request.body.get("include", ()):
            item["encrypted_content"] = SEALED + part.text
        return item, "reasoning_summary_text", part.text, {"summary_index": 0}
    custom_tools = [tool["name"] for tool in request.body.get("tools", ()) if tool["type"] == "custom"]
    if isinstance(part, Call) and part.name in custom_tools:
        item = {"type": "custom_tool_call", "id": f"ctc_{name}", "call_id": f"call_{name}", "name": part.name}
        text = part.arguments["input"]
        return item | {"input": text}, "custom_tool_call_input", text, {}
    if isinstance(part, Call):
        item = {"type": "function_call", "id": f"fc_{name}", "call_id": f"call_{name}", "name": part.name}
        return item | {"arguments": _arguments(part)}, "function_call_arguments", _arguments(part), {}
    if isinstance(part, Search):
        assert request.searches, "the request declares no search tool"
        action = {"type": "search", "query": part.query}
        if "web_search_call.action.sources" in request.body.get("include", ()):
            action["sources"] = [{"type": "url", "url": url} for url in part.pages]
        status = "failed" if part.error else "completed"
        return {"type": "web_search_call", "id": f"ws_{name}", "action": action, "status": status}, "", "", {}
    annotations = []
    if isinstance(part, Cited):
        span = {"start_index": 0, "end_index": len(part.text)}
        annotations.append({"type": "url_citation", "url": part.url, "title": part.title, **span})
        part = part.text
    item = {"type": "message", "id": f"msg_{name}", "role": "assistant", "status": "completed"}
    item["content"] = [{"type": "output_text", "text": part, "annotations": annotations}]
    item["phase"] = "commentary" if isinstance(part, Commentary) else "final_answer"
    return item, "output_text", part, {"content_index": 0, "logprobs": []}


def _arguments(call):
    return json.dumps(call.arguments) if call.raw is None else call.raw


def _pieces(text):
    return [text[at : at + 24] for at in range(0, len(text), 24)]


def _tokens(request, reply):
    return reply.usage.get("input_tokens", len(json.dumps(request.body)) // 4)
