import asyncio
import time

_PAUSE = 0.01


def wait_for(condition, what="the condition", timeout=30):
    """Gives the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(_PAUSE)
    return value


async def eventually(condition, what="the condition", timeout=30):
    """`wait_for`, for tests whose event loop must keep running."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        await asyncio.sleep(_PAUSE)
    return value
