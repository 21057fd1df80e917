"""Which optional parts of Chat Completions a service takes: guessed by its host, mended by its refusals."""

import re
from dataclasses import replace
from typing import Any

from tenon.core.messages import Image, ToolResult
from tenon.models.model import Request
from tenon.models.openai.request import BodyWriter, Style

_NO_THINKING: dict[str, dict[str, Any]] = {
    "api.openai.com": {"reasoning_effort": "none"},
    "openrouter.ai": {"reasoning": {"enabled": False}},
    "api.deepseek.com": {"thinking": {"type": "disabled"}},
}
# Ollama reads the first; llama.cpp and vLLM, the second.
_NO_THINKING_ELSEWHERE = {"reasoning_effort": "none", "chat_template_kwargs": {"enable_thinking": False}}


class Dialect:
    def __init__(self, host: str, model: str) -> None:
        # Claude caches only what is marked. This is how OpenRouter and its like name it.
        self.writer = BodyWriter(Style(cache_marks=model.startswith("anthropic/")))
        names = ["max_tokens", "max_completion_tokens"]
        self._limit_names = names[::-1] if host == "api.openai.com" else names
        self._always: dict[str, Any] = {"stream_options": {"include_usage": True}}
        self._when_quick = _NO_THINKING.get(host, _NO_THINKING_ELSEWHERE)

    def options(self, request: Request, max_tokens: int) -> dict[str, Any]:
        return {self._limit_names[0]: max_tokens} | self._always | (self._when_quick if request.quick else {})

    def adapt(self, status: int, said: str, request: Request) -> bool:
        """Gives up what the service objects to, each thing once. False if there is nothing to give up."""
        said, style = said.lower(), self.writer.style
        if style.images and re.search(r"image(?:_url| input)|multimodal|vision", said) and _shows(request):
            self.writer = BodyWriter(replace(style, images=False))
        elif status not in (400, 422):
            return False
        elif "stream_options" in self._always and re.search("stream_options|include_usage", said):
            del self._always["stream_options"]
        elif len(self._limit_names) > 1 and self._limit_names[0] in said:
            del self._limit_names[0]
        elif style.cache_marks and "cache_control" in said:
            self.writer = BodyWriter(replace(style, cache_marks=False))
        elif style.reasoning and re.search("reasoning_(?:content|details)", said):
            if re.search("missing|passed back", said):
                return False
            self.writer = BodyWriter(replace(style, reasoning=False))
        elif request.quick and self._when_quick:
            self._when_quick = {}
        else:
            return False
        return True


def _shows(request: Request) -> bool:
    return any(
        isinstance(block, Image) or (isinstance(block, ToolResult) and block.images)
        for message in request.messages
        for block in message.blocks
    )
