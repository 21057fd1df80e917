"""Whether a model can do what a task needs, for `tenon setup` and `tenon doctor`."""

import asyncio
from dataclasses import dataclass

from tenon.config.settings import ToolFormat
from tenon.core.errors import TenonError
from tenon.core.messages import Message, Text, ToolCall, ToolResult, ToolSpec
from tenon.models.model import Model, ModelRequest, RequestRejectedError, TransientModelError
from tenon.models.token_limits import ROOMY_WINDOW

CHECK_TIMEOUT = 120.0  # seconds; a service may first have to load the model

_ASK = Message("user", (Text("Call get_word, and then say only the word that it gives."),))
_TOOL = ToolSpec("get_word", "Gives today's word.", {"type": "object", "properties": {}})
_TRY_XML = 'If tasks go the same way, set `tool_format = "xml"`, or choose another model.'


@dataclass(frozen=True)
class CapabilityReport:
    summary: str
    notes: tuple[str, ...] = ()  # on what will make tasks go badly


async def check(model: Model, tool_format: ToolFormat) -> CapabilityReport:
    """Have the model call a tool, since only that proves the key, the name, the credit and the tools.

    This spends a few tokens.
    """
    try:
        async with asyncio.timeout(CHECK_TIMEOUT):
            called = await _exchange(model, tool_format)
    except TimeoutError:
        raise TenonError(
            f"No reply within {CHECK_TIMEOUT:.0f} seconds. Check the service and its URL."
        ).with_fixes("choose_provider") from None
    except TransientModelError as failure:
        advice = failure.advice or "Try again later."
        raise TenonError(f"{failure} {advice}").with_fixes(*failure.fixes) from None
    limits = await model.limits()
    window = limits.window
    notes = []
    if tool_format == "native" and not called:
        notes.append(f"The model was asked to call a tool, and did not. {_TRY_XML}")
    if window and window < ROOMY_WINDOW:
        notes.append(
            f"A window of {window:,} tokens is too small for most tasks. Load the model with 32,768 or more: "
            "OLLAMA_CONTEXT_LENGTH for Ollama, -c for llama.cpp, Context Length in LM Studio."
        )
    summary = f"{model.name or 'The model'} answers"
    if called:
        summary += " and calls tools"
    if window:
        summary += f", with a window of {window:,} tokens"
    return CapabilityReport(summary, tuple(notes))


async def _exchange(model: Model, tool_format: ToolFormat) -> bool:
    """Make requests as a task does, and return whether the model called the tool."""
    if tool_format == "xml":
        await _greet(model)
        return False
    try:
        return await _call_tool(model)
    except RequestRejectedError as refusal:
        await _greet(model)  # If this is refused too, the tools are not the cause.
        raise TenonError(f"{refusal} {_TRY_XML}") from None


async def _greet(model: Model) -> None:
    request = ModelRequest("", [Message("user", (Text("Say OK."),))], max_tokens=1000)
    await model.reply(request, lambda event: None)


async def _call_tool(model: Model) -> bool:
    reply = await model.reply(ModelRequest("", [_ASK], [_TOOL], max_tokens=1000), lambda event: None)
    results = [ToolResult(block.id, "otter") for block in reply.blocks if isinstance(block, ToolCall)]
    if results:
        blocks = tuple(block for block in reply.blocks if not isinstance(block, Text) or block.text.strip())
        messages = [_ASK, Message("assistant", blocks), Message("user", (*results, Text("Go on.")))]
        await model.reply(ModelRequest("", messages, [_TOOL], max_tokens=1000), lambda event: None)
    return bool(results)
