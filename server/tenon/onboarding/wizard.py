"""Asks for a provider, a model and a key, and checks them. Nothing is saved until the model has answered."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from tenon.config.config_file import ConfigFile
from tenon.config.directories import data_dir
from tenon.config.keys import (
    STORED,
    ApiKey,
    ApiKeyResolver,
    address,
    checked,
    is_imitator,
    key_variable,
    usual_variables,
)
from tenon.config.providers import OFFERED, PRESETS
from tenon.config.settings import ServiceSettings, ToolFormat
from tenon.config.store import require_writable
from tenon.core.errors import TenonError, UsageError
from tenon.models.account_errors import WHERE_WORKSPACES_ARE, WORKSPACE_ID, AnthropicWorkspaceError
from tenon.models.defaults import default_model
from tenon.models.providers import preload
from tenon.onboarding.model_check import LoadingDisplay, check_model, list_models
from tenon.onboarding.services import KEY_SETTINGS, URL, base_url_in, save_key, save_service
from tenon.text.display import one_line

_MOST_MODELS_LISTED = 40


class SetupDialog(Protocol):
    """A front end's way to talk with the user."""

    is_interactive: bool  # False if a script gives the answers, so that nothing can be asked twice

    def say(self, text: str) -> None: ...
    def warn(self, text: str) -> None: ...
    async def ask(self, prompt: str, *, hidden: bool = False) -> str: ...


@dataclass(frozen=True)
class _KeyChoice:
    service: ServiceSettings  # as it should be saved with this key
    key: ApiKey | None  # None for a provider that takes none
    should_store: bool


class SetupWizard:
    def __init__(self, root: Path, dialog: SetupDialog, show_loading: LoadingDisplay) -> None:
        self._root = root
        self._dialog = dialog
        self._show_loading = show_loading
        self._config = ConfigFile()

    async def run(self) -> None:
        dialog = self._dialog
        require_writable(self._config.path.resolve().parent)
        require_writable(data_dir())
        service = self._saved_service()
        while True:
            service = await self._ask_service(service)
            try:
                choice = await self._ask_key(service)
                service = choice.service
                if choice.key and dialog.is_interactive and not (service.model or default_model(service)):
                    service = _changed(service, model=await self._pick_model(service, choice.key))
                dialog.say("Checking…")
                service = await self._check(service, choice.key)
                break
            except TenonError as error:
                if not dialog.is_interactive:
                    error_type = UsageError if isinstance(error, UsageError) else TenonError
                    raise error_type(f"{error} Nothing was saved.") from None
                dialog.warn(f"{error}\nNothing was saved. Try again, or leave with Ctrl-C.\n")
        if choice.key and choice.should_store:
            dialog.say(await save_key(service, choice.key.secret))
        dialog.say("\n".join(save_service(self._config, service)))

    def _saved_service(self) -> ServiceSettings:
        provider = self._config.get("provider") or "anthropic"
        if provider not in OFFERED:
            return _defaults_for("anthropic")
        saved = {name: self._config.get(name) for name in ("model", "base_url", *KEY_SETTINGS)}
        return _changed(_defaults_for(provider), **saved)

    async def _ask_service(self, previous: ServiceSettings) -> ServiceSettings:
        provider = await self._ask_provider(previous.provider)
        service = previous if provider == previous.provider else _defaults_for(provider)
        preload(service.kind.module)
        if provider == "local":
            return _changed(service, model=await self._ask_local_model(service.model))
        model = await self._ask_model(service)
        if key_variable(service):  # Otherwise the cloud's own settings say where it is.
            service = await self._ask_url(service)
        return _changed(service, model=model)

    async def _ask_provider(self, default: str) -> str:
        by_answer = {}
        for number, (name, provider) in enumerate(OFFERED.items(), 1):
            self._dialog.say(f"{number:>3}. {name:<10} {provider.description}")
            by_answer[str(number)] = name
            by_answer[name] = name
        answer = await self._ask_until_valid(
            "Provider", default, lambda text: text.lower() in by_answer, "a number or a name from the list"
        )
        return by_answer[answer.lower()]

    async def _ask_local_model(self, default: str) -> str:
        self._dialog.say("Name a GGUF file or a Hugging Face repository, or press Enter for the default.")
        model = await self._ask("Model", default)
        path = Path(model).expanduser()
        return str(path.absolute()) if path.is_file() else model

    async def _ask_model(self, service: ServiceSettings) -> str:
        usual_model = service.model or default_model(service)
        if usual_model:
            hint = f" [{one_line(usual_model)}]"
        elif key_variable(service):
            hint = " (Enter lists them after the key)"
        else:
            hint = ""
        # A default is not written down, so that it moves on with Tenon.
        return await self._dialog.ask(f"Model{hint}: ") or service.model

    async def _ask_url(self, service: ServiceSettings) -> ServiceSettings:
        wanted = "a URL that starts with http:// or https://"
        url = await self._ask_until_valid("URL", address(service), URL.fullmatch, wanted)
        url = base_url_in(url, service)
        defaults = _defaults_for(service.provider)
        if url != address(service):
            service = defaults  # The old key belongs to the old address.
        built_in_url = PRESETS.get(service.provider, service.kind).url
        # An editor started from the desktop would not see an address that comes from the shell.
        is_implied = url == built_in_url and url == address(defaults)
        return _changed(service, base_url="" if is_implied else url)

    async def _ask_key(self, service: ServiceSettings) -> _KeyChoice:
        if not key_variable(service):
            return _KeyChoice(service, None, should_store=False)
        existing = await asyncio.to_thread(_existing_key, service)
        if existing and existing.secret:
            hint = f"Enter keeps the one from {existing.source}"
        elif is_imitator(service):
            hint = "hidden; Enter for none"
            existing = ApiKey("", "", "Give one to `tenon setup`.")
        else:
            hint = "hidden"
        typed = await self._dialog.ask(f"API key ({hint}): ", hidden=True)
        if typed:
            key = checked(ApiKey(typed, "your answer", "Copy it again."))
            return _KeyChoice(_changed(service, api_key_env="", api_key_command=""), key, should_store=True)
        if not existing:
            raise UsageError(f"{address(service)} needs a key.")
        # Storing a key again moves it from the file to the keychain.
        should_store = bool(existing.secret) and existing.source in (STORED, *usual_variables(service))
        return _KeyChoice(service, existing, should_store)

    async def _pick_model(self, service: ServiceSettings, key: ApiKey) -> str:
        names = sorted(await list_models(service, key))
        if len(names) == 1:
            return names[0]
        prompt = "Model, by its number or name: " if names else "The service lists no models. Model: "
        listed = names
        while True:
            for number, name in enumerate(listed[:_MOST_MODELS_LISTED], 1):
                self._dialog.say(f"{number:>3}. {one_line(name)}")
            left_out = len(listed) - _MOST_MODELS_LISTED
            if left_out > 0:
                self._dialog.say(f"… and {left_out} more. Type a part of a name to narrow the list.")
            answer = await self._dialog.ask(prompt)
            by_number = {str(number): name for number, name in enumerate(listed, 1)}
            listed = [name for name in names if answer.lower() in name.lower()]
            if answer in by_number or answer in names or not listed:
                return by_number.get(answer, answer)

    async def _check(self, service: ServiceSettings, key: ApiKey | None) -> ServiceSettings:
        """Try the model, and return the service with the workspace that its key needs, if any."""
        tool_format: ToolFormat = "xml" if self._config.get("tool_format") == "xml" else "native"
        saved_workspace = self._config.get("anthropic_workspace")
        untried = [saved_workspace] if WORKSPACE_ID.fullmatch(saved_workspace) else []
        workspace = ""  # The saved one may belong to an earlier key, so the first try goes without it.
        while True:
            service = _changed(service, anthropic_workspace=workspace)
            try:
                report = await check_model(service, key, self._root, tool_format, self._show_loading)
            except AnthropicWorkspaceError:
                if service.provider != "anthropic":
                    raise
                workspace = untried.pop() if untried else await self._ask_workspace(refused=workspace)
                if not workspace:
                    raise
            else:
                self._dialog.say("\n".join([f"{report.summary}.", *report.notes]))
                return service

    async def _ask_workspace(self, refused: str) -> str:
        """Return the id that the user types, or an empty string if they give none."""
        problem = f"The key cannot use {refused}." if refused else "The key reaches several workspaces."
        self._dialog.say(f"{problem} {WHERE_WORKSPACES_ARE}")
        return await self._ask_until_valid(
            "Workspace", "", lambda text: not text or WORKSPACE_ID.fullmatch(text), "an id like wrkspc_…"
        )

    async def _ask(self, label: str, default: str) -> str:
        prompt = f"{label} [{one_line(default)}]: " if default else f"{label}: "
        return await self._dialog.ask(prompt) or default

    async def _ask_until_valid(
        self, label: str, default: str, is_valid: Callable[[str], object], wanted: str
    ) -> str:
        while True:
            answer = await self._ask(label, default)
            if is_valid(answer):
                return answer
            # The answer is not repeated: it may be a key on the wrong line.
            if not self._dialog.is_interactive:
                raise UsageError(f"{label} must be {wanted}. Nothing was saved.")
            self._dialog.warn(f"Type {wanted}.")


def _existing_key(service: ServiceSettings) -> ApiKey | None:
    """Return the key that the service has already. This may run a command, so call it in a thread."""
    try:
        key = ApiKeyResolver().find(service)
    except UsageError:
        return None
    is_from_shell = key.source in usual_variables(service)
    if is_from_shell and address(service) != address(_defaults_for(service.provider)):
        return None  # The variable holds another service's key.
    return key


def _defaults_for(provider: str) -> ServiceSettings:
    return ServiceSettings.model_validate({"provider": provider})


def _changed(service: ServiceSettings, **settings: str) -> ServiceSettings:
    return service.model_copy(update=settings)
