"""How much a model takes and gives: as the user set it, the service told it, or a refusal showed it."""

import asyncio
import logging
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from tenon.config.settings import ServiceSettings
from tenon.core.errors import TenonError
from tenon.models.families import Family
from tenon.models.model import ContextOverflowError, ModelReply, ModelRequest, TokenLimits

ASKING_TIME = 3.0  # seconds
_QUICK_RETRIES, _RETRY_AFTER = 2, 300.0  # for a look-up that failed; then every so many seconds
ROOMY_WINDOW = 16_000  # tokens; in less, a task compacts at almost every file that it reads
_LISTED_OUTPUT = 64_000  # tokens; the most that a reply is given at first where the service tells its limit
_LARGEST_OUTPUT = 128_000  # the most after replies were cut off
_THINKING_ROOM = 25_000  # beside a short answer, as OpenAI's guide to reasoning advises

_OUTPUT_LIMIT = re.compile(
    r"max_(?:completion_|output_)?tokens.*?"
    r"(?:\d > |at most |less than or equal to `?|<= ?|range.{0,30}?\[1, ?)(\d+)"
)
_AFFORDABLE = re.compile(r"can only afford (\d{4,})")  # With less, a reply would be of no use.
_COUNTS_OUTPUT = re.compile(r"max_tokens|in the (?:completion|output)|output tokens")


def tokens(*told: Any) -> int | None:
    """The first of a service's figures that is a count."""
    return next((number for number in told if isinstance(number, int) and number > 1), None)


class TokenLimitTracker:
    def __init__(
        self, service: ServiceSettings, ask: Callable[[], Awaitable[TokenLimits]], family: Family
    ) -> None:
        self.always_thinks = family.always_thinks
        self._service = service
        self._family = family
        self._limits = TokenLimits(service.context_window)
        self._raised_output = 0
        self._ask = ask
        self._asking: asyncio.Task[None] | None = None
        self._failures = 0
        self._ask_again_at: float | None = None

    async def limits(self, *, retry: bool = True) -> TokenLimits:
        """Within a turn, pass `retry=False`: a service that never answers must not slow every step."""
        if retry and self._ask_again_at is not None and time.monotonic() >= self._ask_again_at:
            self._asking = self._ask_again_at = None
        self._asking = self._asking or asyncio.create_task(self._ask_once())
        await asyncio.shield(self._asking)  # a cancelled caller leaves the answer for the next
        return replace(self._limits, window=self._limits.window or self._family.window)

    def learn_window(self, window: int) -> None:
        self._limits = replace(self._limits, window=min(window, self._limits.window or window))

    def max_tokens(self, request: ModelRequest) -> int:
        """Return the output limit to ask for. Every service counts thinking against it."""
        wanted = self._step_tokens()
        if request.max_tokens:
            window = self._limits.window
            answer = min(request.max_tokens, window // 2) if window else request.max_tokens
            room = _THINKING_ROOM if self._may_think(request) else 0
            wanted = max(answer, min(answer + room, wanted))
        return max(min(wanted, self._limits.output or wanted), 1)

    async def reply_with_room(
        self, request: ModelRequest, attempt: Callable[[], Awaitable[ModelReply]]
    ) -> ModelReply:
        """Make the attempt, and give later ones more room if it was cut off.

        A request for a short answer is repeated here. A step of a task is repeated by the task's loop.
        """
        reply = await attempt()
        if reply.stop != "length":
            return reply
        asked = self.max_tokens(request)
        if request.max_tokens is None:
            self._raised_output = min(asked * 2, _LARGEST_OUTPUT)
            return replace(reply, limit_raised=self.max_tokens(request) > asked)
        if not reply.is_cut_while_thinking:
            return reply
        self.always_thinks |= request.quick
        if self.max_tokens(request) == asked:
            return reply
        return _charged_for_both(reply, await attempt())

    def learn(self, refusal: TenonError, request: ModelRequest, asked: int) -> bool:
        """Whether the request may succeed now that it would ask for less."""
        if isinstance(refusal, ContextOverflowError):
            if refusal.window:
                self.learn_window(refusal.window)
            if not _COUNTS_OUTPUT.search(str(refusal)):
                return False
        elif (found := _OUTPUT_LIMIT.search(str(refusal)) or _AFFORDABLE.search(str(refusal))) and int(
            found[1]
        ) < asked:
            self._limits = replace(self._limits, output=int(found[1]))
        elif asked == self._raised_output and _COUNTS_OUTPUT.search(str(refusal)):
            self._limits = replace(self._limits, output=asked // 2)  # The service took that much before.
        return self.max_tokens(request) < asked

    def close(self) -> None:
        if self._asking:
            self._asking.cancel()

    def _step_tokens(self) -> int:
        at_first = _LISTED_OUTPUT if self._limits.output else self._family.reply_tokens
        wanted = self._service.max_output_tokens or max(at_first, self._raised_output)
        return min(wanted, self._limits.window // 4) if self._limits.window else wanted

    def _may_think(self, request: ModelRequest) -> bool:
        has_effort = request.keeps_effort and self._service.effort is not None
        return self.always_thinks or has_effort or not request.quick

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
            self._limits = TokenLimits(self._limits.window or told.window, self._limits.output or told.output)


def _charged_for_both(first: ModelReply, second: ModelReply) -> ModelReply:
    cost = None if second.cost is None else second.cost + (first.cost or 0)
    return replace(second, usage=first.usage + second.usage, cost=cost)
