"""The Anthropic provider. Importing this loads the SDK, which takes seconds."""

import asyncio
import contextlib
import json
from typing import Any, cast
from urllib.parse import quote

import anthropic
import httpx2

from tenon.config.keys import ApiKey, address
from tenon.config.settings import ServiceSettings
from tenon.core.errors import TenonError, UsageError
from tenon.core.events import Emit, Notice
from tenon.models.account_errors import WHERE_WORKSPACES_ARE, WORKSPACE_ID
from tenon.models.anthropic.wire import AnthropicStreamParser, request_body
from tenon.models.defaults import default_model
from tenon.models.failures import Endpoint, stall_timeout
from tenon.models.families import UNNAMED_DEPLOYMENT, family_of
from tenon.models.model import ModelReply, ModelRequest, RequestRejectedError, TokenLimits
from tenon.models.token_limits import LOOKUP_TIMEOUT, TokenLimitTracker, first_count

# An error inside a stream has no status of its own.
_STATUSES = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "permission_error": 403,
    "rate_limit_error": 429,
}


Client = anthropic.AsyncAnthropic | anthropic.AsyncAnthropicBedrock | anthropic.AsyncAnthropicVertex


def connect(service: ServiceSettings, key: ApiKey) -> "AnthropicModel":
    workspace = service.anthropic_workspace.strip()
    if workspace and not WORKSPACE_ID.fullmatch(workspace):
        raise UsageError(f"`anthropic_workspace` must be a workspace's id. {WHERE_WORKSPACES_ARE}")
    # A blank header is refused, even for a key that needs none.
    headers = {"anthropic-workspace-id": workspace} if workspace else {}
    client = anthropic.AsyncAnthropic(
        api_key=key.secret, base_url=address(service), default_headers=headers, max_retries=0
    )
    return AnthropicModel(service, key, client)


async def _plain_errors(request: "anthropic.APIRequest", call_next: "anthropic.AsyncCallNext") -> Any:
    """Raise httpx's own error for a failed status.

    Many gateways list no models, and the SDK's first error takes a tenth of a second to make.
    """
    response = cast(httpx2.Response, await call_next(request))  # The caller asks for this type.
    return response.raise_for_status()


class AnthropicModel:
    def __init__(self, service: ServiceSettings, key: ApiKey, client: Client) -> None:
        self.name = service.model or default_model(service)
        self._client = client
        self._client.timeout = httpx2.Timeout(stall_timeout(client.base_url.host), connect=10)
        self._endpoint = Endpoint(address(service) or str(client.base_url), self.name, key)
        family = family_of(self.name, None if service.provider == "anthropic" else UNNAMED_DEPLOYMENT)
        self._token_limits = TokenLimitTracker(service, self._fetch_limits, family)
        self._takes_effort = True
        self._effort = service.effort
        self._thinking_types: set[str] = set()
        self._streams_eagerly = True

    async def limits(self) -> TokenLimits:
        return await self._token_limits.limits()

    async def names(self) -> tuple[str, ...]:
        with contextlib.suppress(anthropic.AnthropicError, TimeoutError, ValueError, LookupError, TypeError):
            async with asyncio.timeout(LOOKUP_TIMEOUT):
                response = await self._client.get("/v1/models?limit=100", cast_to=httpx2.Response)
            return tuple(str(entry["id"]) for entry in response.json()["data"])
        return ()

    async def reply(self, request: ModelRequest, emit: Emit) -> ModelReply:
        await self._token_limits.limits(retry=False)
        return await self._token_limits.reply_with_room(request, lambda: self._attempt(request, emit))

    async def _attempt(self, request: ModelRequest, emit: Emit) -> ModelReply:
        while True:
            asked = self._token_limits.max_tokens(request)
            options = {"model": self.name, "max_tokens": asked} | self._thinking(request)
            effort = self._effort_for(request)
            if effort:
                options["output_config"] = {"effort": effort}
            try:
                return await self._exchange(request_body(request, options, eager=self._streams_eagerly), emit)
            except anthropic.APIStatusError as error:
                refusal = self._refusal(error)
                if not (
                    self._token_limits.learn(refusal, request, asked)
                    or self._drop_refused_option(refusal, emit)
                ):
                    raise refusal from None
            except anthropic.APIConnectionError as error:
                raise self._endpoint.unreachable(error) from None

    async def close(self) -> None:
        self._token_limits.close()
        await self._client.close()

    async def _fetch_limits(self) -> TokenLimits:
        path = f"/v1/models/{quote(self.name, safe='')}"
        response = await self._client.with_middleware(_plain_errors).get(path, cast_to=httpx2.Response)
        entry = response.json()
        capabilities = entry.get("capabilities") or {}
        thinking = capabilities.get("thinking") or {}
        types = thinking.get("types") or {}
        self._thinking_types = {name for name, info in types.items() if info and info.get("supported")}
        if self._thinking_types:
            self._token_limits.always_thinks = self._thinking_types == {"adaptive"}
        return TokenLimits(first_count(entry.get("max_input_tokens")), first_count(entry.get("max_tokens")))

    def _effort_for(self, request: ModelRequest) -> str | None:
        if not self._takes_effort:
            return None
        if not request.quick or (request.keeps_effort and self._effort):
            return self._effort
        return "low" if self._token_limits.always_thinks else None

    def _refusal(self, error: anthropic.APIStatusError) -> TenonError:
        return self._endpoint.refusal(error.status_code, error.body, error.response.headers)

    def _thinking(self, request: ModelRequest) -> dict[str, Any]:
        if request.quick and not (request.keeps_effort and self._effort):
            off = [name for name in ("disabled", "between_tools") if name in self._thinking_types]
            return {"thinking": {"type": off[0]}} if off else {}
        if "adaptive" in self._thinking_types:
            return {"thinking": {"type": "adaptive", "display": "summarized"}}
        return {}

    def _drop_refused_option(self, refusal: TenonError, emit: Emit) -> bool:
        """Stop sending the option that the service objects to. Return False if there is none."""
        reason = str(refusal) if isinstance(refusal, RequestRejectedError) else ""
        if self._streams_eagerly and "eager_input_streaming" in reason:
            self._streams_eagerly = False
        elif self._takes_effort and ("effort" in reason or "output_config" in reason):
            self._takes_effort = False
            if self._effort:
                notice = f"{self.name} does not take that `effort`, so it was left out."
                emit(Notice(notice, topic="left_out"))
        elif self._thinking_types and "adaptive" in reason:
            self._thinking_types = set()
        else:
            return False
        return True

    async def _exchange(self, body: bytes, emit: Emit) -> ModelReply:
        response = await self._client.post("/v1/messages", cast_to=httpx2.Response, content=body, stream=True)
        async with contextlib.aclosing(response):
            return await self._read(response, emit)

    async def _read(self, response: httpx2.Response, emit: Emit) -> ModelReply:
        if "html" in response.headers.get("content-type", ""):
            raise self._endpoint.no_stream()
        parser = AnthropicStreamParser(emit)
        try:
            async for raw_event in anthropic.AsyncStream.raw_events(response):
                if raw_event.data in ("", "[DONE]"):
                    continue
                event = json.loads(raw_event.data)
                if raw_event.event == "error":
                    raise self._error_in_stream(event)
                parser.feed(event)
        except (httpx2.HTTPError, anthropic.APIConnectionError, ValueError, KeyError) as error:
            if not parser.finished:
                raise self._endpoint.interrupted(error) from None
        if not parser.finished:
            raise self._endpoint.interrupted()
        return parser.reply()

    def _error_in_stream(self, event: Any) -> TenonError:
        kind = event.get("error", {}).get("type") if isinstance(event, dict) else None
        return self._endpoint.refusal(_STATUSES.get(kind or "", 500), event, {})
