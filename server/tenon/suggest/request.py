"""One request for a suggestion: streamed, stopped as soon as it is complete, and fitted."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, cast

from tenon.core.events import Event, Notice, TextDelta
from tenon.models.model import Model, Stop, TransientModelError
from tenon.suggest.postprocess import fit, is_complete
from tenon.suggest.prompt import MAX_TOKENS, CompletionContext, chat_request, prefix_and_suffix

if TYPE_CHECKING:
    from tenon.models.openai.infill import InfillModel

PATIENCE = 60  # seconds

_FITTED_TO = 4000  # characters on each side


class _Complete(Exception):
    """Leaves the stream, which hangs up."""


@contextlib.asynccontextmanager
async def patiently(model: Model) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(PATIENCE):
            yield
    except TimeoutError:
        raise TransientModelError(
            f"`{model.name}` gave no suggestion in {PATIENCE} seconds.", "Set a quicker `suggest.model`."
        ) from None


async def ask(model: Model, scene: CompletionContext, *, fills: bool) -> str:
    """The text to insert at the cursor. Empty if there is none that fits."""
    before, after = scene.lines_before(_FITTED_TO), scene.after[:_FITTED_TO]
    reply = ""

    def take(event: Event) -> None:
        nonlocal reply
        if isinstance(event, Notice):
            logging.getLogger(__name__).warning("%s", event.text)
        elif isinstance(event, TextDelta):
            reply += event.text
            if is_complete(before, after, reply, scene.language, chat=not fills):
                raise _Complete

    stop: Stop
    try:
        async with patiently(model):
            window = (await model.limits()).window
            if fills:
                prefix, suffix = prefix_and_suffix(scene, window)
                stop = await cast("InfillModel", model).fill(prefix, suffix, MAX_TOKENS, take)
            else:
                stop = (await model.reply(chat_request(scene, window), take)).stop
    except _Complete:
        stop = "end"
    if stop == "refusal":
        return ""
    if stop == "length":  # The last line breaks off anywhere.
        reply = reply.rpartition("\n")[0]
    return fit(before, after, reply, scene.language, chat=not fills) or ""
