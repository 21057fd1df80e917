"""One connection to a server, from the handshake until either side ends it."""

import asyncio
import contextlib
import logging
import os
import re
import tempfile
import warnings
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import httpx2
import mcp.types as types
from mcp.client import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPDeprecationWarning, MCPError, SessionNotFoundError

from tenon import __version__
from tenon.core.errors import TenonError
from tenon.mcp import content, elicitation
from tenon.mcp.config import TransportConfig
from tenon.mcp.discovery import list_features
from tenon.mcp.response_repair import repair_answer
from tenon.mcp.server_types import McpResult, RequestCallbacks, ServerFeatures
from tenon.mcp.tasks import call_as_task
from tenon.mcp.transports import OpenUrl, open_streams
from tenon.text.display import one_line

_LIST_CHANGES = (
    types.ToolListChangedNotification,
    types.ResourceListChangedNotification,
    types.PromptListChangedNotification,
)
_START_LIMIT = 120  # seconds; npx may first download the server
_SIGN_IN_LIMIT = 600

logger = logging.getLogger(__name__)
warnings.filterwarnings("ignore", category=MCPDeprecationWarning)  # Servers still rely on roots.


class SessionExpired(TenonError):
    """The server did not take the request, so it is safe to send again on a new connection."""


@dataclass(frozen=True)
class _PendingRequest:
    callbacks: RequestCallbacks
    limit: asyncio.Timeout
    timeout: float  # seconds; the limit starts afresh after progress, and after a question to the user


class McpConnection:
    def __init__(
        self,
        name: str,
        address: TransportConfig,
        folders: Sequence[Path],
        on_features: Callable[[ServerFeatures], None],
        open_url: OpenUrl | None,
    ) -> None:
        self.ended = asyncio.Event()
        self._name = name
        self._address = address
        self._folders = folders
        self._on_features = on_features
        self._open_url = open_url
        self._client: Client | None = None
        self._errors: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115
        self._stale = asyncio.Event()
        self._listing = asyncio.Lock()
        self._requests: list[_PendingRequest] = []
        self._wants_sign_in = False

    async def run(self) -> str:
        """Connect, serve until the end, and return the reason for it.

        The library wants the same task to open and to close a client.
        """
        reasons = []
        with self._errors:
            for transport in self._address.transports:
                # Some old servers hang or exit on the newer discovery, so the handshake goes first.
                for mode in ("legacy", "auto"):
                    try:
                        await self._serve(transport, mode)
                        failure: BaseException = EOFError()
                    except Exception as error:
                        logger.info("MCP server %s failed", self._name, exc_info=True)
                        failure = _innermost(error)
                    reasons.append(self._explain(failure))
                    if self._client or self._wants_sign_in or isinstance(failure, TimeoutError):
                        self.ended.set()
                        return reasons[-1]
                    if type(failure) is not MCPError:
                        break
        return reasons[0]

    async def call_tool(
        self,
        name: str,
        arguments: dict[str, Any],
        callbacks: RequestCallbacks,
        timeout: float,
        *,
        as_task: bool,
    ) -> McpResult:
        async with self._request(callbacks, timeout) as (client, limit):

            def report(line: str) -> None:
                if limit.when() is not None:
                    _extend(limit, timeout)
                if callbacks.progress:
                    callbacks.progress(one_line(line))

            async def progressed(progress: float, total: float | None, message: str | None) -> None:
                amount = f"{progress:g}/{total:g}" if total else f"{progress:g}"
                report(f"{amount} {message or ''}".strip())

            if as_task:
                result = await call_as_task(client.session, name, arguments, report)
            else:
                result = await client.call_tool(name, arguments, progress_callback=progressed)
        # The model's next step should know of the tools that this call added.
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(2):
                await self._refresh_features(client)
        return await asyncio.to_thread(content.of_call, result)

    async def read_resource(self, uri: str, callbacks: RequestCallbacks, timeout: float) -> McpResult:
        async with self._request(callbacks, timeout) as (client, _):
            result = await client.read_resource(uri)
        return await asyncio.to_thread(content.of_blocks, result.contents)

    async def get_prompt(self, name: str, arguments: dict[str, str], timeout: float) -> McpResult:
        async with self._request(RequestCallbacks(), timeout) as (client, _):
            result = await client.get_prompt(name, arguments)
        return content.of_blocks(message.content for message in result.messages)

    async def _serve(self, transport: str, mode: str) -> None:
        self.ended.clear()
        client = Client(
            open_streams(
                self._address, self._folders[0], transport, self._errors, self._sign_in, self.ended.set
            ),
            mode=mode,
            client_info=types.Implementation(name="tenon", version=__version__),
            list_roots_callback=self._roots,
            elicitation_callback=self._elicit,
            message_handler=self._on_message,
            validate_tool_results=False,
            middleware=[repair_answer],
            cache=None,
        )
        async with asyncio.timeout(_SIGN_IN_LIMIT if self._open_url else _START_LIMIT) as limit, client:
            features = await list_features(client)
            limit.reschedule(None)
            self._client = client
            self._on_features(features)
            async with asyncio.TaskGroup() as group:
                watchers = [group.create_task(self._keep_current(client))]
                if mode == "auto":
                    watchers.append(group.create_task(self._subscribe(client)))
                await self.ended.wait()
                for watcher in watchers:
                    watcher.cancel()

    @contextlib.asynccontextmanager
    async def _request(
        self, callbacks: RequestCallbacks, timeout: float
    ) -> AsyncIterator[tuple[Client, asyncio.Timeout]]:
        assert self._client
        request = _PendingRequest(callbacks, asyncio.timeout(timeout), timeout)
        self._requests.append(request)
        try:
            async with request.limit:
                yield self._client, request.limit
        except TimeoutError:
            raise TenonError(
                f"It gave no answer in {timeout:g} s, and may have done part of the work. "
                "The server's `timeout` in the MCP file sets this limit."
            ) from None
        except Exception as error:
            failure = _innermost(error)
            if isinstance(failure, SessionNotFoundError):
                self.ended.set()
                raise SessionExpired("It has forgotten the session. Try again.") from None
            if isinstance(failure, ConnectionClosedError | httpx2.TransportError):
                self.ended.set()
                raise TenonError(f"{self._explain(failure)} It starts again on its next use.") from None
            raise TenonError(self._explain(failure) if self._wants_sign_in else str(failure)) from None
        finally:
            self._requests.remove(request)

    async def _on_message(self, message: object) -> None:
        if isinstance(message, _LIST_CHANGES):
            self._stale.set()

    async def _subscribe(self, client: Client) -> None:
        with contextlib.suppress(Exception):  # Without it the lists stay as they were.
            async with client.listen(
                tools_list_changed=True, prompts_list_changed=True, resources_list_changed=True
            ) as changes:
                async for _ in changes:
                    self._stale.set()

    async def _keep_current(self, client: Client) -> None:
        while await self._stale.wait():
            await self._refresh_features(client)
            await asyncio.sleep(0.2)  # Some servers announce a change at every listing.

    async def _refresh_features(self, client: Client) -> None:
        async with self._listing:
            if self._stale.is_set():
                self._stale.clear()
                try:
                    self._on_features(await asyncio.wait_for(list_features(client), _START_LIMIT))
                except Exception:
                    logger.warning("MCP server %s did not list its tools again", self._name, exc_info=True)

    async def _roots(self, context: object) -> types.ListRootsResult:
        roots = [{"uri": folder.as_uri(), "name": folder.name} for folder in self._folders]
        return types.ListRootsResult.model_validate({"roots": roots})

    async def _elicit(self, context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
        request = self._requests[-1] if self._requests else None
        if request is None or request.callbacks.ask is None:
            return types.ElicitResult(action="decline")
        ask = request.callbacks.ask
        _extend(request.limit, None)  # The user's time is not the server's.
        try:
            if isinstance(params, types.ElicitRequestURLParams):
                message = f"{params.message}\nOpen {params.url} in your browser, then accept."
                agreed = await elicitation.confirm(self._name, message, ask)
                return types.ElicitResult(action="accept" if agreed else "decline")
            values = await elicitation.fill_form(self._name, params.message, params.requested_schema, ask)
            return types.ElicitResult(action="decline" if values is None else "accept", content=values)
        finally:
            _extend(request.limit, request.timeout)

    def _sign_in(self, url: str) -> Awaitable[None]:
        if self._open_url:
            return self._open_url(url)
        self._wants_sign_in = True
        raise TenonError("Nobody has signed in.")

    def _explain(self, failure: BaseException) -> str:
        if self._wants_sign_in:
            return f"It wants you to sign in. Run `tenon mcp login {self._name}`."
        for error in (failure, failure.__cause__):
            if isinstance(error, TenonError):
                return str(error)
        if isinstance(failure, TimeoutError):
            reason = "It never answered."
        elif self._address.command and isinstance(failure, EOFError | ConnectionClosedError):
            reason = "Its process ended."
        else:
            first_line = str(failure.__cause__ or failure).partition("\n")[0]
            # A URL may hold a key.
            cause = re.sub(r"https?://\S+", "the URL", first_line).rstrip(".")
            fields = "`url` and `headers`" if self._address.url else "`command` and `args`"
            reason = f"The connection failed: {one_line(cause, 300) or 'it was closed'}. Check {fields}."
        output = self._last_output()
        return f"{reason} Its last output: {output}" if output else reason

    def _last_output(self) -> str:
        if self._errors.closed:
            return ""
        size = self._errors.seek(0, os.SEEK_END)
        self._errors.seek(max(0, size - 4000))
        lines = self._errors.read().decode(errors="replace").splitlines()
        # Node prints the stack after the message.
        messages = [line.strip() for line in lines if line.strip() and not re.match(r"\s+at ", line)]
        return one_line(" | ".join(messages[-8:])[-600:], 700)


def _extend(limit: asyncio.Timeout, seconds: float | None) -> None:
    with contextlib.suppress(RuntimeError):  # The request is over.
        limit.reschedule(None if seconds is None else asyncio.get_running_loop().time() + seconds)


def _innermost(error: BaseException) -> BaseException:
    return _innermost(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
