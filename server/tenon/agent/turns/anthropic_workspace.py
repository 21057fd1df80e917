"""Asks the user for their Anthropic workspace when a request fails for want of one, in any front end."""

import asyncio

from tenon.config.settings import Settings, user_config
from tenon.core.errors import UsageError
from tenon.core.events import Emit, Notice
from tenon.models.account_errors import WHERE_WORKSPACES_ARE, WORKSPACE_ID
from tenon.models.model import Model, ModelReply, ModelRequest, TokenLimits
from tenon.models.providers import ModelPool
from tenon.policy.pending import PendingApprovals
from tenon.task.task import Task

_FIRST_QUESTION = "Your Anthropic key reaches several workspaces. What is the id of the one to use?"
_NEXT_QUESTION = "Anthropic did not accept that workspace for your key. What is the id of the one to use?"
_NO_ID = "That is not an id, which starts with wrkspc_. What is the workspace's id?"


class WorkspaceAskingModel:
    """A model that can move to a workspace that the user names, and saves it once a request has worked."""

    def __init__(
        self, model: Model, models: ModelPool, settings: Settings, task: Task, pending: PendingApprovals
    ) -> None:
        self.name = model.name
        self._model = model
        self._models = models
        self._settings = settings
        self._task = task
        self._pending = pending
        self._unsaved_workspace = ""

    async def limits(self) -> TokenLimits:
        return await self._model.limits()

    async def names(self) -> tuple[str, ...]:
        return await self._model.names()

    async def reply(self, request: ModelRequest, emit: Emit) -> ModelReply:
        reply = await self._model.reply(request, emit)
        await self._save()
        return reply

    async def close(self) -> None:
        """Do nothing, since `ModelPool` owns the connections."""

    async def ask_for_workspace(self) -> bool:
        """Switch to the workspace that the user names. Return False if they twice give no id."""
        question = _NEXT_QUESTION if self._unsaved_workspace else _FIRST_QUESTION
        answer = await self._pending.ask(self._task, f"{question} {WHERE_WORKSPACES_ARE}", ())
        if not WORKSPACE_ID.search(answer):
            answer = await self._pending.ask(self._task, f"{_NO_ID} {WHERE_WORKSPACES_ARE}", ())
        found = WORKSPACE_ID.search(answer)
        if not found:
            return False
        self._unsaved_workspace = found[0]
        settings = self._settings.model_copy(update={"anthropic_workspace": found[0]})
        self._model = await self._models.get(settings, self._task.workspace.project_root)
        return True

    async def _save(self) -> None:
        workspace = self._unsaved_workspace
        if not workspace:
            return
        self._unsaved_workspace = ""
        try:
            await asyncio.to_thread(_write_setting, workspace)
        except (UsageError, OSError) as error:
            self._task.announce(Notice(f"The workspace holds only for this turn. {error}"))
        else:
            self._task.announce(Notice(f"Saved `anthropic_workspace` in {user_config()}.", "info"))


def _write_setting(workspace: str) -> None:
    from tenon.config.config_file import ConfigFile  # Its TOML library would slow every launch.

    config = ConfigFile()
    config.set("anthropic_workspace", workspace)
    config.save()
