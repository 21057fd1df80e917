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

TIMEOUT = 60  # seconds

_FITTED_TO = 4000  # characters on each side


class _SuggestionComplete(Exception):
    """Raised to leave the stream early, which hangs up."""


@contextlib.asynccontextmanager
async def with_timeout(model: Model) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(TIMEOUT):
            yield
    except TimeoutError:
        raise TransientModelError(
            f"`{model.name}` gave no suggestion in {TIMEOUT} seconds.", "Set a quicker `suggest.model`."
        ) from None


async def request_suggestion(model: Model, context: CompletionContext, *, infill: bool) -> str:
    """Return the text to insert at the cursor, or an empty string if there is none that fits."""
    before = context.lines_before(_FITTED_TO)
    after = context.after[:_FITTED_TO]
    reply = ""

    def on_event(event: Event) -> None:
        nonlocal reply
        if isinstance(event, Notice):
            logging.getLogger(__name__).warning("%s", event.text)
        elif isinstance(event, TextDelta):
            reply += event.text
            if is_complete(before, after, reply, context.language, chat=not infill):
                raise _SuggestionComplete

    stop: Stop
    try:
        async with with_timeout(model):
            window = (await model.limits()).window
            if infill:
                prefix, suffix = prefix_and_suffix(context, window)
                stop = await cast("InfillModel", model).fill(prefix, suffix, MAX_TOKENS, on_event)
            else:
                stop = (await model.reply(chat_request(context, window), on_event)).stop
    except _SuggestionComplete:
        stop = "end"
    if stop == "refusal":
        return ""
    if stop == "length":  # The last line breaks off anywhere.
        reply = reply.rpartition("\n")[0]
    return fit(before, after, reply, context.language, chat=not infill) or ""
