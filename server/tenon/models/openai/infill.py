"""Fill-in-the-middle: `/completions` with a suffix, or a service's own route. This loads the SDK."""

import contextlib
import json
from typing import Any

import httpx2
import openai

from tenon.core.errors import TenonError
from tenon.core.events import Emit, TextDelta
from tenon.models.model import Stop
from tenon.models.openai.client import OpenAIModel, payloads, status_of
from tenon.models.request_bodies import encoded


class InfillModel(OpenAIModel):
    _is_llama_cpp = False
    _is_mistral = False

    async def fill(self, prefix: str, suffix: str, max_tokens: int, emit: Emit) -> Stop:
        """Make one attempt, emitting the middle as it streams. Cancelling hangs up."""
        await self._token_limits.limits(retry=False)
        self._is_mistral |= self._client.base_url.host.endswith("mistral.ai")
        body: dict[str, Any] = {"model": self.name, "stream": True, "temperature": 0}
        if self._is_llama_cpp:  # Its `/completions` ignores a suffix.
            path = f"{self._endpoint.url.removesuffix('/v1')}/infill"
            body |= {"input_prefix": prefix, "input_suffix": suffix, "n_predict": max_tokens}
        else:
            path = "/fim/completions" if self._is_mistral else "/completions"
            body |= {"prompt": prefix, "suffix": suffix, "max_tokens": max_tokens}
        try:
            response = await self._open_stream(path, encoded(body))
        except openai.APIStatusError as error:
            if error.status_code in (405, 501):
                raise TenonError(
                    f"`{self.name}` at {self._endpoint.url} cannot fill in the middle. "
                    "Choose a model that can, or turn `suggest.fill_in_the_middle` off."
                ) from None
            raise self._endpoint.refusal(error.status_code, error.body, error.response.headers) from None
        async with contextlib.aclosing(response):
            return await self._read_middle(response, emit)

    async def _get(self, path: str) -> Any:
        page = await super()._get(path)
        if path == "/models" and isinstance(page, dict):
            owners = [entry.get("owned_by") for entry in page.get("data", ())]
            self._is_llama_cpp = "llamacpp" in owners
            self._is_mistral = "mistralai" in owners
        return page

    async def _read_middle(self, response: httpx2.Response, emit: Emit) -> Stop:
        reason = None
        try:
            async for data in payloads(response):
                if data == "[DONE]":
                    reason = reason or "stop"
                elif data:
                    chunk = json.loads(data)
                    if chunk.get("error"):
                        raise self._endpoint.refusal(status_of(chunk["error"]), chunk["error"], {})
                    choice = (chunk.get("choices") or [chunk])[0]
                    text = _text_of(choice)
                    if text:
                        emit(TextDelta(text))
                    if choice.get("finish_reason"):
                        reason = choice["finish_reason"]
                    elif choice.get("stop"):
                        reason = choice.get("stop_type") or "stop"
        except (httpx2.HTTPError, openai.APIConnectionError, ValueError, TypeError, AttributeError) as error:
            raise self._endpoint.interrupted(error) from None
        if reason is None:
            raise self._endpoint.interrupted()
        return "length" if reason in ("length", "limit") else "end"


def _text_of(choice: dict[str, Any]) -> Any:
    """Return a chunk's text, which each service puts in a field of its own."""
    return choice.get("text") or choice.get("content") or (choice.get("delta") or {}).get("content")
