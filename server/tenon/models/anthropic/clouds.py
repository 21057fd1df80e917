"""Claude on Bedrock, Vertex and Foundry. The SDK's own clients find credentials, sign and route."""

import json
import re

import anthropic
import httpx2

from tenon.config.keys import ApiKey, address
from tenon.config.settings import ServiceSettings
from tenon.core.client_environment import environ
from tenon.core.errors import TenonError, UsageError
from tenon.core.events import Emit
from tenon.models.anthropic.client import AnthropicModel, Client
from tenon.models.anthropic.wire import AnthropicStreamParser
from tenon.models.model import ModelReply, RequestRejectedError, TokenLimits

# Claude 4.6 and older refuse the SDK's API version on Bedrock. A date may follow the model's number.
_OLD_ON_BEDROCK = re.compile(r"claude-(?:3|[a-z]+-4(?!-[7-9]\b))")
_OLD_BEDROCK_VERSION = "bedrock-2023-05-31"
_VERTEX_MULTI_REGIONS = ("global", "us", "eu")


def connect(service: ServiceSettings, key: ApiKey) -> "CloudModel":
    url = address(service) or None
    if service.provider == "bedrock":
        return BedrockModel(service, key, anthropic.AsyncAnthropicBedrock(base_url=url, max_retries=0))
    if service.provider == "vertex":
        client = anthropic.AsyncAnthropicVertex(region=_vertex_region(), base_url=url, max_retries=0)
        return VertexModel(service, key, client)
    foundry = anthropic.AsyncAnthropicFoundry(api_key=key.secret, base_url=address(service), max_retries=0)
    return CloudModel(service, key, foundry)


def _vertex_region() -> str:
    return environ().get("CLOUD_ML_REGION") or "global"


class CloudModel(AnthropicModel):
    _api_version = ""  # empty for the SDK's own

    async def names(self) -> tuple[str, ...]:
        return ()

    async def _fetch_limits(self) -> TokenLimits:
        """Return no limits, since no cloud lists models as Anthropic does.

        Thinking is assumed: a model that cannot think says so when it is asked.
        """
        self._thinking_types = {"adaptive"}
        return TokenLimits()

    async def _exchange(self, body: bytes, emit: Emit) -> ModelReply:
        version = {"anthropic_version": self._api_version} if self._api_version else None
        try:
            stream = await self._client.messages.create(**json.loads(body), extra_body=version)
        except anthropic.APIError:
            raise
        except Exception as error:  # Each cloud's library has errors of its own for missing credentials.
            raise UsageError(
                f"Cannot sign in to {self._endpoint.url}: {error} Check your cloud credentials."
            ).with_fixes("continue", "choose_provider") from None
        parser = AnthropicStreamParser(emit)
        try:
            async with stream:
                async for event in stream:
                    parser.feed(event.to_dict(warnings=False))
        except anthropic.APIStatusError as error:
            raise self._error_in_stream(error.body) from None
        except (httpx2.HTTPError, anthropic.APIConnectionError, ValueError, KeyError) as error:
            if not parser.finished:
                raise self._endpoint.interrupted(error) from None
        if not parser.finished:
            raise self._endpoint.interrupted()
        return parser.reply()


class BedrockModel(CloudModel):
    def __init__(self, service: ServiceSettings, key: ApiKey, client: Client) -> None:
        super().__init__(service, key, client)
        if _OLD_ON_BEDROCK.search(self.name):
            self._api_version = _OLD_BEDROCK_VERSION

    def _drop_refused_option(self, refusal: TenonError, emit: Emit) -> bool:
        # The ARN of an inference profile does not tell how old its model is.
        if not self._api_version and isinstance(refusal, RequestRejectedError) and "version" in str(refusal):
            self._api_version = _OLD_BEDROCK_VERSION
            return True
        return super()._drop_refused_option(refusal, emit)


class VertexModel(CloudModel):
    def _refusal(self, error: anthropic.APIStatusError) -> TenonError:
        region = _vertex_region()
        is_not_served = error.status_code == 404 or "not servable in region" in str(error.body)
        if is_not_served and region not in _VERTEX_MULTI_REGIONS:
            return TenonError(
                f"Vertex AI does not serve `{self.name}` to your project in {region}. "
                "Models newer than Sonnet 4.6 need CLOUD_ML_REGION set to `global`, `us` or `eu`. "
                "For an older one, check `model`, and that the project has enabled it in that region."
            ).with_fixes("choose_model", "continue")
        return super()._refusal(error)
