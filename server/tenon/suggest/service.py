"""Which service gives suggestions, and the connection to it."""

import asyncio
import contextlib
import math
import time
from dataclasses import dataclass
from pathlib import Path

from tenon.config.keys import COMMAND_KEPT_FOR, ApiKey, address, key_variable, usual_variables
from tenon.config.settings import ServiceSettings, Settings
from tenon.core.errors import UsageError
from tenon.models.model import Model
from tenon.models.providers import ModelPool, connect, preload


@dataclass(frozen=True)
class SuggestServiceChoice:
    service: ServiceSettings
    infill: bool  # The model fills in the middle, and does not chat.
    # The provider's usual variable holds the key of a main service at another address.
    variable_has_other_key: bool


def choose_service(settings: Settings) -> SuggestServiceChoice:
    """Return the service for suggestions. What `[suggest]` leaves out comes from the main service."""
    own = settings.suggest
    provider = own.provider if "provider" in own.model_fields_set else settings.provider
    same_provider = provider == settings.provider
    base_url = own.base_url or (settings.base_url if same_provider else "")
    endpoint = ServiceSettings(provider=provider, base_url=base_url, context_window=None)
    same_endpoint = same_provider and address(endpoint) == address(settings)
    model = settings.model if same_endpoint else ""
    # Other makers' services speak Anthropic's protocol too, and have no Claude.
    if endpoint.kind.quick_model and (not model or model.startswith("claude")):
        model = endpoint.kind.quick_model
    model = own.model or model
    has_own_key = own.api_key_env or own.api_key_command
    key_settings = settings if same_endpoint and not has_own_key else own
    same_model = same_endpoint and model == settings.model
    service = ServiceSettings(
        provider=provider,
        model=model,
        base_url=base_url,
        api_key_env=key_settings.api_key_env,
        api_key_command=key_settings.api_key_command,
        anthropic_workspace=own.anthropic_workspace or key_settings.anthropic_workspace,
        context_window=own.context_window or (settings.context_window if same_model else None),
        api=own.api or (settings.api if same_model else None),
        effort=own.effort,
    )
    main_variable = settings.api_key_env or key_variable(settings)
    shares_variable = same_provider or main_variable == key_variable(endpoint)
    return SuggestServiceChoice(service, own.fill_in_the_middle, shares_variable and not same_endpoint)


class SuggestConnection:
    """The model is opened once. Typing on cancels a request, but not a download or a key command."""

    def __init__(self, choice: SuggestServiceChoice, pool: ModelPool, root: Path) -> None:
        self.choice = choice
        self._pool = pool
        self._root = root
        self._opening: asyncio.Task[Model] | None = None
        self._expires = math.inf
        self._own_model: Model | None = None  # None while the pool's model serves
        self._own_key: ApiKey | None = None

    async def model(self) -> Model:
        opening = self._opening
        if not opening or (opening.done() and (opening.exception() or time.monotonic() > self._expires)):
            opening = asyncio.create_task(self._open())
            self._opening = opening
        return await asyncio.shield(opening)

    async def close(self) -> None:
        opening = self._opening
        if opening:
            self._opening = None
            opening.cancel()
            await asyncio.gather(opening, return_exceptions=True)
        if self._own_model:
            await self._own_model.close()

    async def _open(self) -> Model:
        service = self.choice.service
        if self.choice.infill and not service.kind.has_imitators:
            raise UsageError(
                'Fill-in-the-middle needs `provider = "compatible"` and the `base_url` of such a service '
                "in `[suggest]`. Set them, or turn `fill_in_the_middle` off."
            )
        if not key_variable(service):  # One copy of a local model serves the agent too.
            if service.provider != "local":
                self._expires = 0.0  # The pool closes a connection that nobody asks for any more.
            return await self._pool.get(service, self._root)
        key = await asyncio.to_thread(self._key)
        if service.api_key_command:
            self._expires = time.monotonic() + COMMAND_KEPT_FOR
        if not self._own_model or self._own_key != key:
            await asyncio.wrap_future(preload(service.kind.module))
            old_model = self._own_model
            self._own_model = await asyncio.to_thread(self._connect, key)
            self._own_key = key
            if old_model:
                await old_model.close()
        return self._own_model

    def _key(self) -> ApiKey:
        service = self.choice.service
        if service.api_key_env or service.api_key_command or not self.choice.variable_has_other_key:
            return self._pool.keys.find(service)
        with contextlib.suppress(UsageError):
            key = self._pool.keys.find(service)
            if key.source not in usual_variables(service):
                return key
        # Given no key at all, an SDK would look for one in the environment.
        return ApiKey("none", "`[suggest]`", "Set `api_key_env` or `api_key_command` in `[suggest]`.")

    def _connect(self, key: ApiKey) -> Model:
        if self.choice.infill:
            from tenon.models.openai.infill import InfillModel

            return InfillModel(self.choice.service, key)
        return connect(self.choice.service, key)
