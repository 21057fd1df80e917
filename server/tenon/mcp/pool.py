"""The MCP servers that run for one project. Each ends when its last holder lets go of it."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from tenon.core.client_environment import Fingerprint, environ, fingerprint
from tenon.mcp.config import ServerConfig, TransportConfig, inherited_variables
from tenon.mcp.server import McpServer

# An HTTP client reads these, and the variables that end in `_proxy`.
_CONNECTION_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "NETRC")


@dataclass(frozen=True)
class _Identity:
    """All that a running server depends on. Two clients share a server if this is the same for both."""

    name: str
    address: TransportConfig
    folders: tuple[Path, ...]
    variables: Fingerprint


class McpServerPool:
    def __init__(self) -> None:
        self._identities: dict[McpServer, _Identity] = {}
        self._held: dict[object, Collection[McpServer]] = {}  # by holder
        self._closing: set[asyncio.Task[None]] = set()

    def server_for(self, wanted: ServerConfig, folders: tuple[Path, ...]) -> McpServer:
        """Return the current client's server for this entry. The caller must `hold` it."""
        if wanted.address is None:
            return McpServer(wanted, folders)
        identity = _Identity(wanted.name, wanted.address, folders, _variables_that_reach(wanted.address))
        for server, known in self._identities.items():
            if known == identity:
                server.config = wanted
                if server.state == "failed" and server.features is None:
                    server.start()  # The user may have installed it or signed in since.
                return server
        server = McpServer(wanted, folders)
        self._identities[server] = identity
        server.start()
        return server

    def hold(self, holder: object, servers: Collection[McpServer]) -> None:
        """Keep these servers for the holder, in place of those that it held before."""
        self._held.pop(holder, None)
        if servers:
            self._held[holder] = servers
        needed = {server for held in self._held.values() for server in held}
        for server in self._identities.keys() - needed:
            del self._identities[server]
            closing = asyncio.create_task(server.close())
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)

    async def close(self) -> None:
        for holder in list(self._held):
            self.hold(holder, ())
        await asyncio.gather(*self._closing)


def _variables_that_reach(address: TransportConfig) -> Fingerprint:
    variables = inherited_variables(address) if address.command or address.headers_helper else {}
    if address.url:
        for name, value in environ().items():
            if name in _CONNECTION_VARIABLES or name.lower().endswith("_proxy"):
                variables[name] = value
    return fingerprint(variables)
