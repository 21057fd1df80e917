"""Whether a model answers, for `tenon setup` and `tenon doctor`."""

import asyncio

from tenon.core.errors import TenonError
from tenon.core.messages import Message, Text
from tenon.models.model import Model, Request, Transient

PATIENCE = 90.0  # seconds; a service may first have to load the model


async def check(model: Model) -> str:
    """Describes the model. Spends a few tokens: only a reply proves the key, the name and the credit."""
    request = Request("", [Message("user", (Text("Say OK."),))], max_tokens=16, quick=True)
    try:
        async with asyncio.timeout(PATIENCE):
            await model.reply(request, lambda event: None)
    except TimeoutError:
        raise TenonError(f"No reply within {PATIENCE:.0f} seconds. Check the service and its URL.") from None
    except Transient as failure:
        raise TenonError(f"{failure} {failure.advice or 'Try again later.'}") from None
    window = (await model.limits()).window
    return f"{model.name or 'The model'} answers" + (
        f", with a window of {window:,} tokens" if window else ""
    )
