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

LOOKUP_TIMEOUT = 3.0  # seconds
# A look-up that failed is repeated at once so many times, and then after each wait of so many seconds.
_QUICK_RETRIES = 2
_RETRY_AFTER = 300.0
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


def first_count(*figures: Any) -> int | None:
    """Return the first of a service's figures that is a count of tokens."""
    return next((number for number in figures if isinstance(number, int) and number > 1), None)


class TokenLimitTracker:
    def __init__(
        self, service: ServiceSettings, look_up: Callable[[], Awaitable[TokenLimits]], family: Family
    ) -> None:
        # Whether even a quick request needs room for thinking. The providers set it as they learn more.
        self.always_thinks = family.always_thinks
        self._service = service
        self._family = family
        self._limits = TokenLimits(service.context_window)
        self._raised_output = 0
        self._look_up = look_up
        self._lookup_task: asyncio.Task[None] | None = None
        self._failures = 0
        self._retry_time: float | None = None

    async def limits(self, *, retry: bool = True) -> TokenLimits:
        """Return the limits. Pass `retry=False` within a turn, or a silent service slows every step."""
        if retry and self._retry_time is not None and time.monotonic() >= self._retry_time:
            self._lookup_task = None
            self._retry_time = None
        if self._lookup_task is None:
            self._lookup_task = asyncio.create_task(self._look_up_once())
        await asyncio.shield(self._lookup_task)  # A cancelled caller leaves the answer for the next.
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
        if request.quick:
            self.always_thinks = True
        if self.max_tokens(request) == asked:
            return reply
        return _charged_for_both(reply, await attempt())

    def learn(self, refusal: TenonError, request: ModelRequest, asked: int) -> bool:
        """Learn limits from a refusal. Return whether the request may succeed now, by asking for less."""
        reason = str(refusal)
        stated_limit = _OUTPUT_LIMIT.search(reason) or _AFFORDABLE.search(reason)
        if isinstance(refusal, ContextOverflowError):
            if refusal.window:
                self.learn_window(refusal.window)
            if not _COUNTS_OUTPUT.search(reason):
                return False
        elif stated_limit and int(stated_limit[1]) < asked:
            self._limits = replace(self._limits, output=int(stated_limit[1]))
        elif asked == self._raised_output and _COUNTS_OUTPUT.search(reason):
            self._limits = replace(self._limits, output=asked // 2)  # The service took that much before.
        return self.max_tokens(request) < asked

    def close(self) -> None:
        if self._lookup_task:
            self._lookup_task.cancel()

    def _step_tokens(self) -> int:
        at_first = _LISTED_OUTPUT if self._limits.output else self._family.reply_tokens
        wanted = self._service.max_output_tokens or max(at_first, self._raised_output)
        return min(wanted, self._limits.window // 4) if self._limits.window else wanted

    def _may_think(self, request: ModelRequest) -> bool:
        has_effort = request.keeps_effort and self._service.effort is not None
        return self.always_thinks or has_effort or not request.quick

    async def _look_up_once(self) -> None:
        try:
            async with asyncio.timeout(LOOKUP_TIMEOUT):
                listed = await self._look_up()
        except Exception as error:  # many gateways list no models, or list them in a shape of their own
            logging.getLogger(__name__).info("The service told no limits: %r", error)
            self._failures += 1
            response = getattr(error, "response", None)
            if getattr(response, "status_code", None) != 404:
                wait = _RETRY_AFTER if self._failures > _QUICK_RETRIES else 0
                self._retry_time = time.monotonic() + wait
        else:
            window = self._limits.window or listed.window
            output = self._limits.output or listed.output
            self._limits = TokenLimits(window, output)


def _charged_for_both(first: ModelReply, second: ModelReply) -> ModelReply:
    cost = None if second.cost is None else second.cost + (first.cost or 0)
    searches = first.searches + second.searches
    return replace(second, usage=first.usage + second.usage, cost=cost, searches=searches)
