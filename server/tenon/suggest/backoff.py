"""Leaves a failing service alone for a while, and tells the user once."""

import math
import time

FIRST_WAIT = 2.0
LONGEST_WAIT = 300.0
QUIET_FOR = 600.0  # so that a service that fails now and then does not nag


class Backoff:
    def __init__(self) -> None:
        self._wait = 0.0
        self._until = 0.0
        self._told = -math.inf

    @property
    def waiting(self) -> bool:
        return time.monotonic() < self._until

    def failed(self, asked_wait: float | None = None) -> bool:
        """Whether to tell the user."""
        now = time.monotonic()
        news = not self._wait and now - self._told > QUIET_FOR
        self._wait = min(max(self._wait * 2, FIRST_WAIT, asked_wait or 0), LONGEST_WAIT)
        self._until = now + self._wait
        if news:
            self._told = now
        return news

    def worked(self) -> None:
        self._wait = self._until = 0.0
