"""The size of the model's context window, and of what may go into it."""

from dataclasses import dataclass

from tenon.task.state import TaskLogState

RESULT_BUDGET = 100_000  # characters
ASSUMED_WINDOW = 200_000  # tokens, until the service tells or refuses


@dataclass(frozen=True)
class ContextWindow:
    model: str
    declared: int | None  # its tokens, according to the settings or the service
    state: TaskLogState  # It keeps the smaller size that a refusal has shown.

    @property
    def tokens(self) -> int:
        declared = self.declared or ASSUMED_WINDOW
        learnt = self.state.windows.get(self.model, declared)
        return min(declared, learnt)

    @property
    def budget(self) -> int:
        """Return the most characters that one result may have."""
        return min(RESULT_BUDGET, max(self.tokens // 2, 2000))
