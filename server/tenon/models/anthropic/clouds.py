"""Claude on Bedrock, Vertex and Foundry. The SDK's own clients find credentials, sign and route."""

import json
import os

import anthropic
import httpx2

from tenon.config.keys import Key, address
from tenon.config.settings import Service
from tenon.core.errors import UsageError
from tenon.core.events import Emit
from tenon.models.anthropic.client import AnthropicModel, Client
from tenon.models.anthropic.wire import ReplyReader
from tenon.models.model import Limits, Reply


def connect(service: Service, key: Key) -> "CloudModel":
    return CloudModel(service, key, _client(service, key, address(service) or None))


def _client(service: Service, key: Key, url: str | None) -> Client:
    if service.provider == "bedrock":
        return anthropic.AsyncAnthropicBedrock(base_url=url, max_retries=0)
    if service.provider == "vertex":
        return anthropic.AsyncAnthropicVertex(
            region=os.environ.get("CLOUD_ML_REGION") or "global", base_url=url, max_retries=0
        )
    return anthropic.AsyncAnthropicFoundry(api_key=key.secret, base_url=address(service), max_retries=0)


class CloudModel(AnthropicModel):
    async def names(self) -> tuple[str, ...]:
        return ()

    async def _ask_limits(self) -> Limits:
        """No cloud lists models as Anthropic does. A model that cannot think so says that when asked."""
        self._thinking_types = {"adaptive"}
        return Limits()

    async def _exchange(self, body: bytes, emit: Emit) -> Reply:
        if not self.name:
            raise UsageError("No model is chosen. Set `model` to its id at your cloud, or run `tenon setup`.")
        try:
            stream = await self._client.messages.create(**json.loads(body))
        except anthropic.APIError:
            raise
        except Exception as error:  # Each cloud's library has errors of its own for missing credentials.
            raise UsageError(
                f"Cannot sign in to {self._endpoint.url}: {error} Check your cloud credentials."
            ) from None
        reader = ReplyReader(emit)
        try:
            async with stream:
                async for event in stream:
                    reader.take(event.to_dict(warnings=False))
        except anthropic.APIStatusError as error:
            raise self._error_in_stream(error.body) from None
        except (httpx2.HTTPError, anthropic.APIConnectionError, ValueError, KeyError) as error:
            if not reader.finished:
                raise self._endpoint.broken_off(error) from None
        if not reader.finished:
            raise self._endpoint.broken_off()
        return reader.reply()
