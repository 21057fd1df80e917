"""The Anthropic provider. Importing this loads the SDK, which takes seconds."""

import json
from typing import Any
from urllib.parse import quote

import anthropic
import httpx2

from tenon.config.keys import Key, address
from tenon.config.settings import Service
from tenon.core.events import Emit
from tenon.models.anthropic.wire import ReplyReader, request_body
from tenon.models.capacity import Capacity, tokens
from tenon.models.defaults import default_model
from tenon.models.failures import Endpoint, patience
from tenon.models.model import Limits, Reply, Request

# An error inside a stream has no status of its own.
_STATUSES = {"invalid_request_error": 400, "authentication_error": 401, "rate_limit_error": 429}


class AnthropicModel:
    def __init__(self, service: Service, key: Key) -> None:
        self.name = service.model or default_model(service)
        self._client = anthropic.AsyncAnthropic(api_key=key.secret, base_url=address(service), max_retries=0)
        self._client.timeout = httpx2.Timeout(patience(self._client.base_url.host), connect=10)
        self._endpoint = Endpoint(address(service), self.name, key)
        self._capacity = Capacity(service.context_window, self._ask_limits)
        self._thinking_types: set[str] = set()

    async def limits(self) -> Limits:
        return await self._capacity.limits()

    async def reply(self, request: Request, emit: Emit) -> Reply:
        await self.limits()
        response = await self._post(request)
        try:
            return await self._read(response, emit)
        finally:
            await response.aclose()

    async def close(self) -> None:
        self._capacity.close()
        await self._client.close()

    async def _ask_limits(self) -> Limits:
        path = f"/v1/models/{quote(self.name, safe='')}"
        told = (await self._client.get(path, cast_to=httpx2.Response)).json()
        types = ((told.get("capabilities") or {}).get("thinking") or {}).get("types") or {}
        self._thinking_types = {name for name, one in types.items() if one and one.get("supported")}
        return Limits(tokens(told.get("max_input_tokens")), tokens(told.get("max_tokens")))

    def _thinking(self, request: Request) -> dict[str, Any]:
        if request.quick:
            off = [name for name in ("disabled", "between_tools") if name in self._thinking_types]
            return {"thinking": {"type": off[0]}} if off else {}
        if "adaptive" in self._thinking_types:
            return {"thinking": {"type": "adaptive", "display": "summarized"}}
        return {}

    async def _post(self, request: Request) -> httpx2.Response:
        while True:
            asked = self._capacity.max_tokens(request)
            body = request_body(request, {"model": self.name, "max_tokens": asked} | self._thinking(request))
            try:
                return await self._client.post(
                    "/v1/messages", cast_to=httpx2.Response, content=body, stream=True
                )
            except anthropic.APIStatusError as error:
                refusal = self._endpoint.refusal(error.status_code, error.body, error.response.headers)
                if not self._capacity.learn(refusal, request, asked):
                    raise refusal from None
            except anthropic.APIConnectionError as error:
                raise self._endpoint.unreachable(error) from None

    async def _read(self, response: httpx2.Response, emit: Emit) -> Reply:
        if "html" in response.headers.get("content-type", ""):
            raise self._endpoint.no_stream()
        reader = ReplyReader(emit)
        try:
            async for sent in anthropic.AsyncStream.raw_events(response):
                if sent.data in ("", "[DONE]"):
                    continue
                event = json.loads(sent.data)
                if sent.event == "error":
                    status = _STATUSES.get(event.get("error", {}).get("type"), 500)
                    raise self._endpoint.refusal(status, event, {})
                reader.take(event)
        except (httpx2.HTTPError, anthropic.APIConnectionError, ValueError, KeyError) as error:
            if not reader.finished:
                raise self._endpoint.broken_off(error) from None
        if not reader.finished:
            raise self._endpoint.broken_off()
        return reader.reply()
