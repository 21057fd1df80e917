"""A command that goes on after the call that started it."""

from dataclasses import dataclass

from tenon.workspace.shell.processes import Process


@dataclass
class BackgroundCommand:
    number: int  # counted over a task and its subagents, so that it stays when the parent takes over
    process: Process
    label: str  # one printable line, without secrets
    turn: int  # the turn that started it, as the ledger counts
    was_stopped: bool = False
    user_knows_end: bool = False
    end_read_in_turn: int | None = None  # the turn in which, or after which, the model learnt of its end

    @property
    def is_running(self) -> bool:
        return self.process.exit_code is None

    @property
    def has_news_for_user(self) -> bool:
        return not (self.is_running or self.user_knows_end)

    @property
    def has_news_for_model(self) -> bool:
        return not self.is_running and self.end_read_in_turn is None

    @property
    def status(self) -> str:
        """Return how the command stands, in words that follow its name."""
        if self.is_running:
            return "is running"
        return "was stopped" if self.was_stopped else f"ended with exit code {self.process.exit_code}"
