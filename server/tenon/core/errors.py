"""Failures that someone can act on. Any other exception is a bug."""

from typing import Literal, Self

# No key is set; the place that should hold it gave none; or it is malformed or the service turned it down.
KeyProblem = Literal["missing", "unavailable", "refused"]
# What a front end can offer the user after an error. "choose_provider" also corrects an address.
Fix = Literal[
    "choose_model", "choose_provider", "set_key", "open_settings", "continue", "new_task", "show_log"
]


class TenonError(Exception):
    """An error for the user. Its message names the cause and the next step."""

    exit_code = 1
    key_problem: KeyProblem | None = None
    fixes: tuple[Fix, ...] = ("continue",)  # the best first

    def with_fixes(self, *fixes: Fix) -> Self:
        self.fixes = fixes
        return self


class UsageError(TenonError):
    """Tenon was used wrongly, or its settings are wrong."""

    exit_code = 2
    fixes: tuple[Fix, ...] = ("open_settings",)


class ApiKeyError(UsageError):
    """There is no API key that could be sent."""

    fixes: tuple[Fix, ...] = ("set_key", "choose_provider")

    def __init__(self, message: str, problem: KeyProblem) -> None:
        super().__init__(message)
        self.key_problem = problem


# In a description or a piece of advice, this stands for the edit tool that the model was offered.
EDIT_TOOL = "{edit_tool}"


class ToolError(Exception):
    """An error for the model, which reads the `reason` and then the `advice` on what to try next.

    The user sees only the first line of the reason, or `for_user` where that would not suit them.
    """

    def __init__(self, reason: str, *, advice: str = "", for_user: str = "") -> None:
        super().__init__(f"{reason} {advice}" if advice else reason)
        self.reason = reason
        self.advice = advice
        self.for_user = for_user or reason.partition("\n")[0]


class NotAllowed(ToolError):
    """A rule, a hook or the user kept a call from running."""
