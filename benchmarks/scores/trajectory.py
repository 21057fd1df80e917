"""Converts a task's log to ATIF, the format of Harbor's trajectories. It needs neither Harbor nor Tenon."""

import json
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def trajectory_of(log: Path, version: str) -> Json:
    """Return what the model was sent and what it answered, with the trajectories of its subagents."""
    # A last line without its newline is not part of the log.
    records = [json.loads(line) for line in log.read_bytes().split(b"\n")[:-1]]
    agent: Json = {"name": "tenon", "version": version}
    steps: list[Json] = []
    results: dict[str, Json] = {}  # by the call's id
    subagents = []
    totals: Json = {"input": 0, "cached": 0, "output": 0, "cost": None}
    latest_cost = None
    for record in records:
        match record:
            case {"type": "setup"}:
                steps.append({"source": "system", "message": record["system"]})
                if record.get("carried"):
                    steps.append({"source": "user", "message": _text(record["carried"])})
                agent["tool_definitions"] = [_definition(tool) for tool in record["tools"]]
            case {"type": "sent", "answers": call_id} if call_id in results:
                results[call_id]["content"] = _text(record["blocks"])
            case {"type": "sent"}:
                steps.append({"source": "user", "message": _text(record["blocks"])})
            case {"type": "usage"}:
                # A reply's cost is logged just before the reply, as a rise in the task's total.
                cost = record["task"].get("cost", 0.0)
                latest_cost = None if cost is None else cost - (totals["cost"] or 0)
                totals = {"input": 0, "cached": 0, "output": 0, **record["task"], "cost": cost}
                agent["model_name"] = record.get("model")
            case {"type": "received"}:
                step = _agent_step(record, latest_cost)
                latest_cost = None
                steps.append(step)
                for result in step.get("observation", {}).get("results", ()):
                    results[result["source_call_id"]] = result
            case {"type": "tool_started", "subagent": name, "id": call_id} if name and call_id in results:
                subagent_log = log.parent / "subagents" / f"{name}.jsonl"
                subagent = trajectory_of(subagent_log, version) if subagent_log.exists() else None
                if subagent and subagent["steps"]:
                    subagents.append(subagent)
                    results[call_id]["subagent_trajectory_ref"] = [{"trajectory_id": name}]
    return {
        "schema_version": "ATIF-v1.8",
        "session_id": log.stem,
        "trajectory_id": log.stem,
        "agent": agent,
        "steps": [{"step_id": number, **step} for number, step in enumerate(steps, 1)],
        "subagent_trajectories": subagents or None,
        # These also count subagents, summaries and searches.
        "final_metrics": {
            "total_prompt_tokens": totals["input"],
            "total_cached_tokens": totals["cached"],
            "total_completion_tokens": totals["output"],
            "total_cost_usd": totals["cost"],
            "total_steps": len(steps),
        },
    }


def _agent_step(record: Json, cost: float | None) -> Json:
    blocks = record["blocks"]
    usage = record["usage"]
    thinking = [block["text"] for block in blocks if block["type"] == "thinking"]
    step: Json = {
        "source": "agent",
        "message": _text(blocks),
        "reasoning_content": "\n".join(thinking) or None,
        "metrics": {
            "prompt_tokens": sum(usage.get(key, 0) for key in ("input", "cache_read", "cache_write")),
            "cached_tokens": usage.get("cache_read", 0),
            "completion_tokens": usage.get("output", 0),
            "cost_usd": cost,
        },
    }
    calls = [block for block in (*blocks, *record.get("xml_calls", ())) if block["type"] == "call"]
    if calls:
        step["tool_calls"] = [
            {"tool_call_id": call["id"], "function_name": call["name"], "arguments": call["arguments"]}
            for call in calls
        ]
        step["observation"] = {"results": [{"source_call_id": call["id"]} for call in calls]}
    return step


def _text(blocks: list[Json]) -> str:
    parts = []
    for block in blocks:
        if block["type"] in ("text", "result"):
            parts.append(block["text"])
        if block["type"] == "image" or block.get("images"):
            parts.append("[An image is left out.]")
    return "\n".join(parts)


def _definition(tool: Json) -> Json:
    function = {key: tool[key] for key in ("name", "description", "parameters") if key in tool}
    return {"type": "function", "function": function}
