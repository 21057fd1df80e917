"""Anthropic's search tool, which runs at the service: its declaration, and what a reply holds of it."""

from collections.abc import Sequence
from typing import Any

from anthropic.types import WebSearchTool20250305Param

from tenon.models.web_search import MOST_SEARCHES, SearchFindings, Source, sources_in

# Later versions need code execution, and Vertex lacks them.
SEARCH_TOOL: WebSearchTool20250305Param = {
    "type": "web_search_20250305",
    "name": "web_search",
    "max_uses": MOST_SEARCHES,
}


def findings_in(blocks: Sequence[dict[str, Any]]) -> SearchFindings:
    pieces = []
    cited: list[Source] = []
    found: list[Source] = []
    errors = []
    for block in blocks:
        match block:
            case {"type": "text", "text": text}:
                # A sentence is split into blocks wherever a citation begins or ends.
                pieces.append(text)
                cited += sources_in(block.get("citations") or ())
            case {"type": "server_tool_use"}:
                pieces = ["".join(pieces).rstrip(), "\n\n"]
            case {"type": "web_search_tool_result", "content": {"error_code": code}}:
                errors.append(str(code))
            case {"type": "web_search_tool_result", "content": list(results)}:
                found += sources_in(results)
    return SearchFindings("".join(pieces).strip(), tuple(cited), tuple(found), tuple(errors))
