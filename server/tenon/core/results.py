"""The results of tool calls."""

from dataclasses import dataclass

from tenon.core.messages import Image


@dataclass(frozen=True)
class ToolOutcome:
    text: str  # for the model
    summary: str = ""  # one line for the user, such as "120 lines"
    is_error: bool = False
    images: tuple[Image, ...] = ()
    diff: str = ""
    output: str = ""  # more for the user, such as the end of a command's output
    not_model_error: bool = False  # The error is no new failure of the model's. The user said no, say.
    refused: bool = False  # The call was not allowed to run.
    full_text: str = ""  # If `text` was cut, this is all of it, to be kept in a file.
    remark: str = ""  # more for the model, which is never cut
    shows_secrets: bool = False  # The user has agreed that `text` goes to the model as it is.
    exit_code: int | None = None
    only_exit_code: bool = False  # The summary says nothing but the exit code.
    missed_unsaved: tuple[str, ...] = ()  # the files whose unsaved text a command did not see
    waiting: bool = False  # Something is still running, so the same call again is no sign of a loop.
    answer: str | None = None  # set by the call that ends the turn


@dataclass(frozen=True)
class ChangeResult:
    """What came of one of an edit's changes."""

    outcome: ToolOutcome
    changed_file: bool
    has_rejections: bool = False  # The user rejected some or all of it.
