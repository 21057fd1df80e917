"""The settings that come from the editor."""

import asyncio
import contextlib
from typing import Any

from lsprotocol import types

from tenon.lsp.client import ClientRequestError, LspClient


class EditorConfiguration:
    def __init__(self, client: LspClient, options: Any) -> None:
        self._client = client
        self._initial = _section(options)
        self._latest: dict[str, Any] = {}
        self._fetching: asyncio.Task[None] | None = None

    async def current(self) -> dict[str, Any]:
        if self._fetching and not self._fetching.done():
            await asyncio.wait([self._fetching])
        return self._initial | self._latest

    def changed(self, pushed: Any = None) -> None:
        if isinstance(pushed, dict) and "tenon" in pushed:
            self._latest = _section(pushed)
        if self._client.can("workspace.configuration"):
            self._fetching = self._client.spawn(self._fetch())

    async def _fetch(self) -> None:
        params = types.ConfigurationParams(items=[types.ConfigurationItem(section="tenon")])
        with contextlib.suppress(ClientRequestError):
            answers = await self._client.request(types.WORKSPACE_CONFIGURATION, params, 5)
            if answers and isinstance(answers[0], dict | list):
                self._latest = _section(answers[0])


def _section(value: Any) -> dict[str, Any]:
    """Return the `tenon` table. Editors pass it with or without its name, and Lua an empty one as a list."""
    if isinstance(value, dict) and "tenon" in value:
        value = value["tenon"]
    return value if isinstance(value, dict) else {}
