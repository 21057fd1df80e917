"""What each real service refuses, in its own words, with the source. Bare names are GitHub threads."""

import base64
import io
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from PIL import Image

from support import rules
from support.requests import Request

WINDOW = 32_000  # tokens, of the models that run on the user's machine


@dataclass(frozen=True)
class Rule:
    service: str
    source: str
    message: str
    is_broken: Callable[[Request], object]
    status: int = 400


def within(value, kind):
    """Every object of this `type`, however deep."""
    if isinstance(value, dict):
        if value.get("type") == kind:
            yield value
        value = list(value.values())
    for one in value if isinstance(value, list) else ():
        yield from within(one, kind)


def _images(request):
    for source in within(request.body["messages"], "base64"):
        yield source["media_type"], Image.open(io.BytesIO(base64.b64decode(source["data"])))


def _image_too_large(request):
    sides = [max(image.size) for _, image in _images(request)]
    return max(sides, default=0) > (2000 if len(sides) > 20 else 8000)


def _replies(request):
    return [one for one in request.body["messages"] if one["role"] == "assistant"]


def _calls(request):
    return [one["tool_calls"] for one in _replies(request) if one.get("tool_calls")]


def _lacks_thinking(request, has_thinking):
    """Scripts that run under such a rule begin each context with a reply that thinks and calls a tool."""
    replies = _replies(request)
    return bool(replies and replies[0].get("tool_calls")) and not has_thinking(replies[0])


def _unanswered(request):
    items = request.body.get("input", [])
    asked, answered = (
        sorted(one["call_id"] for one in within(items, kind))
        for kind in ("function_call", "function_call_output")
    )
    return asked != answered


def _output_of_another_kind(request):
    items = request.body.get("input", [])
    asked = {item["call_id"] for item in within(items, "custom_tool_call")}
    return asked != {item["call_id"] for item in within(items, "custom_tool_call_output")}


def _too_long(request):
    text = re.sub(r"base64,[^\"]*", "", json.dumps(request.body))
    return len(text) // 4 > WINDOW


RULES = {
    "tools need responses": Rule(
        "openai",
        "BerriAI/litellm#34569",
        "Function tools with reasoning_effort are not supported for this model in /v1/chat/completions. "
        "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
        lambda request: "messages" in request.body and request.body.get("tools"),
    ),
    "nothing is stored": Rule(
        "openai",
        "vercel/ai#7543, langchain-ai/langchain#38372",
        "Item with id 'rs_1' not found. Items are not persisted when `store` is set to false.",
        lambda request: any(
            "id" in one and "encrypted_content" not in one for one in request.body.get("input", ())
        ),
        404,
    ),
    "calls have outputs": Rule(
        "openai",
        "the SDK's response_input_item_param.py",
        "No tool output found for function call.",
        _unanswered,
    ),
    "outputs are of their call's kind": Rule(
        "openai",
        "the SDK's response_custom_tool_call_output_param.py",
        "No tool output found for custom tool call.",
        _output_of_another_kind,
    ),
    "phases come back": Rule(
        "openai",
        "the SDK's easy_input_message_param.py",
        "The real service would have taken this message without its phase, and answered worse.",
        lambda request: any(
            item.get("role") == "assistant" and following["type"] == "function_call" and "phase" not in item
            for item, following in pairwise(request.body.get("input", ()))
        ),
    ),
    "always reasons": Rule(
        "openai",
        "OpenAI's page on gpt-6.2-sol",
        "Unsupported value: 'reasoning.effort' does not support 'none' with this model.",
        lambda request: request.body.get("reasoning", {}).get("effort") == "none",
    ),
    "image size": Rule(
        "anthropic",
        "the SDK's image_dimensions_too_large_error.py",
        "At least one of the image dimensions exceed max allowed size.",
        _image_too_large,
    ),
    "image type": Rule(
        "anthropic",
        "Anthropic's guide to vision",
        "Image does not match the provided media type.",
        lambda request: any(kind != Image.MIME[image.format] for kind, image in _images(request)),
    ),
    "a whole history": Rule(
        "anthropic",
        "the SDK's thinking_block_param.py and message_create_params.py; the details are in rules.py",
        "The messages are not valid.",
        lambda request: any(rules.objections(request)),
    ),
    "reasoning comes back": Rule(
        "deepseek",
        "NousResearch/hermes-agent#15228",
        "The `reasoning_content` in the thinking mode must be passed back to the API.",
        lambda request: any("reasoning_content" not in one for one in _replies(request)),
    ),
    "order of roles": Rule(
        "mistral",
        "zed-industries/zed#37021",
        "Unexpected role 'user' after role 'tool'",
        lambda request: ("tool", "user") in pairwise(one["role"] for one in request.body["messages"]),
    ),
    "call ids": Rule(
        "mistral",
        "zed-industries/zed#53034",
        "Tool call id must be a-z, A-Z, 0-9, with a length of 9.",
        lambda request: any(
            not re.fullmatch("[a-zA-Z0-9]{9}", call["id"]) for calls in _calls(request) for call in calls
        ),
    ),
    "thinking parts come back": Rule(
        "mistral",
        "Mistral's guide to reasoning; the changelog of @ai-sdk/mistral 3.0.52",
        "The real service would have taken this reply without its thinking, and answered worse.",
        lambda request: _lacks_thinking(request, lambda reply: any(within(reply["content"], "thinking"))),
    ),
    "plain reasoning comes back": Rule(
        "ollama",
        "vllm-project/vllm#28531, for the same field in vLLM",
        "The real service would have taken this reply without its reasoning, and answered worse.",
        lambda request: _lacks_thinking(request, lambda reply: "reasoning" in reply),
    ),
    "a silent cut": Rule(
        "ollama",
        "docs/context-length.mdx in ollama/ollama",
        "The real service would have cut this prompt without a word.",
        _too_long,
    ),
    "credit": Rule(
        "openrouter",
        "can1357/oh-my-pi#9569",
        "This request requires more credits, or fewer max_tokens. You can only afford 3919.",
        lambda request: request.body["max_tokens"] > 3919,
        402,
    ),
    "overflow": Rule(
        "lmstudio",
        "Gitlawb/openclaude#353",
        "The number of tokens to keep from the initial prompt is greater than the context length "
        f"(n_keep: 40000>= n_ctx: {WINDOW}).",
        _too_long,
    ),
    "thought signatures": Rule(
        "gemini",
        "securo-finance/securo#884",
        "Function call is missing a thought_signature in functionCall parts.",
        lambda request: any("extra_content" not in calls[0] for calls in _calls(request)),
    ),
    "no template arguments": Rule(
        "gemini",
        "the error as several public clients quote it",
        'Invalid JSON payload received. Unknown name "chat_template_kwargs": Cannot find field.',
        lambda request: "chat_template_kwargs" in request.body,
    ),
    "api version": Rule(
        "azure",
        "MicrosoftDocs/azure-docs#114602",
        "Resource not found",
        lambda request: not re.search(r"/(chat/completions|responses)\?api-version=[\w-]+$", request.path),
        404,
    ),
}


def rules_of(service):
    """Azure serves OpenAI's models, with their rules."""
    names = (service, "openai") if service == "azure" else (service,)
    return [rule for rule in RULES.values() if rule.service in names]
