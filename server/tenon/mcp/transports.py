"""Opens the streams to a server: a child process, streamable HTTP or SSE."""

import asyncio
import contextlib
import os
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from pathlib import Path
from typing import IO, Any, TextIO, cast

import anyio
import httpx2
from mcp.client.oauth import (
    BrowserAuth,
    Discovery,
    FileOAuthStore,
    OAuthSteps,
    RegisteredClient,
    ServerSettings,
    StepContext,
)
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp.types import JSONRPCNotification

from tenon.config.directories import data_dir, make_private_dir
from tenon.core.cancellation import uninterrupted
from tenon.core.errors import TenonError
from tenon.core.executables import find_executable
from tenon.core.process_groups import ProcessGroups
from tenon.mcp.config import OAuthClientConfig, TransportConfig, inherited_variables
from tenon.mcp.headers_helper import RenewingAuth, run_helper

Streams = tuple[Any, Any]
OpenUrl = Callable[[str], Awaitable[None]]

# The library does not say which process it has started, so a shell does. The shell then waits for a line,
# or a server could outlive a Tenon that is killed before it has told its watchdog.
_WRITE_PID = 'echo $$ >"$1"; shift; read -r _ && exec "$@"'
# The shell swallows this message, which is the only kind of line that the library can send.
_GO_AHEAD = SessionMessage(JSONRPCNotification(jsonrpc="2.0", method="start"))
_GRACE = 0.3  # seconds for a server to end by itself once its input closes
_LARGEST_EVENT = 64 * 1024 * 1024  # bytes; the library's limit is less than a screenshot


@contextlib.asynccontextmanager
async def open_streams(
    address: TransportConfig,
    project: Path,
    transport: str,
    errors: IO[bytes],
    open_url: OpenUrl,
    on_end: Callable[[], object],
) -> AsyncIterator[Streams]:
    """Open the streams, and call `on_end` when the server hangs up.

    The library tells that only to a waiting request.
    """
    if transport == "stdio":
        opened = _child(address, project, errors)
    else:
        opened = _remote(address, project, transport, open_url)
    async with opened as (incoming, outgoing):
        relay, relayed = anyio.create_memory_object_stream[Any]()

        async def forward() -> None:
            with relay, contextlib.suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                async for message in incoming:
                    await relay.send(message)
            on_end()

        forwarding = asyncio.create_task(forward())
        try:
            yield relayed, outgoing
        finally:
            forwarding.cancel()


def _environment(address: TransportConfig, project: Path) -> dict[str, str]:
    """Return the variables of a server's program or of its `headersHelper`."""
    return inherited_variables(address) | {"CLAUDE_PROJECT_DIR": str(project)} | dict(address.env)


@contextlib.asynccontextmanager
async def _child(address: TransportConfig, project: Path, errors: IO[bytes]) -> AsyncIterator[Streams]:
    env = _environment(address, project)
    program, *args = address.command
    if not address.cwd.is_dir():
        raise TenonError(f"Its folder {address.cwd} does not exist. Fix `cwd`.")
    executable = address.cwd / program if os.path.dirname(program) else program
    found = find_executable(str(executable), env.get("PATH"))
    if not found:
        raise TenonError(
            f"Cannot find the program `{program}`. Install it, or give its full path in `command` "
            "and its arguments in `args`."
        )
    command = [str(found), *args]
    groups = ProcessGroups()
    leaving = asyncio.Event()
    ending = asyncio.create_task(_end_after(leaving, groups))
    try:
        with tempfile.NamedTemporaryFile() as pid_file:
            # On Windows the library puts the server in a job that ends with Tenon.
            if sys.platform != "win32":
                command = ["/bin/sh", "-c", _WRITE_PID, "tenon-mcp", pid_file.name, *command]
            parameters = StdioServerParameters(command=command[0], args=command[1:], env=env, cwd=address.cwd)
            async with stdio_client(parameters, errlog=cast(TextIO, errors)) as streams:
                if sys.platform != "win32":
                    while not (group := pid_file.read()):  # The connection has a time limit.
                        await asyncio.sleep(0.002)
                    groups.add(int(group))
                    _, outgoing = streams
                    await outgoing.send(_GO_AHEAD)
                pid_file.close()
                try:
                    yield streams
                finally:
                    leaving.set()
    finally:
        ending.cancel()
        await uninterrupted(groups.close())


async def _end_after(leaving: asyncio.Event, groups: ProcessGroups) -> None:
    """End a server that stays after its input has closed. The library would wait much longer for it."""
    await leaving.wait()
    await asyncio.sleep(_GRACE)
    await groups.close()


@contextlib.asynccontextmanager
async def _remote(
    address: TransportConfig, project: Path, transport: str, open_url: OpenUrl
) -> AsyncIterator[Streams]:
    def helper_headers() -> Awaitable[dict[str, str]]:
        return run_helper(address.headers_helper, address.cwd, _environment(address, project))

    printed = await helper_headers() if address.headers_helper else {}
    headers = {name.lower(): value for name, value in [*address.headers.items(), *printed.items()]}
    auth: httpx2.Auth | None = None
    if "authorization" not in headers:
        store = FileOAuthStore(make_private_dir(data_dir() / "mcp"), encryption_key=None)
        given = _registered_client_options(address.url, address.client) if address.client else {}
        auth = BrowserAuth("Tenon", store=store, open_url=open_url, **given)
    elif address.headers_helper:
        auth = RenewingAuth(helper_headers)
    if transport == "sse":
        async with sse_client(
            address.url, headers, 30, 24 * 3600, auth=auth, max_sse_event_size=_LARGEST_EVENT
        ) as streams:
            yield streams
        return
    # Each request has a limit of its own, which progress extends.
    timeout = httpx2.Timeout(30, read=None)
    response_hooks = [_mend_lost_session]
    if not auth:
        response_hooks.append(_raise_on_refusal)
    hooks = {"response": response_hooks}
    async with (
        httpx2.AsyncClient(headers=headers, auth=auth, timeout=timeout, event_hooks=hooks) as http,
        streamable_http_client(
            address.url, http_client=http, keep_open_on_network_error=True, max_sse_event_size=_LARGEST_EVENT
        ) as streams,
    ):
        yield streams


def _registered_client_options(url: str, client: OAuthClientConfig) -> dict[str, Any]:
    class Steps(OAuthSteps):
        """Sign-in steps that fill in the client's issuer, which the library wants and MCP files lack."""

        async def get_client(
            self, ctx: StepContext, discovery: Discovery, scopes: Sequence[str], /
        ) -> RegisteredClient:
            issuer = discovery.authorization_server.issuer
            return RegisteredClient(issuer=issuer, client_id=client.id, client_secret=client.secret or None)

    settings = ServerSettings(scopes=client.scopes or None, allow_fixed_redirect_uri=True)
    redirect_uri = f"http://localhost:{client.port}/callback" if client.port else None
    return {"steps": Steps(), "server_settings": {url: settings}, "redirect_uri": redirect_uri}


async def _mend_lost_session(response: httpx2.Response) -> None:
    """Turn the 400 that many servers give for a forgotten session into the protocol's 404."""
    suspect = response.status_code == 400 and "mcp-session-id" in response.request.headers
    if suspect and b"session" in (await response.aread()).lower():
        response.status_code = 404


async def _raise_on_refusal(response: httpx2.Response) -> None:
    """Raise an error that names the status, which the library would leave out."""
    if response.status_code == 401 and response.request.method == "POST":
        raise TenonError("It refused the Authorization header (HTTP 401). Check the token in `headers`.")
