"""Reads the user's files and opens the model, as a turn begins."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from tenon.agent.turns.anthropic_workspace import WorkspaceAskingModel
from tenon.agent.turns.subagents import MOST_STEPS
from tenon.agent.turns.turn import Turn, TurnConfig
from tenon.config.settings import Settings
from tenon.context.customizations.registry import load_library
from tenon.core.events import Notice
from tenon.core.results import ToolOutcome
from tenon.mcp.hub import McpHub
from tenon.models import prices
from tenon.models.providers import ModelPool, preload
from tenon.policy.hooks.loader import load_hooks
from tenon.policy.pending import PendingApprovals
from tenon.task.saved_output import output_folder
from tenon.task.task import Task
from tenon.tools.proposals import SubagentProposal
from tenon.workspace.bounds import Bounds
from tenon.workspace.checkpoints.store import require_git


@dataclass(frozen=True)
class TurnFactory:
    models: ModelPool
    mcp: McpHub
    pending: PendingApprovals
    settings: Callable[[], tuple[Settings, list[str]]]
    other_folders: Callable[[], Sequence[Path]]
    _warned: set[str] = field(default_factory=set)

    async def turn_for(
        self,
        task: Task,
        delegate: Callable[[Task, TurnConfig, SubagentProposal, str], Awaitable[ToolOutcome]],
    ) -> Turn:
        root, others = task.workspace.root, self.other_folders()
        settings, warnings = self.settings()
        self._warn(task, warnings)
        require_git()
        if task.role:
            own = {"max_steps": settings.max_steps or MOST_STEPS, "model": task.role.model or settings.model}
            settings = settings.model_copy(update=own)
        bounds = Bounds(root, others)
        secrets = task.workspace.secrets
        secrets.bounds = bounds
        connecting = asyncio.create_task(self.mcp.prepare([root, *others]))
        try:
            library, hooks = await asyncio.to_thread(lambda: (load_library(root, bounds), load_hooks(root)))
            self._warn(task, [*library.warnings(), *hooks.warnings])
            bounds.readable = {output_folder(root, task.owner.id), *library.readable_places()}
            sandbox = await task.workspace.sandbox.mechanism(bounds) if settings.sandbox else None
            if sandbox and sandbox.problem:
                self._warn(task, [f"The sandbox is off, so commands ask as usual. {sandbox.problem}"])
                sandbox = None
            model = await self.models.get(settings, root, task.emit)
            if (
                self.pending.attended
                and settings.provider == "anthropic"
                and not settings.anthropic_workspace
            ):
                model = WorkspaceAskingModel(model, self.models, settings, task, self.pending)
            secrets.add_keys(self.models.keys.in_use(settings, settings.suggest))
            await task.restore_seen()
            if prices.needs_library(settings, model.name):
                preload(prices.LIBRARY)
            limits = await model.limits()
            self._warn(task, await connecting)
        finally:
            connecting.cancel()
        given = TurnConfig(settings, bounds, library, hooks.hooks, sandbox)
        return Turn(task, given, model, limits, self.pending, self.mcp, partial(delegate, task, given))

    def _warn(self, task: Task, warnings: list[str]) -> None:
        """Each once, for as long as Tenon runs."""
        for warning in warnings:
            if warning not in self._warned:
                self._warned.add(warning)
                task.announce(Notice(warning))
