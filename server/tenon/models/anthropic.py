"""The Anthropic provider. Importing this loads the SDK, which takes seconds."""

import json

import anthropic
import httpx2

from tenon.core.events import Emit
from tenon.core.settings import Service
from tenon.models.anthropic_wire import ReplyReader, request_body
from tenon.models.failures import Endpoint, patience
from tenon.models.keys import Key
from tenon.models.model import Reply, Request

DEFAULT_MODEL = "claude-sonnet-5-6"
OUTPUT_TOKENS = 16_384

# An error inside a stream has no status of its own.
_STATUSES = {"invalid_request_error": 400, "authentication_error": 401, "rate_limit_error": 429}


class AnthropicModel:
    def __init__(self, service: Service, key: Key) -> None:
        self._client = anthropic.AsyncAnthropic(
            api_key=key.secret,
            base_url=service.base_url or None,
            max_retries=0,
        )
        self._client.timeout = httpx2.Timeout(patience(self._client.base_url.host), connect=10)
        self._endpoint = Endpoint(
            str(self._client.base_url).rstrip("/"), service.model or DEFAULT_MODEL, key.source
        )

    async def reply(self, request: Request, emit: Emit) -> Reply:
        body = request_body(request, {"model": self._endpoint.model, "max_tokens": OUTPUT_TOKENS})
        try:
            response = await self._client.post(
                "/v1/messages", cast_to=httpx2.Response, content=body, stream=True
            )
        except anthropic.APIStatusError as error:
            raise self._endpoint.refusal(error.status_code, error.body, error.response.headers) from None
        except anthropic.APIConnectionError as error:
            raise self._endpoint.unreachable(error) from None
        try:
            return await self._read(response, emit)
        finally:
            await response.aclose()

    async def close(self) -> None:
        await self._client.close()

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
