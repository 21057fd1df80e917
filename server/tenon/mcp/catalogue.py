"""Tells the model what the servers offer, in as much detail as the budget allows."""

import json
from collections.abc import Mapping
from typing import Any

from tenon.mcp.server_types import ServerFeatures
from tenon.text.display import one_line, shorten

_MOST_RESOURCES = 20
_BRIEF = "Use use_mcp_tool. A call that does not fit, or has a wrong tool_name, gets the details back."


def describe(servers: Mapping[str, ServerFeatures | None], budget: int) -> str:
    """Describe the servers in at most `budget` characters. None stands for one that is not connected."""
    descriptions = {name: _in_full(name, features) for name, features in servers.items()}
    full = "\n".join(descriptions.values())
    if len(full) <= budget:
        return full
    room = budget - len(_BRIEF) - 1
    parts = {}
    # The smallest go first, so that one large server costs the others no detail.
    sized = sorted(descriptions.items(), key=lambda pair: len(pair[1]))
    for place, (name, text) in enumerate(sized):
        share = room // (len(sized) - place) - 1
        parts[name] = text if len(text) <= share else _names_only(name, servers[name], share)
        room -= len(parts[name]) + 1
    return shorten("\n".join([_BRIEF, *(parts[name] for name in servers)]), max(budget, 1))


def compact(schema: Mapping[str, Any]) -> str:
    kept = {key: value for key, value in schema.items() if key not in ("$schema", "title")}
    return json.dumps(kept, ensure_ascii=False, separators=(",", ":"))


def _in_full(name: str, features: ServerFeatures | None) -> str:
    if features is None:
        return f"## {one_line(name)}\n(not connected)"
    lines = [f"## {one_line(name)}"]
    instructions = _flat(features.instructions, 1000)
    if instructions:
        lines.append(instructions)
    lines += [
        f"- {one_line(tool)}: {_flat(details.description, 1000)} {compact(details.schema)}"
        for tool, details in features.tools.items()
    ]
    resources = list(features.resources.items())
    lines += [
        f"- Resource {one_line(uri)}: {_flat(about, 200)}" for uri, about in resources[:_MOST_RESOURCES]
    ]
    if len(resources) > _MOST_RESOURCES:
        lines.append(f"(and {len(resources) - _MOST_RESOURCES} more resources)")
    return "\n".join(lines)


def _names_only(name: str, features: ServerFeatures | None, room: int) -> str:
    if features is None:
        return _in_full(name, features)
    names = [*map(one_line, features.tools), *(f"resource {one_line(uri)}" for uri in features.resources)]
    heading = f"## {one_line(name)}\n"
    shown: list[str] = []
    room -= len(heading) + len(f"and {len(names)} more")
    for entry in names:
        room -= len(entry) + 2
        if room < 0:
            shown.append(f"and {len(names) - len(shown)} more")
            break
        shown.append(entry)
    return heading + ", ".join(shown)


def _flat(text: str, limit: int) -> str:
    return one_line(" ".join(text.split()), limit)
