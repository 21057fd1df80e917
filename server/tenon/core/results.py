"""What comes of a tool call."""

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
    not_model_error: bool = False  # an error that is no new failure of the model's, such as the user's no
    refused: bool = False  # the call was not allowed to run
    whole: str = ""  # if `text` was cut, all of it, to be kept in a file
    remark: str = ""  # for the model too, and never cut
    shows_secrets: bool = False  # the user has agreed that `text` goes to the model as it is
    exit_code: int | None = None
    only_exit_code: bool = False  # the summary says nothing else
    waiting: bool = False  # for something that is still running, so asking again is no repeat
    answer: str | None = None  # set by the call that ends the turn
