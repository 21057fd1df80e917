"""Asks a server for its tools, resources and prompts, page by page."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import mcp.types as types
from mcp.client import Client
from mcp.shared.exceptions import MCPError
from pydantic import ValidationError

from tenon.mcp.response_repair import SENT_ENTRIES
from tenon.mcp.server_types import McpPrompt, McpTool, ServerFeatures

_Fetch = Callable[..., Awaitable[Any]]

_MOST_PAGES = 1000
_EXTRAS_LIMIT = 3  # seconds


async def list_features(client: Client) -> ServerFeatures:
    capabilities = client.server_capabilities
    warnings: list[str] = []
    tools = await _all_pages(client.list_tools, "tools", warnings) if capabilities.tools else []
    resources, templates, prompts = await asyncio.gather(
        _optional_list(capabilities.resources, client.list_resources, "resources", warnings),
        _optional_list(
            capabilities.resources, client.list_resource_templates, "resource_templates", warnings
        ),
        _optional_list(capabilities.prompts, client.list_prompts, "prompts", warnings),
    )
    descriptions = {template.uri_template: template.description or template.name for template in templates}
    descriptions |= {str(resource.uri): resource.description or resource.name for resource in resources}
    return ServerFeatures(
        client.instructions or "",
        {tool.name: _to_tool(tool) for tool in tools},
        descriptions,
        {prompt.name: _to_prompt(prompt) for prompt in prompts},
        tuple(sorted(warnings)),
    )


def _to_tool(tool: types.Tool) -> McpTool:
    runs_as_task = tool.execution is not None and tool.execution.task_support == "required"
    return McpTool(tool.description or "", tool.input_schema, runs_as_task)


def _to_prompt(prompt: types.Prompt) -> McpPrompt:
    arguments = {argument.name: bool(argument.required) for argument in prompt.arguments or ()}
    return McpPrompt(prompt.description or "", arguments)


async def _optional_list(announced: object, fetch: _Fetch, key: str, warnings: list[str]) -> list[Any]:
    """Return a list's entries, or none if that fails. Many servers announce a list that they do not serve."""
    if not announced:
        return []
    try:
        return await asyncio.wait_for(_all_pages(fetch, key, warnings), _EXTRAS_LIMIT)
    except (MCPError, ValidationError, TimeoutError):
        return []


async def _all_pages(fetch: _Fetch, key: str, warnings: list[str]) -> list[Any]:
    """Return the usable entries of every page, and add a warning if others were left out."""
    items: list[Any] = []
    sent = 0
    cursors: list[str | None] = [None]
    while True:
        page = await fetch(cursor=cursors[-1])
        items += getattr(page, key)
        sent += page.meta[SENT_ENTRIES]
        if not page.next_cursor or page.next_cursor in cursors or len(cursors) >= _MOST_PAGES:
            break
        cursors.append(page.next_cursor)
    if sent > len(items):
        kind = key.replace("_", " ")
        warnings.append(f"Left out {sent - len(items)} of its {sent} {kind} as malformed. Tell its maker.")
    return items
