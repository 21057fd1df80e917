"""Joins the parts that one turn works with. Only the loop gets the whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from tenon.agent.code_review.reviewer import CodeReviewer
from tenon.agent.messages.attachments import AttachmentReader
from tenon.agent.messages.delivery import MessageDelivery
from tenon.agent.tool_calls.pipeline import Delegate, ToolPipeline
from tenon.agent.worktrees.setup import WorktreeSetup
from tenon.config.keys import secret_variables
from tenon.config.settings import Settings
from tenon.context.compaction import Compactor
from tenon.context.cursor import CursorContext
from tenon.context.customizations.registry import CustomizationRegistry
from tenon.context.environment import EnvironmentDetails, describe_sandbox
from tenon.context.git_news import GitNews
from tenon.context.rules import RuleInjector
from tenon.mcp.hub import McpHub
from tenon.models.model import Model, TokenLimits
from tenon.policy.gate import PermissionGate
from tenon.policy.hooks.hooks import Hooks
from tenon.policy.hooks.loader import Hook
from tenon.policy.pending import PendingApprovals
from tenon.task.context_window import ContextWindow
from tenon.task.new_diagnostics import NewDiagnostics
from tenon.task.task import Task
from tenon.tools.actions.launcher import Launcher
from tenon.tools.actions.server_starter import ServerStarter
from tenon.tools.actions.turn_checks import TurnChecks
from tenon.tools.actions.web_search import WebSearcher
from tenon.tools.declaration import ToolContext
from tenon.workspace.bounds import Bounds
from tenon.workspace.sandbox.probe import SandboxBackend


@dataclass(frozen=True)
class TurnConfig:
    """What the user's files say as the turn begins. Its subagents work with the same."""

    settings: Settings
    bounds: Bounds
    customizations: CustomizationRegistry
    hooks: Sequence[Hook]
    sandbox: SandboxBackend | None
    mcp: McpHub


class Turn:
    def __init__(
        self,
        task: Task,
        config: TurnConfig,
        model: Model,
        limits: TokenLimits,
        pending: PendingApprovals,
        delegate: Delegate,
    ) -> None:
        settings = config.settings
        mcp = config.mcp
        customizations = config.customizations
        self.task = task
        self.settings = settings
        self.model = model
        self._bounds = config.bounds
        self.hooks = Hooks(task, config.hooks, secret_variables(settings, settings.suggest), config.bounds)
        self.window = ContextWindow(model.name, settings.context_window or limits.window, task.state)

        gate = PermissionGate(task, settings, config.bounds, pending, self.hooks)
        self.diagnostics = NewDiagnostics(task, config.bounds)
        attachments = AttachmentReader(task, gate, config.bounds, self.window)
        launcher = Launcher(task, settings, config.bounds, config.sandbox)
        sandbox_description = describe_sandbox(settings, config.sandbox, config.bounds)
        has_mcp = any(server.state != "disabled" for server in mcp.status())
        has_sandbox = config.sandbox is not None

        self.server_starter = ServerStarter(launcher, gate)
        self.worktree_setup = WorktreeSetup(launcher)
        self.checks = TurnChecks(launcher)
        self.rules = RuleInjector(task, config.bounds, gate, self.window)
        self.git = GitNews(task, config.bounds)
        cursor = CursorContext(task, config.bounds, gate)
        self.environment = EnvironmentDetails(
            task, self.diagnostics, mcp, customizations, sandbox_description, cursor, self.git
        )
        self.reviewer = CodeReviewer(
            task,
            self.window,
            self.worktree_setup,
            lambda job, call_id: delegate(job, call_id, partial(gate.permit, call_id=call_id)),
        )
        self.compactor = Compactor(task, settings, model, self.window, has_mcp, has_sandbox, customizations)
        self.delivery = MessageDelivery(
            task, attachments, mcp, self.window, customizations, self.hooks, self.compactor, self.reviewer
        )
        searcher = WebSearcher(task, settings, model, self.window)
        self.pipeline = ToolPipeline(
            task, launcher, gate, pending, mcp, self.diagnostics, self.hooks, delegate, searcher, self.checks
        )

    def context(self) -> ToolContext:
        """Return what a tool works with. Its budget shrinks with the window, so take a new one each time."""
        task = self.task
        return ToolContext(
            task.workspace.files,
            self._bounds,
            task.seen,
            task.redactor,
            self.window.budget,
            reveals_secrets=not task.run_options.allow_all,
        )
