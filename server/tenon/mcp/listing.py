"""Asks a server for its tools, resources and prompts, page by page."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from mcp.client import Client
from mcp.shared.exceptions import MCPError
from pydantic import ValidationError

from tenon.mcp.offer import Offer, OfferedPrompt, OfferedTool

_MOST_PAGES = 1000
_EXTRAS_LIMIT = 3  # seconds


async def list_offer(client: Client) -> Offer:
    has = client.server_capabilities
    tools = await _all(client.list_tools, "tools") if has.tools else []
    resources, templates, prompts = await asyncio.gather(
        _extras(has.resources, client.list_resources, "resources"),
        _extras(has.resources, client.list_resource_templates, "resource_templates"),
        _extras(has.prompts, client.list_prompts, "prompts"),
    )
    return Offer(
        client.instructions or "",
        {tool.name: OfferedTool(tool.description or "", tool.input_schema) for tool in tools},
        {one.uri_template: one.description or one.name for one in templates}
        | {str(one.uri): one.description or one.name for one in resources},
        {
            one.name: OfferedPrompt(
                one.description or "", {arg.name: bool(arg.required) for arg in one.arguments or ()}
            )
            for one in prompts
        },
    )


async def _extras(announced: object, fetch: Callable[..., Awaitable[Any]], key: str) -> list[Any]:
    """Many servers announce a list that they do not serve. Their tools still work."""
    try:
        return await asyncio.wait_for(_all(fetch, key), _EXTRAS_LIMIT) if announced else []
    except (MCPError, ValidationError, TimeoutError):
        return []


async def _all(fetch: Callable[..., Awaitable[Any]], key: str) -> list[Any]:
    items: list[Any] = []
    cursors: list[str | None] = [None]
    while True:
        page = await fetch(cursor=cursors[-1])
        items += getattr(page, key)
        if not page.next_cursor or page.next_cursor in cursors or len(cursors) >= _MOST_PAGES:
            return items
        cursors.append(page.next_cursor)
