"""Tells the model what the servers offer, in as much detail as the budget allows."""

import json
from collections.abc import Mapping
from typing import Any

from tenon.mcp.server_types import ServerFeatures
from tenon.text.display import one_line, shorten

_MOST_RESOURCES = 20
_BRIEF = "Use use_mcp_tool. A call that does not fit, or has a wrong tool_name, gets the details back."


def describe(offers: Mapping[str, ServerFeatures | None], budget: int) -> str:
    """None stands for a server that is not connected."""
    full = "\n".join(_in_full(name, offer) for name, offer in offers.items())
    if len(full) <= budget:
        return full
    # Smallest first, so that one large server costs the others no detail.
    room, parts = budget - len(_BRIEF) - 1, {}
    sized = sorted(((name, _in_full(name, one)) for name, one in offers.items()), key=lambda x: len(x[1]))
    for place, (name, text) in enumerate(sized):
        share = room // (len(sized) - place) - 1
        parts[name] = text if len(text) <= share else _names_only(name, offers[name], share)
        room -= len(parts[name]) + 1
    return shorten("\n".join([_BRIEF, *(parts[name] for name in offers)]), max(budget, 1))


def compact(schema: Mapping[str, Any]) -> str:
    kept = {key: value for key, value in schema.items() if key not in ("$schema", "title")}
    return json.dumps(kept, ensure_ascii=False, separators=(",", ":"))


def _in_full(name: str, offer: ServerFeatures | None) -> str:
    if offer is None:
        return f"## {one_line(name)}\n(not connected)"
    lines = [f"## {one_line(name)}", *filter(None, [_flat(offer.instructions, 1000)])]
    lines += [
        f"- {one_line(tool)}: {_flat(details.description, 1000)} {compact(details.schema)}"
        for tool, details in offer.tools.items()
    ]
    resources = list(offer.resources.items())
    lines += [
        f"- Resource {one_line(uri)}: {_flat(about, 200)}" for uri, about in resources[:_MOST_RESOURCES]
    ]
    if len(resources) > _MOST_RESOURCES:
        lines.append(f"(and {len(resources) - _MOST_RESOURCES} more resources)")
    return "\n".join(lines)


def _names_only(name: str, offer: ServerFeatures | None, room: int) -> str:
    if offer is None:
        return _in_full(name, offer)
    names = [*map(one_line, offer.tools), *(f"resource {one_line(uri)}" for uri in offer.resources)]
    heading = f"## {one_line(name)}\n"
    shown: list[str] = []
    room -= len(heading) + len(f"and {len(names)} more")
    for one in names:
        if (room := room - len(one) - 2) < 0:
            shown.append(f"and {len(names) - len(shown)} more")
            break
        shown.append(one)
    return heading + ", ".join(shown)


def _flat(text: str, limit: int) -> str:
    return one_line(" ".join(text.split()), limit)
