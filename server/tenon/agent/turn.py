"""Joins the parts that one turn works with. Only the loop gets the whole."""

from tenon.agent.delivery import Delivery
from tenon.agent.pipeline import Delegate, Pipeline
from tenon.config.settings import Settings
from tenon.context.compaction import Compactor
from tenon.context.environment import Environment
from tenon.context.rules import Rules
from tenon.mcp.hub import Hub
from tenon.models.model import Limits, Model
from tenon.policy.gate import Gate
from tenon.policy.pending import PendingApprovals
from tenon.task.task import Task
from tenon.task.window import Window
from tenon.tools.declaration import Context
from tenon.workspace.bounds import Bounds
from tenon.workspace.diagnostics import Diagnostics


class Turn:
    def __init__(
        self,
        task: Task,
        settings: Settings,
        model: Model,
        limits: Limits,
        bounds: Bounds,
        pending: PendingApprovals,
        mcp: Hub,
        delegate: Delegate,
    ) -> None:
        gate, diagnostics = Gate(task, settings, bounds, pending), Diagnostics(task.workspace.files, bounds)
        self.task = task
        self.settings = settings
        self.model = model
        self.window = Window(model.name, settings.context_window or limits.window, task.state)
        self.delivery = Delivery(task, gate, mcp, diagnostics, self.window)
        self.rules = Rules(task, bounds)
        self.environment = Environment(task, diagnostics, mcp)
        self.compactor = Compactor(
            task, settings, model, self.window, any(one.state != "disabled" for one in mcp.status())
        )
        self.pipeline = Pipeline(task, settings, gate, pending, mcp, diagnostics, delegate)
        self._bounds = bounds

    def context(self) -> Context:
        """Its budget shrinks with the window, so take a new one for each use."""
        return Context(self.task.workspace.files, self._bounds, self.task.seen, self.window.budget)
