"""Opens the model that the settings name, and keeps its connections for the next turn."""

import asyncio
import contextlib
import copy
import importlib
import threading
from concurrent.futures import Future
from functools import cache
from pathlib import Path

from tenon.config.keys import ApiKey, ApiKeyResolver, address, key_variable
from tenon.config.settings import ServiceSettings
from tenon.core.errors import UsageError
from tenon.core.events import Emit
from tenon.models.model import Model

NO_KEY = ApiKey("", "", "Check your cloud credentials and their access to the model.")


@cache
def preload(module: str) -> Future[None]:
    """Start loading a provider's SDK in the background, since that takes seconds."""
    loaded: Future[None] = Future()
    loaded.set_running_or_notify_cancel()

    def load() -> None:
        # A failure shows when the module is imported for use.
        with contextlib.suppress(Exception):
            importlib.import_module(module)
        loaded.set_result(None)

    threading.Thread(target=load, daemon=True).start()
    return loaded


class ModelPool:
    def __init__(self) -> None:
        self.keys = ApiKeyResolver()
        self._open: dict[tuple[ServiceSettings, str, ApiKey | None], Model] = {}  # by address and key too

    def with_keys(self, keys: ApiKeyResolver) -> "ModelPool":
        """Return a pool that shares these connections, and opens new ones with a client's keys."""
        pool = copy.copy(self)
        pool.keys = keys
        return pool

    async def get(self, settings: ServiceSettings, root: Path, emit: Emit | None = None) -> Model:
        """Return the model of these settings. The download of a local one is reported to `emit`."""
        if settings.provider == "replay":
            from tenon.models.replay import ReplayModel

            return ReplayModel(root / Path(settings.model).expanduser())
        service = ServiceSettings(**{name: getattr(settings, name) for name in ServiceSettings.model_fields})
        if service.provider == "local":
            return await self._local(service, emit or (lambda event: None))
        key = await asyncio.to_thread(self.keys.find, service) if key_variable(service) else NO_KEY
        slot = (service, address(service), key)
        if slot not in self._open:
            await asyncio.wrap_future(preload(service.kind.module))
            self._open.setdefault(slot, await asyncio.to_thread(connect, service, key))
        return self._open[slot]

    async def close(self) -> None:
        while self._open:
            _, model = self._open.popitem()
            await model.close()

    async def _local(self, service: ServiceSettings, emit: Emit) -> Model:
        await asyncio.wrap_future(preload(service.kind.module))
        from tenon.models.local.client import LocalModel

        model = self._open.get((service, "", None))
        if not isinstance(model, LocalModel):
            model = LocalModel(service)
            self._open[service, "", None] = model
        await model.start(emit)
        return model


def connect(service: ServiceSettings, key: ApiKey) -> Model:
    """Create the provider's client. This blocks while the SDK loads, so call it in a thread."""
    kind = service.kind
    if kind.key_variable and not address(service):
        raise UsageError(
            f"The provider {service.provider} needs a URL. Set `base_url`, or run `tenon setup`."
        )
    try:
        importlib.import_module(kind.needs or kind.module)
    except ModuleNotFoundError:
        if not kind.needs:
            raise
        raise UsageError(
            f"The provider {service.provider} needs the extra `tenon-ls[{kind.extra}]`. "
            f"In Tenon's clone, install it again with '.[{kind.extra}]' in place of the dot."
        ) from None
    try:
        model: Model = importlib.import_module(kind.module).connect(service, key)
    except ValueError as error:  # such as a proxy's address, or no region
        raise UsageError(f"Cannot connect to {service.provider}: {error}") from None
    return model
