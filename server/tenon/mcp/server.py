"""One configured server: starts it, remembers what it offers, and starts it again after a crash."""

import asyncio
import importlib
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from tenon.core.errors import TenonError
from tenon.mcp.config import ServerConfig
from tenon.mcp.server_types import McpResult, RequestCallbacks, ServerFeatures
from tenon.text.display import one_line

if TYPE_CHECKING:
    from tenon.mcp.connection import McpConnection

State = Literal["starting", "ready", "failed", "disabled", "untrusted"]

_CLOSE_LIMIT = 1.5  # seconds

logger = logging.getLogger(__name__)


class McpServer:
    def __init__(
        self,
        config: ServerConfig,
        folders: Sequence[Path],
        open_url: Callable[[str], Awaitable[None]] | None = None,
    ) -> None:
        """Set up a server without starting it. Without `open_url`, one that wants a sign-in fails."""
        self.config = config
        self.folders = tuple(folders)
        self.created = time.monotonic()
        self._listed: ServerFeatures | None = None  # outlasts a crash, since the next use restarts the server
        self.error = config.error
        self.settled = asyncio.Event()  # the newest start has succeeded or failed
        self._open_url = open_url
        self._connection: McpConnection | None = None
        self._runs: set[asyncio.Task[None]] = set()

    @property
    def state(self) -> State:
        if self.config.address is None:
            return "failed" if self.error else "disabled"
        if not self.settled.is_set():
            return "starting"
        return "ready" if self._connection and not self._connection.ended.is_set() else "failed"

    @property
    def features(self) -> ServerFeatures | None:
        """What the server last listed, without the tools that its entry excludes."""
        if self._listed is None:
            return None
        tools = {name: tool for name, tool in self._listed.tools.items() if self.config.allows(name)}
        return replace(self._listed, tools=tools)

    @property
    def warnings(self) -> tuple[str, ...]:
        """What is amiss, although it does not stop the server."""
        return self.config.warnings + (self._listed.warnings if self._listed else ())

    @property
    def label(self) -> str:
        return f"MCP server {one_line(self.config.name)}"

    def start(self) -> None:
        self.settled = asyncio.Event()
        self._connection = None
        run = asyncio.create_task(self._run(self.settled))
        self._runs.add(run)
        run.add_done_callback(self._runs.discard)

    async def connected(self, *, patient: bool = False) -> ServerFeatures:
        """Start the server unless it runs, and return its features."""
        if self.config.address is None:
            raise TenonError(f"{self.label}: {self.error or 'The user has disabled it.'}")
        if self.state == "failed" or not (self._runs or self.settled.is_set()):
            self.start()
        timeout = None if patient else max(self.config.timeout, 10)
        try:
            await asyncio.wait_for(self.settled.wait(), timeout)
        except TimeoutError:
            raise TenonError(f"{self.label} has not answered since it was started.") from None
        if self._connection is None or self.features is None:
            raise TenonError(f"{self.label}: {self.error}")
        return self.features

    async def call_tool(self, name: str, arguments: dict[str, Any], callbacks: RequestCallbacks) -> McpResult:
        features = await self.connected()
        tool = features.tools.get(name)
        as_task = tool is not None and tool.runs_as_task
        return await self._use(
            lambda connection: connection.call_tool(
                name, arguments, callbacks, self.config.timeout, as_task=as_task
            )
        )

    async def read_resource(self, uri: str, callbacks: RequestCallbacks) -> McpResult:
        return await self._use(
            lambda connection: connection.read_resource(uri, callbacks, self.config.timeout)
        )

    async def get_prompt(self, name: str, arguments: dict[str, str]) -> McpResult:
        return await self._use(lambda connection: connection.get_prompt(name, arguments, self.config.timeout))

    async def close(self) -> None:
        for run in self._runs:
            run.cancel()
        if self._runs:
            await asyncio.wait(self._runs, timeout=_CLOSE_LIMIT)

    async def _use(
        self, send: "Callable[[McpConnection], Awaitable[McpResult]]", retry: bool = True
    ) -> McpResult:
        await self.connected()
        from tenon.mcp.connection import SessionExpired

        assert self._connection
        try:
            return await send(self._connection)
        except TenonError as error:
            if retry and isinstance(error, SessionExpired):
                return await self._use(send, retry=False)
            raise TenonError(f"{self.label}: {error}") from None

    async def _run(self, settled: asyncio.Event) -> None:
        def on_features(features: ServerFeatures) -> None:
            if settled is self.settled:
                self._listed = features
                self._connection = connection
                settled.set()

        address = self.config.address
        assert address  # Only a server that has one is started.
        reason = "It was stopped."
        try:
            await asyncio.to_thread(importlib.import_module, "tenon.mcp.connection")  # The SDK loads slowly.
            from tenon.mcp.connection import McpConnection

            connection = McpConnection(self.config.name, address, self.folders, on_features, self._open_url)
            reason = await connection.run()
        except Exception as error:
            logger.exception("%s failed", self.label)
            reason = f"Tenon failed on it ({error!r}). tenon.log has the details."
        finally:
            self.error = reason
            if settled is self.settled:
                self._connection = None
            settled.set()
