"""What one turn works with."""

from dataclasses import dataclass, field

from tenon.agent.desk import Desk
from tenon.agent.task import Task
from tenon.core.editor import Selection
from tenon.core.events import Mode, Notice
from tenon.core.settings import Settings
from tenon.models.model import Model
from tenon.workspace.bounds import Bounds
from tenon.workspace.workspace import Workspace

RESULT_BUDGET = 100_000  # characters


@dataclass(frozen=True)
class Order:
    """A user's message."""

    prompt: str
    task_id: str | None = None  # continues that task; "last" is the newest
    mode: Mode = "act"
    selection: Selection | None = None


@dataclass
class Turn:
    task: Task
    order: Order
    settings: Settings
    model: Model
    bounds: Bounds
    desk: Desk
    answer: str | None = None  # set by attempt_completion
    _warned: set[str] = field(default_factory=set)

    @property
    def workspace(self) -> Workspace:
        return self.task.workspace

    @property
    def budget(self) -> int:
        """The most characters that one result may have."""
        return RESULT_BUDGET

    def warn_once(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self.task.announce(Notice(text))
