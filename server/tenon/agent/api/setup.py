"""The agent's methods for the project as a client has set it up: its settings, models and MCP servers."""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import replace

from tenon.agent.api.base import AgentBase
from tenon.agent.messages.user_command import follow_user_command
from tenon.agent.task_settings import with_model
from tenon.agent.tasks.choices import choose
from tenon.agent.trust_prompt import TrustPrompt, untrusted_in
from tenon.config.keys import key_variable, secret_variables
from tenon.config.settings import Settings
from tenon.context.customizations.registry import CustomizationRegistry, load_customizations
from tenon.context.overview import overview, with_window_use
from tenon.core.chat_input import UserCommandResult
from tenon.core.client_environment import TASK_MARK, use_environ
from tenon.core.context_report import ContextReport
from tenon.core.errors import TenonError
from tenon.core.trust import TrustCard, TrustResult
from tenon.mcp.hub import ServerStatus
from tenon.models.defaults import default_model, known_models
from tenon.models.providers import preload
from tenon.task.records import SettingsChosen
from tenon.workspace.bounds import Bounds
from tenon.workspace.search.mention_completion import mentions_for
from tenon.workspace.shell.processes import start_command


class SetupApi(AgentBase):
    def settings(self) -> Settings:
        """Return the settings of the client's next turn in a new task. This reads the disk."""
        settings, _ = self.project.settings_for(self.client)
        return settings

    async def choose_model(self, task_id: str | None, model: str) -> None:
        """Use this model from the next turn on: in the task if there is one, and in the client's new ones."""
        settings = await asyncio.to_thread(self.settings)
        await self._choose(task_id, "model", lambda choices: with_model(choices, model, settings))

    async def choose_sandbox(self, task_id: str | None, *, is_on: bool) -> None:
        """Turn the sandbox on or off, with the same reach as `choose_model`."""
        await self._choose(task_id, "sandbox", lambda choices: replace(choices, sandbox=is_on))

    def warm_up(self) -> None:
        """Load the provider's SDK in the background, while the user is still typing."""
        with contextlib.suppress(TenonError):
            preload(self.settings().kind.module)

    def needs_key(self, settings: Settings) -> bool:
        with use_environ(self.client.environment):
            return self.client.keys.is_missing(settings)

    async def model_names(self, *, ask: bool, task_id: str | None = None) -> tuple[str, tuple[str, ...]]:
        """Return the model in force, and those to offer. With `ask`, the service is asked for its list."""
        settings = await self._settings_in(task_id)
        with use_environ(self.client.environment):
            current = settings.model or default_model(settings)
            known = known_models(settings)
            if ask and key_variable(settings):
                with contextlib.suppress(TenonError):  # The next turn says what is wrong.
                    model = await self.project.models_for(self.client).get(settings, self.root)
                    known = await model.names() or known
        names = [name for name in (current, *known, *settings.prices) if name]
        return current, tuple(dict.fromkeys(names))

    async def model_of(self, task_id: str) -> str:
        """Return the model that would answer this client's next message in the task."""
        state = self.runner.state(await self.runner.refreshed(task_id), self.client)
        if state.running and state.model:
            return state.model
        chosen, _ = await self.model_names(ask=False, task_id=task_id)
        return chosen or state.model  # With no name set, the service has chosen one.

    async def connect_mcp(self) -> None:
        """Start the MCP servers ahead of a turn, which then reports their faults."""
        hub = self.project.new_mcp_hub()
        try:
            await self.project.connect_mcp(self.client, hub)
        finally:
            hub.release()

    def mcp_status(self) -> list[ServerStatus]:
        return self.project.mcp_of(self.client).status()

    async def untrusted(self) -> tuple[TrustCard | None, dict[str, str]]:
        """Return the folder's files that are skipped, and the file to blame for each skipped MCP server."""
        with use_environ(self.client.environment):
            return await asyncio.to_thread(untrusted_in, self.root)

    async def trust(self, digest: str) -> TrustResult:
        """Trust the folder's files, if they are still those of the card with this digest."""
        self.client.require_user("trust a folder")
        with use_environ(self.client.environment):
            return await asyncio.to_thread(lambda: TrustPrompt(self.root).accept_if_shown(digest))

    async def command_files(self) -> CustomizationRegistry:
        return await asyncio.to_thread(lambda: load_customizations(self.root, self._bounds()))

    async def mentions(self, typed: str) -> list[str]:
        """Return the mentions that complete what follows an @, best first."""
        return await mentions_for(self.root, self._bounds(), typed)

    async def context_report(self, task_id: str | None) -> str:
        report = await self.context(task_id)
        return report.as_text()

    async def context(self, task_id: str | None) -> ContextReport:
        """Describe what is in force and, with an id, what fills that task's window."""
        state = (await self.runner.refreshed(task_id)).state if task_id else None
        window = state.conversation.last_usage.window if state and state.conversation.last_usage else None
        settings = await self._settings_in(task_id)
        report = await asyncio.to_thread(overview, self.root, self._bounds(), settings, window)
        return with_window_use(report, state) if state else report

    async def sandbox_problem(self) -> str:
        """Return why the sandbox does not work here, or nothing if it does."""
        backend = await self.project.workspace().sandbox.backend(self._bounds())
        return backend.problem

    async def run_users_command(
        self, line: str, on_output: Callable[[str], None], stop: asyncio.Event
    ) -> UserCommandResult:
        """Run a command that the user typed. It gets no API key, since the model will read its output."""
        settings = self.settings()
        hidden = secret_variables(settings, settings.suggest)
        # The command is no task's, so an editor that it opens may answer approvals.
        own_mark = {TASK_MARK: self.client.environment.get(TASK_MARK, "")}
        with use_environ(self.client.environment):
            process = await start_command(
                line, self.root, self.project.workspace().groups, hidden=hidden, more=own_mark
            )
        return await follow_user_command(line, process, on_output, stop)

    async def _settings_in(self, task_id: str | None) -> Settings:
        task = self.runner.in_memory(task_id)
        settings, _ = await asyncio.to_thread(self.project.settings_for, self.client, task)
        return settings

    async def _choose(
        self, task_id: str | None, flag: str, change: Callable[[SettingsChosen], SettingsChosen]
    ) -> None:
        if task_id:
            self.client.require_user("change a task's settings")
            await choose(self.runner, self.runner.task(task_id), change)
        self.client.choices = change(self.client.choices)
        self.client.drop_flag(flag)

    def _bounds(self) -> Bounds:
        return Bounds(self.root, self.client.other_folders)
