"""OpenAI's search tool, which runs at the service: its options, and what a response holds of it."""

from collections.abc import Sequence
from typing import Any

from tenon.models.web_search import MOST_SEARCHES, SearchFindings, Source, sources_in

SEARCH_OPTIONS = {
    "tools": [{"type": "web_search"}],
    "max_tool_calls": MOST_SEARCHES,
    "include": ["web_search_call.action.sources"],
}


def findings_in(items: Sequence[dict[str, Any]]) -> SearchFindings:
    texts = []
    cited: list[Source] = []
    found: list[Source] = []
    errors = []
    for item in items:
        match item:
            case {"type": "message", "content": parts}:
                for part in parts:
                    texts.append(part.get("text") or "")
                    cited += sources_in(part.get("annotations") or ())
            case {"type": "web_search_call", "status": "failed" | "incomplete" as status}:
                errors.append(status)
            case {"type": "web_search_call", "action": {"sources": list(sources)}}:
                found += sources_in(sources)
    return SearchFindings("\n\n".join(texts).strip(), tuple(cited), tuple(found), tuple(errors))


def count_searches(items: Sequence[dict[str, Any]]) -> int:
    """Count the searches that are charged. Opening a page, or looking within one, is not."""
    calls = [item for item in items if item["type"] == "web_search_call" and item.get("status") != "failed"]
    return sum((call.get("action") or {}).get("type", "search") == "search" for call in calls)
