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
    _is_llama_cpp = _is_mistral = False

    async def fill(self, prefix: str, suffix: str, max_tokens: int, emit: Emit) -> Stop:
        """One attempt. Emits the middle as it streams; cancelling hangs up."""
        await self._capacity.limits(retry=False)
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
            self._is_llama_cpp = any(one.get("owned_by") == "llamacpp" for one in page.get("data", ()))
            self._is_mistral = any(one.get("owned_by") == "mistralai" for one in page.get("data", ()))
        return page

    async def _read_middle(self, response: httpx2.Response, emit: Emit) -> Stop:
        reason = None
        try:
            async for data in payloads(response):
                if data == "[DONE]":
                    reason = reason or "stop"
                elif data:
                    chunk = json.loads(data)
                    if error := chunk.get("error"):
                        raise self._endpoint.refusal(status_of(error), error, {})
                    choice = (chunk.get("choices") or [chunk])[0]
                    if (
                        text := choice.get("text")
                        or choice.get("content")
                        or (choice.get("delta") or {}).get("content")
                    ):
                        emit(TextDelta(text))
                    ended = choice.get("stop") and (choice.get("stop_type") or "stop")
                    reason = choice.get("finish_reason") or ended or reason
        except (httpx2.HTTPError, openai.APIConnectionError, ValueError, TypeError, AttributeError) as error:
            raise self._endpoint.broken_off(error) from None
        if reason is None:
            raise self._endpoint.broken_off()
        return "length" if reason in ("length", "limit") else "end"
