"""Joins the parts that one turn works with. Only the loop gets the whole."""

from collections.abc import Sequence
from dataclasses import dataclass

from tenon.agent.messages.delivery import MessageDelivery
from tenon.agent.tool_calls.pipeline import Delegate, ToolPipeline
from tenon.config.keys import secret_variables
from tenon.config.settings import Settings
from tenon.context.compaction import Compactor
from tenon.context.customizations.registry import CustomizationRegistry
from tenon.context.environment import EnvironmentDetails, describe_sandbox
from tenon.context.rules import RuleInjector
from tenon.mcp.hub import McpHub
from tenon.models.model import Model, TokenLimits
from tenon.policy.gate import PermissionGate
from tenon.policy.hooks.hooks import Hooks
from tenon.policy.hooks.loader import Hook
from tenon.policy.pending import PendingApprovals
from tenon.task.context_window import ContextWindow
from tenon.task.task import Task
from tenon.tools.actions.launcher import Launcher
from tenon.tools.declaration import ToolContext
from tenon.workspace.bounds import Bounds
from tenon.workspace.diagnostics import Diagnostics
from tenon.workspace.sandbox.probe import SandboxBackend


@dataclass(frozen=True)
class TurnConfig:
    """What the user's files say as the turn begins."""

    settings: Settings
    bounds: Bounds
    library: CustomizationRegistry
    hooks: Sequence[Hook]
    sandbox: SandboxBackend | None


class Turn:
    def __init__(
        self,
        task: Task,
        given: TurnConfig,
        model: Model,
        limits: TokenLimits,
        pending: PendingApprovals,
        mcp: McpHub,
        delegate: Delegate,
    ) -> None:
        settings, bounds, library = given.settings, given.bounds, given.library
        self.hooks = Hooks(task, given.hooks, secret_variables(settings, settings.suggest))
        gate, diagnostics = (
            PermissionGate(task, settings, bounds, pending, self.hooks),
            Diagnostics(task.workspace.files, bounds),
        )
        self.task = task
        self.settings = settings
        self.model = model
        self.window = ContextWindow(model.name, settings.context_window or limits.window, task.state)
        self.rules = RuleInjector(task, bounds, gate, self.window)
        self.environment = EnvironmentDetails(
            task, diagnostics, mcp, library, describe_sandbox(settings, given.sandbox)
        )
        has_mcp = any(one.state != "disabled" for one in mcp.status())
        self.compactor = Compactor(task, settings, model, self.window, has_mcp, bool(given.sandbox), library)
        self.delivery = MessageDelivery(
            task, gate, mcp, diagnostics, self.window, library, self.hooks, self.compactor
        )
        self.pipeline = ToolPipeline(
            task,
            Launcher(task, settings, bounds, given.sandbox),
            gate,
            pending,
            mcp,
            diagnostics,
            self.hooks,
            delegate,
        )
        self._bounds = bounds

    def context(self) -> ToolContext:
        """Its budget shrinks with the window, so take a new one for each use."""
        task = self.task
        return ToolContext(task.workspace.files, self._bounds, task.seen, task.redactor, self.window.budget)
