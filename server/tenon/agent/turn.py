"""What one turn works with."""

from dataclasses import dataclass, field
from functools import cached_property

from tenon.config.settings import Settings
from tenon.context.prompt import make_setup
from tenon.core.editor import Selection
from tenon.core.events import Mode, Notice
from tenon.core.messages import Block, Image
from tenon.mcp.hub import Hub
from tenon.models.model import Limits, Model
from tenon.policy.pending import PendingApprovals
from tenon.task.records import Setup
from tenon.task.task import Task
from tenon.workspace.bounds import Bounds
from tenon.workspace.diagnostics import Diagnostics
from tenon.workspace.workspace import Workspace

RESULT_BUDGET = 100_000  # characters
ASSUMED_WINDOW = 200_000  # tokens, until the service tells or refuses


@dataclass(frozen=True)
class UserMessage:
    """A user's message."""

    prompt: str
    task_id: str | None = None  # continues that task; "last" is the newest
    mode: Mode = "act"
    selection: Selection | None = None
    images: tuple[Image, ...] = ()
    context: str = ""  # more for the model. It is not the user's own words, so its mentions are not followed.


@dataclass
class Turn:
    task: Task
    order: UserMessage
    settings: Settings
    model: Model
    bounds: Bounds
    desk: PendingApprovals
    mcp: Hub
    limits: Limits
    answer: str | None = None  # set by attempt_completion
    _warned: set[str] = field(default_factory=set)

    @property
    def workspace(self) -> Workspace:
        return self.task.workspace

    @property
    def window(self) -> int:
        told = self.settings.context_window or self.limits.window or ASSUMED_WINDOW
        return min(told, self.task.state.windows.get(self.model.name, told))

    @property
    def budget(self) -> int:
        """The most characters that one result may have."""
        return min(RESULT_BUDGET, max(self.window // 2, 2000))

    @cached_property
    def problems(self) -> Diagnostics:
        return Diagnostics(self.workspace.files, self.bounds)

    def fresh_setup(self, carried: tuple[Block, ...] = ()) -> Setup:
        return make_setup(self.settings, carried, self.window, plugin=self.workspace.editor.has_plugin)

    def warn_once(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self.task.announce(Notice(text))
