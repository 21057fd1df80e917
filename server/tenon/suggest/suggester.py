"""One folder's suggestions: from memory where possible, else from a service that may be failing."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from tenon.core.errors import TenonError
from tenon.models.model import Model, TransientModelError
from tenon.models.providers import ModelPool
from tenon.suggest.backoff import Backoff
from tenon.suggest.cache import CursorSnapshot, SuggestionCache
from tenon.suggest.folder_config import SuggestFolderConfig
from tenon.suggest.prompt import CompletionContext
from tenon.suggest.request import ask
from tenon.suggest.service import SuggestConnection
from tenon.text.secrets.redactor import PLACEHOLDER

DEBOUNCE = 0.075  # seconds

T = TypeVar("T")

logger = logging.getLogger(__name__)


class Suggester:
    """Lives as long as the choice of service and the stored keys stay the same."""

    def __init__(self, folder: SuggestFolderConfig, models: ModelPool, report: Callable[[str], None]) -> None:
        self.memory = SuggestionCache()
        self.backoff = Backoff()
        self._connection = SuggestConnection(folder.choice, models, folder.root)
        self._report = report

    async def fetch(
        self, spot: CursorSnapshot, scene: Callable[[], Awaitable[CompletionContext]], *, debounced: bool
    ) -> None:
        """Leaves the suggestion in `memory`."""
        if debounced:
            await asyncio.sleep(DEBOUNCE)
        fills = self._connection.choice.fills
        shown = await scene()
        suggestion = await self.use(lambda model: ask(model, shown, fills=fills))
        if suggestion is not None:
            self.memory.keep(spot, "" if PLACEHOLDER.search(suggestion) else suggestion)

    async def use(self, work: Callable[[Model], Awaitable[T]]) -> T | None:
        """None if the service fails, which the user is told once."""
        try:
            result = await work(await self._connection.model())
        except TenonError as error:
            logger.warning("No suggestion: %s", error)
            wait, advice = (
                (error.wait, error.advice) if isinstance(error, TransientModelError) else (None, "")
            )
            if self.backoff.failed(wait):
                self._report(f"{error} {advice}".strip())
            return None
        self.backoff.worked()
        return result

    async def close(self) -> None:
        await self._connection.close()
