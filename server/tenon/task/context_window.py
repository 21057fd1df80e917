"""How much the model can be told."""

from dataclasses import dataclass

from tenon.task.state import TaskLogState

RESULT_BUDGET = 100_000  # characters
ASSUMED_WINDOW = 200_000  # tokens, until the service tells or refuses


@dataclass(frozen=True)
class ContextWindow:
    model: str
    told: int | None  # by the settings or the service
    state: TaskLogState  # which keeps what a refusal taught

    @property
    def tokens(self) -> int:
        told = self.told or ASSUMED_WINDOW
        return min(told, self.state.windows.get(self.model, told))

    @property
    def budget(self) -> int:
        """The most characters that one result may have."""
        return min(RESULT_BUDGET, max(self.tokens // 2, 2000))
