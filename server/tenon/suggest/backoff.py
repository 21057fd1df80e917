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
        self._last_report = -math.inf

    @property
    def is_waiting(self) -> bool:
        return time.monotonic() < self._until

    def record_failure(self, retry_after: float | None = None) -> bool:
        """Wait longer from now on, and return whether to tell the user."""
        now = time.monotonic()
        should_report = not self._wait and now - self._last_report > QUIET_FOR
        self._wait = min(max(self._wait * 2, FIRST_WAIT, retry_after or 0), LONGEST_WAIT)
        self._until = now + self._wait
        if should_report:
            self._last_report = now
        return should_report

    def record_success(self) -> None:
        self._wait = 0.0
        self._until = 0.0
