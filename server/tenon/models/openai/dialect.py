"""Which optional parts of a request a service takes: guessed by its host, corrected by its refusals."""

import re
from dataclasses import replace
from typing import Any

from tenon.core.messages import Image, ToolResult
from tenon.models.families import family_of
from tenon.models.model import ModelRequest
from tenon.models.openai.request import BodyWriter, MessageFormat

_NO_THINKING: dict[str, dict[str, Any]] = {
    "api.openai.com": {"reasoning_effort": "none"},
    "openrouter.ai": {"reasoning": {"enabled": False}},
    "api.deepseek.com": {"thinking": {"type": "disabled"}},
    "generativelanguage.googleapis.com": {"reasoning_effort": "none"},
}
# Ollama reads the first; llama.cpp and vLLM, the second.
_NO_THINKING_ELSEWHERE = {"reasoning_effort": "none", "chat_template_kwargs": {"enable_thinking": False}}
_LITTLE_THINKING = {"reasoning_effort": "low"}

_NO_REASONING = re.compile("(?:reasoning|encrypted content).{0,40} not supported", re.IGNORECASE)
_NO_CUSTOM_TOOLS = re.compile(r"custom|grammar|tools\W+\d|tool.type", re.IGNORECASE)
_USER_AFTER_TOOL = re.compile("role.{1,3}user.{1,3}after role.{1,3}tool")


class Dialect:
    def __init__(self, host: str, model: str, effort: str | None = None) -> None:
        # Claude caches only what is marked. OpenRouter and its like name it so, and an alias starts with ~.
        is_claude = model.removeprefix("~").startswith("anthropic/")
        self.writer = BodyWriter(
            MessageFormat(cache_marks=is_claude, needs_reply_after_results=host == "api.mistral.ai")
        )
        self.effort = effort
        # Servers of other models may drop a custom tool without a word, so they get a function.
        self.custom_tools = bool(re.search("gpt-[5-9]", model))
        self._responses: dict[str, Any] = {"include": ["reasoning.encrypted_content"], "summary": "auto"}
        names = ["max_tokens", "max_completion_tokens"]
        self._limit_names = names[::-1] if host == "api.openai.com" else names
        self._always: dict[str, Any] = {"stream_options": {"include_usage": True}}
        self._when_quick = _NO_THINKING.get(host, _NO_THINKING_ELSEWHERE)
        if family_of(model).always_thinks:
            self._when_quick = _LITTLE_THINKING

    @property
    def uses_low_effort_when_quick(self) -> bool:
        """Whether quick requests ask for little thinking, because it cannot be turned off."""
        return self._when_quick == _LITTLE_THINKING

    def repeat_calls_in_text(self) -> None:
        """Let the model see its earlier calls, where the server's chat template would drop them."""
        self.writer = BodyWriter(replace(self.writer.style, calls_in_text=True))

    def options(self, request: ModelRequest, max_tokens: int) -> dict[str, Any]:
        return {self._limit_names[0]: max_tokens} | self._always | self._thinking(request)

    def response_options(self, request: ModelRequest, max_tokens: int) -> dict[str, Any]:
        """Return what `options` does, but for the Responses format."""
        options: dict[str, Any] = {"max_output_tokens": max(max_tokens, 16)}
        if not self._responses:
            return options
        options["include"] = self._responses["include"]
        reasoning = {}
        effort = self._thinking(request).get("reasoning_effort")
        if effort:
            reasoning["effort"] = effort
        if "summary" in self._responses and not request.quick:
            reasoning["summary"] = self._responses["summary"]
        if reasoning:
            options["reasoning"] = reasoning
        return options

    def adapt_responses(self, reason: str, request: ModelRequest) -> bool:
        if "summary" in self._responses and "summar" in reason:  # Some accounts get none.
            del self._responses["summary"]
        elif self._sends_effort(request) and "effort" in reason:
            self.effort = None
        elif request.quick and self._when_quick and "effort" in reason:
            self._allow_more_thinking(reason)
        elif self._responses and _NO_REASONING.search(reason):
            self._responses = {}
        elif self.custom_tools and request.tools and _NO_CUSTOM_TOOLS.search(reason):
            self.custom_tools = False
        else:
            return False
        return True

    def adapt(self, status: int, reason: str, request: ModelRequest) -> bool:
        """Give up what the service objects to, each thing once. Return False if there is nothing left."""
        reason = reason.lower()
        style = self.writer.style
        mentions_images = re.search(r"image(?:_url| input)|multimodal|vision", reason)
        if style.images and mentions_images and _has_images(request):
            self.writer = BodyWriter(replace(style, images=False))
        elif status not in (400, 422):
            return False
        elif "stream_options" in self._always and re.search("stream_options|include_usage", reason):
            del self._always["stream_options"]
        elif len(self._limit_names) > 1 and self._limit_names[0] in reason:
            del self._limit_names[0]
        elif style.cache_marks and "cache_control" in reason:
            self.writer = BodyWriter(replace(style, cache_marks=False))
        elif style.reasoning and re.search(r"reasoning_(?:content|details)|messages.*\breasoning\b", reason):
            if not re.search("missing|passed back", reason):
                self.writer = BodyWriter(replace(style, reasoning=False))
            elif style.always_reasoning:
                return False
            else:
                self.writer = BodyWriter(replace(style, always_reasoning=True))
        elif not style.needs_reply_after_results and _USER_AFTER_TOOL.search(reason):
            self.writer = BodyWriter(replace(style, needs_reply_after_results=True))
        elif self._sends_effort(request) and "effort" in reason:
            self.effort = None
        elif request.quick and self._when_quick:
            self._allow_more_thinking(reason)
        else:
            return False
        return True

    def _sends_effort(self, request: ModelRequest) -> bool:
        return bool(self.effort) and (request.keeps_effort or not request.quick)

    def _thinking(self, request: ModelRequest) -> dict[str, Any]:
        if self._sends_effort(request):
            return {"reasoning_effort": self.effort}
        return self._when_quick if request.quick else {}

    def _allow_more_thinking(self, reason: str) -> None:
        """Take the next best way to keep a quick request quick, after the service has refused this one."""
        must_think = re.search(r"\bnone\b|thinking mode|cannot be disabled", reason)
        if "chat_template_kwargs" in reason and "chat_template_kwargs" in self._when_quick:
            self._when_quick = {"reasoning_effort": "none"}
        elif must_think and not self.uses_low_effort_when_quick:
            self._when_quick = _LITTLE_THINKING
        else:
            self._when_quick = {}


def _has_images(request: ModelRequest) -> bool:
    return any(
        isinstance(block, Image) or (isinstance(block, ToolResult) and block.images)
        for message in request.messages
        for block in message.blocks
    )
