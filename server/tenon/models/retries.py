"""Trying again: visible, cancellable and bounded."""

import asyncio
import itertools
import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from tenon.core.errors import TenonError
from tenon.core.events import Emit, Retrying
from tenon.models.model import TransientModelError

FIRST_WAIT = 0.5
LONGEST_BACKOFF = 20.0
LONGEST_ASKED_WAIT = 300.0

T = TypeVar("T")


async def with_retries(attempt: Callable[[], Awaitable[T]], emit: Emit) -> T:
    for number in itertools.count(1):
        try:
            return await attempt()
        except TransientModelError as failure:
            advice = failure.advice or "The task is saved: continue it later."
            if number >= failure.attempts:
                problem = f"{failure} Gave up after {number} attempts. {advice}"
                raise TenonError(problem).with_fixes(*failure.fixes) from None
            wait = failure.wait
            if wait is None:
                wait = min(FIRST_WAIT * 2 ** (number - 1), LONGEST_BACKOFF) * random.uniform(0.8, 1)
            elif wait > LONGEST_ASKED_WAIT:
                raise TenonError(
                    f"{failure} It asks for a wait of {wait / 60:.0f} minutes. {advice}"
                ).with_fixes(*failure.fixes) from None
            emit(Retrying(str(failure), round(wait, 1), number))
            await asyncio.sleep(wait)
    raise AssertionError("unreachable")
