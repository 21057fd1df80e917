"""Runs the event loop, and hands it the signals that stop a turn, or Tenon."""

import asyncio
import signal
import sys
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

Result = TypeVar("Result")


def run_async(work: Coroutine[Any, Any, Result]) -> Result:
    """Run a coroutine. Unlike `asyncio.run`, this does not wait for threads whose work was cancelled."""
    return asyncio.new_event_loop().run_until_complete(work)


def handle_signals(interrupt: Callable[[], None], terminate: Callable[[], None]) -> None:
    loop = asyncio.get_running_loop()
    if sys.platform == "win32":
        signal.signal(signal.SIGINT, lambda *_: loop.call_soon_threadsafe(interrupt))
    else:
        loop.add_signal_handler(signal.SIGINT, interrupt)
        loop.add_signal_handler(signal.SIGTERM, terminate)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup ignores it.
            loop.add_signal_handler(signal.SIGHUP, terminate)
