"""Leads an editor through the choice of a service. Nothing is saved until the model has answered.

The editor sends all the answers that it has so far, and learns what to ask for next.
"""

import asyncio
import contextlib
from dataclasses import dataclass
from typing import Literal

from tenon.agent.agent import Agent
from tenon.config.config_file import ConfigFile
from tenon.config.keys import ApiKey, ApiKeyResolver, address, key_variable, usual_variables
from tenon.config.providers import OFFERED
from tenon.config.settings import Settings, load_settings
from tenon.core.client_environment import use_environ
from tenon.core.errors import ApiKeyError, TenonError, UsageError
from tenon.models.account_errors import AnthropicWorkspaceError
from tenon.models.defaults import known_models
from tenon.models.providers import preload
from tenon.onboarding.model_check import check_model, list_models
from tenon.onboarding.services import KEY_SETTINGS, URL, base_url_in, save_key, save_service
from tenon.text.display import one_line

NextStep = Literal["url", "key", "model", "done"]

_ASK_URL = "The service's address, such as http://localhost:8080/v1."
_ASK_LOCAL_MODEL = "Name a GGUF file or a Hugging Face repository, or leave it empty for the default."


@dataclass(frozen=True)
class SetupAnswers:
    """What the user has answered. None stands for a question that has not been asked."""

    provider: str
    url: str | None = None
    key: str | None = None
    model: str | None = None


@dataclass(frozen=True)
class SetupStep:
    next: NextStep
    message: str  # the question, why the last try failed, or what the model can do
    url: str  # where the key goes, or the address to suggest
    base_url: str  # the setting; empty for the provider's own address
    model: str
    models: tuple[str, ...]
    same_service: bool  # It is the one in use, whose other settings still apply.


async def next_setup_step(agent: Agent, answers: SetupAnswers, *, save: bool) -> SetupStep:
    """Try what is known of the service. With `save`, a service that works is saved as by `tenon setup`."""
    agent.client.require_user("set up a model service")
    if answers.provider not in OFFERED:
        raise UsageError(f"There is no provider {one_line(answers.provider)}. Choose from the list.")
    with use_environ(agent.client.environment):
        setup = await asyncio.to_thread(_EditorSetup, agent, answers)
        return await setup.next_step(save=save)


class _EditorSetup:
    def __init__(self, agent: Agent, answers: SetupAnswers) -> None:
        """Find the settings that a turn would have after this choice. This reads the disk."""
        self._agent = agent
        self._answers = answers
        self._models: tuple[str, ...] = ()
        self._current = agent.settings()
        is_current = answers.provider == self._current.provider
        self._service = self._current if is_current else self._settings_with()
        self._old_address = address(self._service)
        if answers.url and URL.fullmatch(answers.url):
            url = base_url_in(answers.url, self._service)
            if url != self._old_address:
                self._service = self._settings_with(base_url=url)

    async def next_step(self, *, save: bool) -> SetupStep:
        service = self._service
        model = self._answers.model
        url_question = self._url_question()
        if url_question:
            return self._step("url", url_question, url=self._answers.url or self._suggested_url())
        if service.provider == "local":  # Trying it would begin a download, which a turn shows better.
            if model is None:
                return self._step("model", _ASK_LOCAL_MODEL)
            return await self._finish("The next turn loads the model.", save=save)
        self._require_no_foreign_key_setting()
        try:
            key = await asyncio.to_thread(self._key)
        except ApiKeyError as error:
            return self._step("key", str(error))
        await asyncio.wrap_future(preload(service.kind.module))
        listed = await list_models(service, key) if key else ()
        self._models = listed or known_models(service)
        if model is None and self._models:
            return self._step("model", "Choose the model. Tenon tries it before anything is saved.")
        # A service that lists no models is tried without a name, which shows a wrong address or key.
        step = await self._try(key, has_list=bool(listed))
        if model is None and step.next in ("model", "done"):
            return self._step("model", "The service lists no models. Type the name of one.")
        return await self._finish(step.message, save=save) if step.next == "done" else step

    def _settings_with(self, **changes: str) -> Settings:
        """Return the settings of an editor that names only the new service. The files' settings count too."""
        tool_format = self._current.tool_format
        editor = {"provider": self._answers.provider, "tool_format": tool_format, **changes}
        settings, _ = load_settings(self._agent.root, editor)
        return settings

    def _url_question(self) -> str:
        typed = self._answers.url
        if typed is not None:
            return "" if URL.fullmatch(typed) else "The address must start with http:// or https://."
        # An editor that sends a key at once wants it for the address in use.
        if not key_variable(self._service) or (self._answers.key and self._old_address):
            return ""
        if self._old_address and not self._suggested_url():
            return ""
        own_url = OFFERED[self._answers.provider].url
        return f"The service's address. The provider's own is {own_url}." if own_url else _ASK_URL

    def _suggested_url(self) -> str:
        """Return the address that the user has set for this provider, or for none yet."""
        editor = self._agent.client.editor_settings
        if not editor.get("provider") or self._answers.provider == "compatible":
            return str(editor.get("base_url") or self._service.base_url)
        return self._service.base_url

    def _require_no_foreign_key_setting(self) -> None:
        for name in KEY_SETTINGS:
            if getattr(self._service, name) and address(self._service) != self._old_address:
                raise UsageError(
                    f"`{name}` in config.toml would send its key to {address(self._service)} too. "
                    "Remove it, or change `base_url` there. Nothing was saved."
                )

    def _key(self) -> ApiKey | None:
        """Return the key that a turn would send. This may run a command, so call it in a thread."""
        service = self._service
        if not key_variable(service):
            return None
        url = address(service)
        typed = self._answers.key
        keys = ApiKeyResolver({(service.provider, url): typed}) if typed else self._agent.client.keys
        try:
            key = keys.find(service)
        except ApiKeyError as error:
            if error.key_problem == "missing":
                raise ApiKeyError(f"{url} needs an API key.", "missing") from None
            raise
        is_new_address = url not in (self._old_address, OFFERED[service.provider].url)
        if key.secret and key.source in usual_variables(service) and is_new_address:
            raise ApiKeyError(
                f"{key.source} may be another service's key. Give the key of {url}, or type none.", "missing"
            )
        if typed and key.secret != typed:
            raise UsageError(f"The settings take the key from {key.source}. Change it there.")
        return ApiKey(key.secret, key.source, remedy="Paste its key.")

    async def _try(self, key: ApiKey | None, *, has_list: bool) -> SetupStep:
        service = self._chosen()
        try:
            report = await check_model(
                service, key, self._agent.root, service.tool_format, lambda: contextlib.nullcontext(_ignore)
            )
        except AnthropicWorkspaceError:
            if service.provider != "anthropic" or service.anthropic_workspace:
                raise
            return self._step("done", "The key reaches several workspaces. The first turn asks for one.")
        except TenonError as error:
            if key is None:
                raise  # Only the cloud's own settings can change its address and its credentials.
            if "set_key" in error.fixes:
                return self._step("key", str(error))
            # A wrong path is answered like a wrong model, but then the list of models is missing too.
            suspects = error.fixes if service.model and not has_list else error.fixes[:1]
            return self._step("url" if "choose_provider" in suspects else "model", str(error))
        return self._step("done", " ".join([f"{report.summary}.", *report.notes]))

    async def _finish(self, message: str, *, save: bool) -> SetupStep:
        notes = [message]
        if save:
            config = await asyncio.to_thread(ConfigFile)
            if self._answers.key:
                notes.append(await save_key(self._service, self._answers.key))
            notes += await asyncio.to_thread(save_service, config, self._chosen())
        return self._step("done", " ".join(notes))

    def _chosen(self) -> Settings:
        return self._service.model_copy(update={"model": self._answers.model or ""})

    def _step(self, next_step: NextStep, message: str, url: str | None = None) -> SetupStep:
        service = self._service
        return SetupStep(
            next=next_step,
            message=message,
            url=address(service) if url is None else url,
            base_url=service.base_url,
            model=service.model if self._answers.model is None else self._answers.model,
            models=self._models,
            same_service=service is self._current,
        )


def _ignore(event: object) -> None:
    pass
