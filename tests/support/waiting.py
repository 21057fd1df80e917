import asyncio
import time


def _pause(waited):
    """Look often at first, and less often later: a look may start a process or read a whole screen."""
    return min(0.002 + waited / 10, 0.05)


def wait_for(condition, what="the condition", timeout=30):
    """Gives the condition's first true value."""
    start = time.monotonic()
    while not (value := _check(condition)):
        waited = time.monotonic() - start
        assert waited < timeout, f"gave up waiting for {what}"
        time.sleep(_pause(waited))
    return value


async def eventually(condition, what="the condition", timeout=30):
    """`wait_for`, for tests whose event loop must keep running."""
    start = time.monotonic()
    while not (value := _check(condition)):
        waited = time.monotonic() - start
        assert waited < timeout, f"gave up waiting for {what}"
        await asyncio.sleep(_pause(waited))
    return value


def _check(condition):
    """While an editor saves, it may move the file aside for a moment."""
    try:
        return condition()
    except FileNotFoundError:
        return None
