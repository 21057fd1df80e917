"""Opens the model that the settings name, and keeps its connections for the next turn."""

import asyncio
import contextlib
import copy
import importlib
import threading
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from tenon.config.keys import ApiKey, ApiKeyResolver, address, key_variable
from tenon.config.settings import ServiceSettings
from tenon.core.client_environment import Fingerprint, environ, fingerprint
from tenon.core.errors import UsageError
from tenon.core.events import Emit
from tenon.models.model import Model

NO_KEY = ApiKey("", "", "Check your cloud credentials and their access to the model.")
_MOST_IDLE = 4  # connections that are kept for a later turn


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


@dataclass
class _Connection:
    model: Model
    users: set[asyncio.Task[Any]] = field(default_factory=set)  # the turns and requests that have not ended


class ModelPool:
    def __init__(self) -> None:
        self.keys = ApiKeyResolver()
        # An SDK takes proxies, certificates, headers and credentials from the variables, so only clients
        # with the same ones share a connection. The most recently used comes last.
        self._open: dict[tuple[ServiceSettings, ApiKey, Fingerprint], _Connection] = {}
        self._local_models: dict[ServiceSettings, Model] = {}  # They are too large to load for each client.

    def with_keys(self, keys: ApiKeyResolver) -> "ModelPool":
        """Return a pool that shares these connections, and opens new ones with a client's keys."""
        pool = copy.copy(self)
        pool.keys = keys
        return pool

    async def get(self, settings: ServiceSettings, root: Path, emit: Emit | None = None) -> Model:
        """Return the model of these settings, which stays open at least until the calling task ends.

        The download of a local model is reported to `emit`.
        """
        if settings.provider == "replay":
            from tenon.models.replay import ReplayModel

            return ReplayModel(root / Path(settings.model).expanduser())
        service = ServiceSettings(**{name: getattr(settings, name) for name in ServiceSettings.model_fields})
        if service.provider == "local":
            return await self._local(service, emit or (lambda event: None))
        key = await asyncio.to_thread(self.keys.find, service) if key_variable(service) else NO_KEY
        slot = (service, key, fingerprint(environ()))
        if slot not in self._open:
            await asyncio.wrap_future(preload(service.kind.module))
            model = await asyncio.to_thread(connect, service, key)
            self._open.setdefault(slot, _Connection(model))
        connection = self._open.pop(slot)
        self._open[slot] = connection
        user = asyncio.current_task()
        assert user
        connection.users.add(user)
        user.add_done_callback(connection.users.discard)
        await self._close_surplus()
        return connection.model

    async def close(self) -> None:
        while self._open:
            _, connection = self._open.popitem()
            await connection.model.close()
        while self._local_models:
            _, model = self._local_models.popitem()
            await model.close()

    async def _close_surplus(self) -> None:
        idle = [slot for slot, connection in self._open.items() if not connection.users]
        surplus = [self._open.pop(slot) for slot in idle[:-_MOST_IDLE]]
        for connection in surplus:
            await connection.model.close()

    async def _local(self, service: ServiceSettings, emit: Emit) -> Model:
        await asyncio.wrap_future(preload(service.kind.module))
        from tenon.models.local.client import LocalModel

        model = self._local_models.get(service)
        if not isinstance(model, LocalModel):
            model = LocalModel(service)
            self._local_models[service] = model
        await model.start(emit)
        return model


def connect(service: ServiceSettings, key: ApiKey) -> Model:
    """Create the provider's client. This blocks while the SDK loads, so call it in a thread."""
    kind = service.kind
    if kind.key_variable and not address(service):
        raise UsageError(
            f"The provider {service.provider} needs a URL. Set `base_url`, or run `tenon setup`."
        ).with_fixes("choose_provider")
    try:
        importlib.import_module(kind.needs or kind.module)
    except ModuleNotFoundError:
        if not kind.needs:
            raise
        raise UsageError(
            f"The provider {service.provider} needs the extra `tenon-ls[{kind.extra}]`. "
            f"In Tenon's clone, install it again with '.[{kind.extra}]' in place of the dot."
        ).with_fixes("choose_provider") from None
    try:
        model: Model = importlib.import_module(kind.module).connect(service, key)
    except ValueError as error:  # such as a proxy's address, or no region
        raise UsageError(f"Cannot connect to {service.provider}: {error}") from None
    return model
