"""Plays replies from a JSON file, for the demo and for trying a front end without a key."""

import asyncio
import json
import re
from pathlib import Path
from typing import Any

from tenon.config.store import read_text
from tenon.core.errors import TenonError, UsageError
from tenon.core.events import Emit, TextDelta
from tenon.core.messages import Text, ToolCall
from tenon.models.model import ModelReply, ModelRequest, TokenLimits
from tenon.models.xml.format import render_call

_SHAPE = '{"version": 1, "replies": [{"text": "…", "calls": [{"tool": "…", "arguments": {…}}]}]}'


def _read_reply(reply: dict[str, Any]) -> tuple[str, list[tuple[str, dict[str, Any]]]]:
    """Return the text of a scripted reply, and the tool and the arguments of each of its calls."""
    text = str(reply.get("text", ""))
    calls = [(call["tool"], dict(call.get("arguments", {}))) for call in reply.get("calls", ())]
    return text, calls


class ReplayModel:
    def __init__(self, script: Path) -> None:
        self.name = "replay"
        try:
            replies = json.loads(read_text(script))["replies"]
            self._replies = [_read_reply(reply) for reply in replies]
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            problem = "No script is named" if script.is_dir() else f"Cannot replay {script} ({error})"
            raise UsageError(f"{problem}. With this provider, `model` names a file like {_SHAPE}.") from None

    async def limits(self) -> TokenLimits:
        return TokenLimits()

    async def names(self) -> tuple[str, ...]:
        return ()

    async def reply(self, request: ModelRequest, emit: Emit) -> ModelReply:
        step = sum(message.role == "assistant" for message in request.messages)
        if step >= len(self._replies):
            problem = "The script has no more replies. Start a new task, or choose another provider."
            raise TenonError(problem).with_fixes("new_task", "choose_provider")
        text, calls = self._replies[step]
        if not request.tools:
            text = "\n\n".join([text, *(render_call(*call) for call in calls)])
            calls = []
        for word in re.findall(r"\S+\s*|\s+", text):
            emit(TextDelta(word))
            await asyncio.sleep(0)
        native = (ToolCall(f"call_{step}_{index}", *call) for index, call in enumerate(calls))
        return ModelReply((Text(text), *native))

    async def close(self) -> None:
        pass
