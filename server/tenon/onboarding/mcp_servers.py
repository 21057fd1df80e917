"""Tries a folder's MCP servers outside any task, and signs in to one."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from tenon.core.errors import UsageError
from tenon.mcp.config import ServerConfig, load
from tenon.mcp.hub import McpHub
from tenon.mcp.server import McpServer
from tenon.mcp.status_report import overview
from tenon.text.display import count, one_line

_EXTRA_WAIT = 10  # seconds, after the wait that a task would have


@dataclass(frozen=True)
class McpReport:
    text: str
    warnings: tuple[str, ...]  # about whole files
    ok: bool


async def try_servers(root: Path) -> McpReport:
    hub = McpHub(root)
    try:
        await hub.prepare([root])
        await hub.settle(_EXTRA_WAIT)
        warnings = tuple(hub.file_warnings)
        any_down = any(server.state in ("failed", "starting") for server in hub.status())
        return McpReport(overview(hub), warnings, ok=not (warnings or any_down))
    finally:
        await hub.close()


async def sign_in(
    root: Path,
    name: str,
    ask_secret: Callable[[str], Awaitable[str]],
    open_url: Callable[[str], Awaitable[None]],
) -> str:
    """Connect to a server, and return a sentence on what it offers.

    `ask_secret` gets the description of a value that the server needs. An empty answer keeps the last value.
    """
    config = _find_config(root, name)
    if config and config.inputs:
        for variable in config.inputs:
            value = await ask_secret(one_line(variable.description))
            if value:
                variable.store(value)
        config = _find_config(root, name)
    if config is None or (config.address and not (config.address.url or config.inputs)):
        raise UsageError(f"There is no MCP server `{one_line(name)}` with a `url`. `tenon mcp` lists them.")
    server = McpServer(config, [root], open_url)
    try:
        features = await server.connected(patient=True)
        return f"Connected to {one_line(name)}, which has {count(len(features.tools), 'tool')}."
    finally:
        await server.close()


def _find_config(root: Path, name: str) -> ServerConfig | None:
    configs, _ = load(root)
    return configs.get(name)
