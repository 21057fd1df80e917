"""Runs the chat's work beside its input line, and shows each failure there."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from typing import Any

from tenon.core.errors import TenonError
from tenon_cli.views.chat import ChatView

logger = logging.getLogger(__name__)


class Jobs:
    def __init__(self, view: ChatView, on_done: Callable[[], None]) -> None:
        self._view = view
        self._on_done = on_done
        self._running: set[asyncio.Task[None]] = set()

    def start(self, work: Coroutine[Any, Any, object]) -> None:
        job = asyncio.create_task(self._run(work))
        self._running.add(job)
        job.add_done_callback(self._running.discard)

    async def cancel_all(self) -> None:
        for job in self._running:
            job.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    async def _run(self, work: Coroutine[Any, Any, object]) -> None:
        try:
            await work
        except (TenonError, OSError) as error:
            self._view.warn(str(error), "red")
        except Exception as error:
            logger.exception("The chat failed")
            self._view.warn(f"Tenon hit a bug ({error!r}). tenon.log has the details.", "red")
        self._on_done()
