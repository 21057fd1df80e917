"""The MCP servers that one client or one turn works with."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tenon.core.errors import TenonError, UsageError
from tenon.mcp import config
from tenon.mcp.catalogue import describe
from tenon.mcp.pool import McpServerPool
from tenon.mcp.prompts import command_for, parse_arguments, usage
from tenon.mcp.server import McpServer, State
from tenon.mcp.server_types import McpResult, ServerFeatures
from tenon.text.display import one_line

_LONGEST_DELAY = 5  # seconds

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ServerStatus:
    name: str
    state: State
    tools: tuple[str, ...]
    error: str  # the last one, even if the server has recovered
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class PromptInfo:
    command: str  # such as "/server:prompt"
    description: str


class McpHub:
    def __init__(self, root: Path, pool: McpServerPool | None = None) -> None:
        """Without a `pool`, the hub shares its servers with nobody, and the caller must `close` it."""
        self.file_warnings: list[str] = []  # about whole files, as of the last `prepare`
        self._root = root
        self._pool = pool or McpServerPool()
        self._servers: dict[str, McpServer] = {}
        self._described: tuple[tuple[int, dict[str, ServerFeatures | None]], str] | None = None

    async def prepare(
        self, folders: Sequence[Path], given: Mapping[str, config.ServerConfig] | None = None
    ) -> list[str]:
        """Bring the servers in line with the files, and return warnings for the user.

        `given` holds a front end's servers. The user's own go first.
        """
        try:
            configs, self.file_warnings = await asyncio.to_thread(config.load, self._root)
        except Exception as error:
            logger.exception("Reading the MCP files failed")
            return [f"Cannot read the MCP files ({error!r}). tenon.log has the details."]
        entries = {**(given or {}), **configs}
        roots = tuple(folders) or (self._root,)
        self._use({name: self._pool.server_for(entry, roots) for name, entry in entries.items()})
        # A chat starts its servers early, and its first turn waits for what is left of their time.
        for server in list(self._servers.values()):
            await self.settle(server.created + _LONGEST_DELAY - time.monotonic(), [server])
        warnings = list(self.file_warnings)
        for server in self._servers.values():
            warnings += [f"{server.label}: {warning}" for warning in server.warnings]
            if server.error and (server.state == "failed" or server.features is None):
                warnings.append(f"{server.label}: {server.error}")
            elif server.state == "starting" and server.features is None:
                warnings.append(f"{server.label} has not answered yet. Its tools will join when it does.")
        return warnings

    async def settle(self, seconds: float, servers: Sequence[McpServer] | None = None) -> None:
        """Wait until these servers, or all, are ready or have failed."""
        if servers is None:
            servers = list(self._servers.values())
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                for server in servers:
                    if server.state == "starting":
                        await server.settled.wait()

    def server(self, name: str) -> McpServer:
        if name in self._servers:
            return self._servers[name]
        usable = ", ".join(known for known, server in self._servers.items() if server.config.address)
        raise TenonError(f"There is no MCP server `{one_line(name)}`. The servers are: {usable or 'none'}.")

    def catalogue(self, budget: int) -> str:
        features = {name: server.features for name, server in self._servers.items() if server.config.address}
        if self._described is None or self._described[0] != (budget, features):
            self._described = (budget, features), describe(features, budget)
        return self._described[1]

    def status(self) -> list[ServerStatus]:
        return [
            ServerStatus(
                name,
                server.state,
                tuple((server.features or ServerFeatures()).tools),
                server.error,
                server.warnings,
            )
            for name, server in self._servers.items()
        ]

    def prompts(self) -> list[PromptInfo]:
        prompts = []
        for name, server in self._servers.items():
            features = server.features or ServerFeatures()
            for title, prompt in features.prompts.items():
                description = one_line(prompt.description)
                if prompt.arguments:
                    description += f" ({usage(prompt)})"
                prompts.append(PromptInfo(command_for(name, title), description))
        return prompts

    async def expand_prompt(self, message: str) -> McpResult | None:
        words = message.split(maxsplit=1)
        command = words[0] if words else ""
        rest = words[1] if len(words) > 1 else ""
        for name, server in list(self._servers.items()):
            if command.startswith(command_for(name, "")):
                features = server.features or await server.connected()
                titles = {command_for(name, title): title for title in features.prompts}
                if command not in titles:
                    known = ", ".join(titles) or "none"
                    raise UsageError(f"There is no prompt {one_line(command)}. That server has: {known}.")
                arguments = parse_arguments(command, features.prompts[titles[command]], rest)
                return await server.get_prompt(titles[command], arguments)
        return None

    def take_servers_of(self, other: "McpHub") -> None:
        self.file_warnings = other.file_warnings
        self._use(other._servers)

    def release(self) -> None:
        """Let go of the servers. Those that nobody else needs end."""
        self._use({})

    async def close(self) -> None:
        """End all the servers of the pool."""
        self.release()
        await self._pool.close()

    def _use(self, servers: dict[str, McpServer]) -> None:
        self._servers = servers
        self._pool.hold(self, servers.values())
