"""Where one folder's suggestions come from: a cache, and a service that may be failing."""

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
from tenon.suggest.request import request_suggestion
from tenon.suggest.service import SuggestConnection
from tenon.text.secrets.redactor import PLACEHOLDER

T = TypeVar("T")

logger = logging.getLogger(__name__)


class SuggestionSource:
    """A source lives as long as the choice of service and the stored keys stay the same."""

    def __init__(self, config: SuggestFolderConfig, models: ModelPool, report: Callable[[str], None]) -> None:
        self.cache = SuggestionCache()
        self.backoff = Backoff()
        self._connection = SuggestConnection(config.choice, models, config.root)
        self._report = report

    async def fetch(self, snapshot: CursorSnapshot, context: CompletionContext) -> None:
        """Ask the model for a suggestion, and leave it in the cache."""
        infill = self._connection.choice.infill
        suggestion = await self.with_model(lambda model: request_suggestion(model, context, infill=infill))
        if suggestion is not None:
            self.cache.add(snapshot, "" if PLACEHOLDER.search(suggestion) else suggestion)

    async def with_model(self, work: Callable[[Model], Awaitable[T]]) -> T | None:
        """Return the work's result, or None if the service fails. The user hears of a failure once."""
        try:
            result = await work(await self._connection.model())
        except TenonError as error:
            logger.warning("No suggestion: %s", error)
            retry_after = error.wait if isinstance(error, TransientModelError) else None
            advice = error.advice if isinstance(error, TransientModelError) else ""
            if self.backoff.record_failure(retry_after):
                self._report(f"{error} {advice}".strip())
            return None
        self.backoff.record_success()
        return result

    async def close(self) -> None:
        await self._connection.close()
