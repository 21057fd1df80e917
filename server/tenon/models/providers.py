"""Opens the model that the settings name, and keeps its connections for the next turn."""

import asyncio
import contextlib
import importlib
import threading
from concurrent.futures import Future
from functools import cache
from pathlib import Path

from tenon.core.settings import Service
from tenon.models.keys import Key, find_key
from tenon.models.model import Model


@cache
def preload(provider: str) -> Future[None]:
    """Starts loading a provider's SDK, which takes seconds, beside whatever comes next."""
    loaded: Future[None] = Future()
    loaded.set_running_or_notify_cancel()

    def load() -> None:
        # A failure shows when the module is imported for use.
        with contextlib.suppress(Exception):
            importlib.import_module(f"tenon.models.{provider}")
        loaded.set_result(None)

    threading.Thread(target=load, daemon=True).start()
    return loaded


class Models:
    def __init__(self) -> None:
        self._open: dict[tuple[Service, Key], Model] = {}

    async def get(self, settings: Service, root: Path) -> Model:
        if settings.provider == "replay":
            from tenon.models.replay import ReplayModel

            return ReplayModel(root / Path(settings.model).expanduser())
        service = Service(**{name: getattr(settings, name) for name in Service.model_fields})
        key = await asyncio.to_thread(find_key, service)
        if (service, key) not in self._open:
            await asyncio.wrap_future(preload(service.provider))
            self._open.setdefault((service, key), await asyncio.to_thread(_connect, service, key))
        return self._open[service, key]

    async def close(self) -> None:
        while self._open:
            await self._open.popitem()[1].close()


def _connect(service: Service, key: Key) -> Model:
    from tenon.models.anthropic import AnthropicModel

    return AnthropicModel(service, key)
