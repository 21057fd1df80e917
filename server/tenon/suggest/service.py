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
    fills: bool  # in the middle, and does not chat
    withheld: bool  # the provider's usual variable holds the key of a main service at another address


def choose_service(settings: Settings) -> SuggestServiceChoice:
    own = settings.suggest
    provider = own.provider if "provider" in own.model_fields_set else settings.provider
    same_provider = provider == settings.provider
    base_url = own.base_url or (settings.base_url if same_provider else "")
    place = ServiceSettings(provider=provider, base_url=base_url, context_window=None)
    same_place = same_provider and address(place) == address(settings)
    model = settings.model if same_place else ""
    # Other makers' services speak Anthropic's protocol too, and have no Claude.
    if place.kind.quick_model and (not model or model.startswith("claude")):
        model = place.kind.quick_model
    model = own.model or model
    keyed = settings if same_place and not (own.api_key_env or own.api_key_command) else own
    same_model = same_place and model == settings.model
    service = ServiceSettings(
        provider=provider,
        model=model,
        base_url=base_url,
        api_key_env=keyed.api_key_env,
        api_key_command=keyed.api_key_command,
        anthropic_workspace=own.anthropic_workspace or keyed.anthropic_workspace,
        context_window=own.context_window or (settings.context_window if same_model else None),
        api=own.api or (settings.api if same_model else None),
        effort=own.effort,
    )
    main_variable = settings.api_key_env or key_variable(settings)
    shares_variable = same_provider or main_variable == key_variable(place)
    return SuggestServiceChoice(service, own.fill_in_the_middle, shares_variable and not same_place)


class SuggestConnection:
    """Opens the model once. Typing on cancels a request, but not a download or a key command."""

    def __init__(self, choice: SuggestServiceChoice, shared: ModelPool, root: Path) -> None:
        self.choice = choice
        self._shared = shared
        self._root = root
        self._opening: asyncio.Task[Model] | None = None
        self._expires = math.inf
        self._own: tuple[ApiKey, Model] | None = None

    async def model(self) -> Model:
        opening = self._opening
        if not opening or (opening.done() and (opening.exception() or time.monotonic() > self._expires)):
            opening = self._opening = asyncio.create_task(self._open())
        return await asyncio.shield(opening)

    async def close(self) -> None:
        if opening := self._opening:
            self._opening = None
            opening.cancel()
            await asyncio.gather(opening, return_exceptions=True)
        if self._own:
            await self._own[1].close()

    async def _open(self) -> Model:
        service = self.choice.service
        if self.choice.fills and not service.kind.has_imitators:
            raise UsageError(
                'Fill-in-the-middle needs `provider = "openai"` and the `base_url` of a compatible service '
                "in `[suggest]`. Set them, or turn `fill_in_the_middle` off."
            )
        if not key_variable(service):  # One copy of a local model serves the agent too.
            return await self._shared.get(service, self._root)
        key = await asyncio.to_thread(self._key)
        if service.api_key_command:
            self._expires = time.monotonic() + COMMAND_KEPT_FOR
        if not self._own or self._own[0] != key:
            await asyncio.wrap_future(preload(service.kind.module))
            old, self._own = self._own, (key, await asyncio.to_thread(self._connect, key))
            if old:
                await old[1].close()
        return self._own[1]

    def _key(self) -> ApiKey:
        service = self.choice.service
        if service.api_key_env or service.api_key_command or not self.choice.withheld:
            return self._shared.keys.find(service)
        with contextlib.suppress(UsageError):
            if (stored := self._shared.keys.find(service)).source not in usual_variables(service):
                return stored
        # Given no key at all, an SDK would look for one in the environment.
        return ApiKey("none", "`[suggest]`", "Set `api_key_env` or `api_key_command` in `[suggest]`.")

    def _connect(self, key: ApiKey) -> Model:
        if self.choice.fills:
            from tenon.models.openai.infill import InfillModel

            return InfillModel(self.choice.service, key)
        return connect(self.choice.service, key)
