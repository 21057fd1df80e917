"""How much a model takes and gives: as the user set it, the service told it, or a refusal showed it."""

import asyncio
import logging
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from tenon.core.errors import TenonError
from tenon.models.model import Limits, Overflow, Request

ASKING_TIME = 3.0  # seconds
_QUICK_RETRIES, _RETRY_AFTER = 2, 300.0  # for a look-up that failed; then every so many seconds
ROOMY_WINDOW = 16_000  # tokens; in less, a task compacts at almost every file that it reads
USUAL_OUTPUT = 16_384
LARGEST_OUTPUT = 64_000

_OUTPUT_LIMIT = re.compile(
    r"max_(?:completion_|output_)?tokens.*?"
    r"(?:\d > |at most |less than or equal to `?|<= ?|range.{0,30}?\[1, ?)(\d+)"
)
_AFFORDABLE = re.compile(r"can only afford (\d{4,})")  # With less, a reply would be of no use.
_COUNTS_OUTPUT = re.compile(r"max_tokens|in the (?:completion|output)|output tokens")


def tokens(*told: Any) -> int | None:
    """The first of a service's figures that is a count."""
    return next((number for number in told if isinstance(number, int) and number > 1), None)


class Capacity:
    def __init__(
        self, window: int | None, ask: Callable[[], Awaitable[Limits]], most_output: int | None = None
    ) -> None:
        self._limits = Limits(window)
        self._most_output = most_output
        self._ask = ask
        self._asking: asyncio.Task[None] | None = None
        self._failures = 0
        self._ask_again_at: float | None = None

    async def limits(self, *, retry: bool = True) -> Limits:
        """Within a turn, pass `retry=False`: a service that never answers must not slow every step."""
        if retry and self._ask_again_at is not None and time.monotonic() >= self._ask_again_at:
            self._asking = self._ask_again_at = None
        self._asking = self._asking or asyncio.create_task(self._ask_once())
        await asyncio.shield(self._asking)  # a cancelled caller leaves the answer for the next
        return self._limits

    def learn_window(self, window: int) -> None:
        self._limits = replace(self._limits, window=min(window, self._limits.window or window))

    def max_tokens(self, request: Request) -> int:
        window, output = self._limits.window, self._limits.output
        wanted = request.max_tokens or self._most_output or (LARGEST_OUTPUT if output else USUAL_OUTPUT)
        if window:
            wanted = min(wanted, window // (2 if request.max_tokens else 4))
        return max(min(wanted, output or wanted), 1)

    def learn(self, refusal: TenonError, request: Request, asked: int) -> bool:
        """Whether the request may succeed now that it would ask for less."""
        if isinstance(refusal, Overflow):
            if refusal.window:
                self.learn_window(refusal.window)
            if not _COUNTS_OUTPUT.search(str(refusal)):
                return False
        elif (found := _OUTPUT_LIMIT.search(str(refusal)) or _AFFORDABLE.search(str(refusal))) and int(
            found[1]
        ) < asked:
            self._limits = replace(self._limits, output=int(found[1]))
        return self.max_tokens(request) < asked

    def close(self) -> None:
        if self._asking:
            self._asking.cancel()

    async def _ask_once(self) -> None:
        try:
            async with asyncio.timeout(ASKING_TIME):
                told = await self._ask()
        except Exception as error:  # many gateways list no models, or list them in a shape of their own
            logging.getLogger(__name__).info("The service told no limits: %r", error)
            self._failures += 1
            if getattr(getattr(error, "response", None), "status_code", None) != 404:
                self._ask_again_at = time.monotonic() + (
                    _RETRY_AFTER if self._failures > _QUICK_RETRIES else 0
                )
        else:
            self._limits = Limits(self._limits.window or told.window, self._limits.output or told.output)
