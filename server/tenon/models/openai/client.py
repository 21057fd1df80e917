"""Any service that speaks OpenAI's Chat Completions or Responses. Importing this loads the SDK."""

import contextlib
import json
import re
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl

import httpx2
import openai

from tenon.config.keys import ApiKey, address, is_imitator
from tenon.config.settings import ServiceSettings
from tenon.core.errors import TenonError, UsageError
from tenon.core.events import Emit, Notice, Retrying
from tenon.models.account_errors import AccountError
from tenon.models.defaults import default_model
from tenon.models.failures import Endpoint, stall_timeout
from tenon.models.families import UNNAMED_DEPLOYMENT, family_of
from tenon.models.model import (
    ContextOverflowError,
    ModelReply,
    ModelRequest,
    TokenLimits,
    TransientModelError,
)
from tenon.models.openai.dialect import Dialect
from tenon.models.openai.local_servers import LocalModelServer, recognise_local_server
from tenon.models.openai.reply import ChatCompletionsStreamParser
from tenon.models.openai.responses import ResponsesStreamParser, request_body
from tenon.models.token_limits import ROOMY_WINDOW, TokenLimitTracker, first_count
from tenon.models.tokens import tokens_in, tokens_of
from tenon.text.display import one_line

_WINDOW_FIELDS = ("context_length", "max_model_len", "context_window", "max_context_length")
# The finish reasons of a reply that the service gave up on. The last two are DeepSeek's.
_INTERRUPTED = ("error", "aborted", "insufficient_system_resource")


def connect(service: ServiceSettings, key: ApiKey) -> "OpenAIModel":
    return OpenAIModel(service, key)


class OpenAIModel:
    def __init__(self, service: ServiceSettings, key: ApiKey) -> None:
        self.name = service.model or default_model(service)
        url, _, query = address(service).partition("?")  # Azure's end in ?api-version=…
        is_azure = service.provider == "azure" or "api-version" in query or ".azure.com" in url
        url = url.rstrip("/").removesuffix("/chat/completions").removesuffix("/responses")
        self._client = openai.AsyncOpenAI(
            api_key=key.secret or "none",  # The SDK insists on one, and a service that needs none ignores it.
            base_url=url,
            default_query=dict(parse_qsl(query)),
            default_headers={"api-key": key.secret} if is_azure else None,
            max_retries=0,
        )
        self._client.timeout = httpx2.Timeout(stall_timeout(self._client.base_url.host), connect=10)
        self._endpoint = Endpoint(url, self.name, key)
        self._provider = service.provider
        family = family_of(self.name, UNNAMED_DEPLOYMENT if is_azure else None)
        self._token_limits = TokenLimitTracker(service, self._fetch_limits, family)
        self._dialect = Dialect(self._client.base_url.host, self.name, service.effort)
        self._api = service.api or ("chat" if is_imitator(service) else "responses")
        self._may_switch = service.api is None
        # The local server and the model's id there, until the first reply has loaded the model.
        self._loading: tuple[LocalModelServer, str] | None = None
        self._offered: list[str] = []

    def extra_body(self, request: ModelRequest) -> dict[str, Any]:
        """Return further fields for the request. They replace those of the same name."""
        return {}

    async def limits(self) -> TokenLimits:
        return await self._token_limits.limits()

    async def names(self) -> tuple[str, ...]:
        await self.limits()
        return tuple(self._offered)

    async def reply(self, request: ModelRequest, emit: Emit) -> ModelReply:
        await self._token_limits.limits(retry=False)
        if not self.name and self._offered:
            raise UsageError(
                f"No model is chosen. {self._endpoint.url} has {one_line(', '.join(self._offered))}. "
                "Set `model`, or run `tenon setup`."
            ).with_fixes("choose_model", "continue")
        return await self._token_limits.reply_with_room(request, lambda: self._attempt(request, emit))

    async def _attempt(self, request: ModelRequest, emit: Emit) -> ModelReply:
        effort = self._dialect.effort
        took_images = self._dialect.writer.style.images
        async with contextlib.aclosing(await self._post(request)) as response:
            if effort and not self._dialect.effort:
                emit(
                    Notice(f"{self.name} does not take that `effort`, so it was left out.", topic="left_out")
                )
            if took_images and not self._dialect.writer.style.images:
                emit(Notice(f"{self.name} reads only text, so images are left out.", topic="left_out"))
            if self._api == "responses":
                reply = await self._read_response(response, ResponsesStreamParser(emit, quick=request.quick))
            else:
                reply = await self._read(response, ChatCompletionsStreamParser(request, emit))
        await self._check_loaded_window(request, emit)
        return reply

    async def close(self) -> None:
        self._token_limits.close()
        await self._client.close()

    async def _fetch_limits(self) -> TokenLimits:
        listing = await self._get("/models")
        entries = listing if isinstance(listing, list) else listing["data"]
        listed = {_listed_id(entry): entry for entry in entries}
        self._offered = list(listed)
        if len(listed) == 1 and not self.name:
            self.name = self._offered[0]
            self._endpoint = replace(self._endpoint, model=self.name)
        entry = listed.get(self.name) or listed.get(f"{self.name}:latest") or {}
        if not entry and len(listed) == 1 and listed[self._offered[0]].get("owned_by") == "llamacpp":
            entry = listed[self._offered[0]]  # llama.cpp answers to any name.
        output = (entry.get("top_provider") or entry).get("max_completion_tokens")
        window = first_count(*map(entry.get, _WINDOW_FIELDS)) or await self._loaded_window(entry)
        return TokenLimits(window, first_count(output, entry.get("max_output_tokens")))

    async def _loaded_window(self, entry: dict[str, Any]) -> int | None:
        """Return the window that llama.cpp, Ollama or LM Studio has chosen to load the model with."""
        root = self._endpoint.url.removesuffix("/v1")
        if entry.get("owned_by") == "llamacpp":
            properties = await self._get(f"{root}/props")
            if properties.get("chat_template_caps", {}).get("supports_tool_calls") is False:
                self._dialect.repeat_calls_in_text()
            return first_count(properties["default_generation_settings"]["n_ctx"])
        server = recognise_local_server(self._provider, self._client.base_url.port, entry.get("owned_by"))
        if server is None:
            return None
        self._loading = (server, entry.get("id", self.name))
        return await self._fetch_window(*self._loading)

    async def _fetch_window(self, server: LocalModelServer, model: str) -> int | None:
        with contextlib.suppress(openai.OpenAIError, ValueError, LookupError, TypeError):
            page = await self._get(self._endpoint.url.removesuffix("/v1") + server.route)
            return server.read_window(page, model)
        return None

    async def _check_loaded_window(self, request: ModelRequest, emit: Emit) -> None:
        """Report a window that is too small. Ollama and LM Studio tell it only after the first request."""
        if self._loading is None:
            return
        server, model = self._loading
        self._loading = None
        window = await self._fetch_window(server, model)
        if not window:
            return
        self._token_limits.learn_window(window)
        advice = server.advice(self.name, window)
        if _estimate_tokens(request) > window:
            emit(Retrying(advice, 0, 1))
            raise ContextOverflowError(advice, window)
        if window < ROOMY_WINDOW and not request.quick:
            emit(Notice(advice))

    async def _get(self, path: str) -> Any:
        response = await self._client.get(path, cast_to=httpx2.Response)
        return response.json()

    async def _post(self, request: ModelRequest) -> httpx2.Response:
        while True:
            if self._dialect.uses_low_effort_when_quick:
                self._token_limits.always_thinks = True
            asked = self._token_limits.max_tokens(request)
            try:
                if self._api == "responses":
                    options = {"model": self.name} | self._dialect.response_options(request, asked)
                    body = request_body(request, options, custom_tools=self._dialect.custom_tools)
                    return await self._open_stream("/responses", body)
                options = {"model": self.name} | self._dialect.options(request, asked)
                body = self._dialect.writer.body(request, options | self.extra_body(request))
                return await self._open_stream("/chat/completions", body)
            except openai.APIStatusError as error:
                refusal = self._endpoint.refusal(error.status_code, error.body, error.response.headers)
                if self._token_limits.learn(refusal, request, asked):
                    continue
                if isinstance(refusal, ContextOverflowError | AccountError):
                    raise refusal from None
                if not self._adapt(error.status_code, str(error.body), request):
                    raise _with_advice(refusal, request) from None

    def _adapt(self, status: int, reason: str, request: ModelRequest) -> bool:
        if self._api == "responses":
            return status == 400 and self._dialect.adapt_responses(reason, request)
        if (
            self._may_switch
            and status in (400, 404)
            and re.search("v1/responses|responses api", reason, re.I)
        ):
            self._api = "responses"
            return True
        return self._dialect.adapt(status, reason, request)

    async def _read_response(self, response: httpx2.Response, parser: ResponsesStreamParser) -> ModelReply:
        try:
            async for data in payloads(response):
                if data and data != "[DONE]":
                    event = json.loads(data)
                    error = (event.get("response") or event).get("error")
                    if not error and event.get("type") == "error":
                        error = event
                    if error:
                        raise self._endpoint.refusal(status_of(error), error, {})
                    parser.feed(event)
            if parser.response:
                return parser.reply()
        except (
            httpx2.HTTPError,
            openai.APIConnectionError,
            ValueError,
            TypeError,
            LookupError,
            AttributeError,
        ) as failure:
            raise self._endpoint.interrupted(failure) from None
        raise self._endpoint.interrupted()

    async def _open_stream(self, path: str, body: bytes) -> httpx2.Response:
        try:
            response = await self._client.post(
                path,
                cast_to=httpx2.Response,
                content=body,
                options={"headers": {"Content-Type": "application/json"}},
                stream=True,
            )
        except openai.APIConnectionError as error:
            raise self._endpoint.unreachable(error) from None
        if "html" in response.headers.get("content-type", ""):
            await response.aclose()
            raise self._endpoint.no_stream()
        return response

    async def _read(self, response: httpx2.Response, parser: ChatCompletionsStreamParser) -> ModelReply:
        done = False
        try:
            async for data in payloads(response):
                if data == "[DONE]":
                    done = True
                elif data:
                    self._feed_chunk(json.loads(data), parser)
        except (httpx2.HTTPError, openai.APIConnectionError, ValueError, TypeError, AttributeError) as error:
            if not (done or parser.finish_reason):
                raise self._endpoint.interrupted(error) from None
        if not (done or parser.finish_reason) or parser.finish_reason in _INTERRUPTED:
            raise self._endpoint.interrupted()
        if "malformed" in parser.finish_reason.lower():
            raise TransientModelError(
                "The model wrote a call that the service could not read.", "Try another model.", attempts=3
            )
        if not parser.has_choices:
            raise self._endpoint.no_stream()
        return parser.reply()

    def _feed_chunk(self, chunk: dict[str, Any], parser: ChatCompletionsStreamParser) -> None:
        for part in (chunk, *(chunk.get("choices") or ())):
            error = part.get("error")
            if not error and part.get("object") == "error":
                error = part
            if error:
                raise self._endpoint.refusal(status_of(error), error, {})
        parser.feed(chunk)


async def payloads(response: httpx2.Response) -> AsyncIterator[str]:
    if response.headers.get("content-type", "").startswith("application/json"):
        # A service that does not stream, or that reports an error with status 200.
        await response.aread()
        if not response.text.startswith("data:"):
            yield response.text
            yield "[DONE]"
            return
    response.headers["content-type"] = "text/event-stream"  # some services call it plain text
    async for event in httpx2.EventSource(response, max_event_size=None):
        yield event.data.strip()


def _listed_id(entry: dict[str, Any]) -> str:
    """Return a model's id, without the `models/` that Gemini lists but its manual and prices leave out."""
    name: str = entry["id"]
    return name.removeprefix("models/") if entry.get("owned_by") == "google" else name


def status_of(error: Any) -> int:
    """Return the HTTP status that fits an error inside a stream, which may carry none."""
    with contextlib.suppress(LookupError, TypeError, ValueError):
        if 400 <= int(error["code"]) < 600:
            return int(error["code"])
    return 400 if re.search("invalid_(?:request|prompt|image)|context_length_exceeded", str(error)) else 500


def _with_advice(refusal: TenonError, request: ModelRequest) -> TenonError:
    signs = ("support tool", "support function", "tool use", "tool choice", "tools param", "tool calling")
    if request.tools and any(sign in str(refusal).lower() for sign in signs):
        advice = 'For a model without native tools, set `tool_format = "xml"`.'
        return TenonError(f"{refusal} {advice}").with_fixes("choose_model", "open_settings", "continue")
    return refusal


def _estimate_tokens(request: ModelRequest) -> int:
    """Estimate the request's tokens. Tenon's usual counts err on the high side, and this one must not."""
    declared = tokens_in(request.system + json.dumps(request.tools, default=vars))
    return (declared + sum(tokens_of(message.blocks) for message in request.messages)) * 3 // 4
