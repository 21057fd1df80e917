"""The events that a task sends to its front end. The terminal, `--json` and the plugins get the same."""

from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, Literal

from tenon.core.approvals import Approval, CallKind, Decision
from tenon.core.drafts import NO_ATTACHMENTS, DraftAttachments
from tenon.core.errors import Fix, KeyProblem

Mode = Literal["act", "plan"]
Outcome = Literal["done", "cancelled", "failed", "limit", "misconfigured"]
CheckStatus = Literal["passed", "failed", "not_run"]
VerifyVerdict = Literal["verified", "passes_without", "fails_with", "no_tests", "inconclusive"]


@dataclass(frozen=True)
class TurnStarted:
    prompt: str
    mode: Mode
    attachments: tuple[str, ...] = ()  # printable names, such as "a.py:3-5" and "image"
    type: Literal["turn_started"] = "turn_started"


@dataclass(frozen=True)
class UserMessageEvent:
    """A message sent during a turn."""

    text: str
    attachments: tuple[str, ...] = ()
    queued: int = 0  # While the state's `queued` has this number, the model has yet to get the message.
    type: Literal["user_said"] = "user_said"


@dataclass(frozen=True)
class StepStarted:
    """A request is on its way to the model."""

    type: Literal["step_started"] = "step_started"


@dataclass(frozen=True)
class TextDelta:
    """The next piece of the model's Markdown."""

    text: str
    type: Literal["text"] = "text"


@dataclass(frozen=True)
class ThinkingDelta:
    """The next piece of the model's thinking."""

    text: str
    type: Literal["thinking"] = "thinking"


@dataclass(frozen=True)
class CallStreaming:
    """The model is still writing a call."""

    tool: str
    characters: int
    type: Literal["call_streaming"] = "call_streaming"


@dataclass(frozen=True)
class Retrying:
    """The request failed and will be sent again. What streamed since `step_started` is void."""

    reason: str
    seconds: float
    attempt: int
    type: Literal["retrying"] = "retrying"


@dataclass(frozen=True)
class ToolStarted:
    id: str
    tool: str
    title: str  # one printable line, such as "Read src/app.py"
    kind: CallKind = "other"
    paths: tuple[str, ...] = ()  # those that the call names, relative to the workspace where they lie inside
    subagent: str = ""  # the id of the task that does this call's work; it opens like any other
    type: Literal["tool_started"] = "tool_started"


@dataclass(frozen=True)
class ToolOutput:
    """The next piece of a running command's output."""

    id: str
    text: str
    type: Literal["tool_output"] = "tool_output"


@dataclass(frozen=True)
class ToolFinished:
    id: str
    ok: bool
    summary: str  # one printable line
    diff: str = ""  # unified, of what was applied
    output: str = ""  # the end of a command's output, or the whole of an error
    exit_code: int | None = None  # A command that exits is `ok` whatever this is, since the call worked.
    only_exit_code: bool = False  # The summary says nothing but the exit code.
    type: Literal["tool_finished"] = "tool_finished"


@dataclass(frozen=True)
class BackgroundCommandEvent:
    """A background command started or ended. The end may come between turns."""

    id: int
    command: str  # one printable line
    running: bool
    type: Literal["background"] = "background"


@dataclass(frozen=True)
class ApprovalAsked:
    approval: Approval
    type: Literal["approval_asked"] = "approval_asked"


@dataclass(frozen=True)
class ApprovalSettled:
    id: str
    decision: Decision | Literal["withdrawn"]
    type: Literal["approval_settled"] = "approval_settled"


@dataclass(frozen=True)
class QuestionAsked:
    id: str
    question: str
    options: tuple[str, ...] = ()
    type: Literal["question_asked"] = "question_asked"

    def option_for(self, answer: str) -> str:
        """Return the option that the answer gives the number of, or else the answer itself."""
        by_number = {str(number): option for number, option in enumerate(self.options, 1)}
        return by_number.get(answer, answer)


@dataclass(frozen=True)
class QuestionSettled:
    id: str
    answer: str | None  # None if it was withdrawn
    type: Literal["question_settled"] = "question_settled"


@dataclass(frozen=True)
class Todo:
    text: str
    done: bool
    depth: int = 0  # how many items it is nested in


@dataclass(frozen=True)
class Todos:
    text: str  # a Markdown checklist that replaces the last one
    items: tuple[Todo, ...] = ()
    type: Literal["todos"] = "todos"


@dataclass(frozen=True)
class Notice:
    text: str
    level: Literal["info", "warning"] = "warning"
    # "left_out" means that a request goes without something that the service or the window would not take.
    # "edits_back" means that no edit is lost any more. "merge" repeats in short what the merge's report says.
    topic: (
        Literal[
            "compaction",
            "left_out",
            "background",
            "lost_edit",
            "edits_back",
            "merge",
            "stale_receipt",
            "untrusted",
        ]
        | None
    ) = None
    type: Literal["notice"] = "notice"


@dataclass(frozen=True)
class DownloadProgress:
    name: str
    done: int  # bytes
    total: int
    type: Literal["downloading"] = "downloading"


@dataclass(frozen=True)
class UsageTotals:
    input: int = 0  # tokens, the cached ones among them
    cached: int = 0
    output: int = 0
    cost: float | None = 0.0  # US dollars; None if no request had a known price
    at_least: bool = False  # The price of some request is unknown, so the true cost is higher.


@dataclass(frozen=True)
class UsageEvent:
    turn: UsageTotals
    task: UsageTotals
    context: int  # tokens in the newest request and its reply
    window: int
    text: str  # all of it in one line
    model: str = ""
    task_text: str = ""  # `task` alone, in one line
    type: Literal["usage"] = "usage"


@dataclass(frozen=True)
class MessageReturned:
    """The turn could not start, so the model will never get its message. Put that back in the input."""

    text: str
    attachments: DraftAttachments = NO_ATTACHMENTS
    type: Literal["message_returned"] = "message_returned"


@dataclass(frozen=True)
class TaskDeleted:
    """The task is gone, with all that was stored of it."""

    type: Literal["deleted"] = "deleted"


@dataclass(frozen=True)
class HistoryInvalidated:
    """The task was rewound, lost a queued message or went on in another process. Draw it again."""

    type: Literal["outdated"] = "outdated"


@dataclass(frozen=True)
class RefusedCall:
    id: str
    tool: str
    title: str  # one printable line, such as "Run make test"


@dataclass(frozen=True)
class CheckSummary:
    """How one of `check_commands` stands on a turn's final text."""

    command: str
    status: CheckStatus


@dataclass(frozen=True)
class TurnEnded:
    outcome: Outcome
    answer: str = ""  # has already streamed as `text` events
    error: str = ""  # the cause and the next step
    # What Tenon measured, whatever the answer claims. Subagents count too.
    changed: tuple[str, ...] = ()  # paths, relative to the workspace where they lie inside
    refused: tuple[RefusedCall, ...] = ()  # by a rule, a hook or the user, or for want of anyone to ask
    cost: float | None = None  # US dollars; None if no request had a known price
    text: str = ""  # the receipt: all that was measured, in one printable line; empty if nothing happened
    declined: bool = False  # The turn failed because the model refused to go on.
    cause: str = ""  # `error` without its advice to continue the task, where it gives that
    key_problem: KeyProblem | None = None  # set if the turn failed for want of a good API key
    checks: tuple[CheckSummary, ...] = ()  # empty if the turn changed no file
    new_errors: tuple[str, ...] = ()  # a printable line for each that the language servers still report
    verdict: VerifyVerdict | None = None  # set if the turn was `/verify`
    fixes: tuple[Fix, ...] = ()  # what to offer the user after the `error`, the best first
    type: Literal["turn_ended"] = "turn_ended"

    @property
    def has_failed_check(self) -> bool:
        return any(check.status == "failed" for check in self.checks)

    @property
    def has_succeeded(self) -> bool:
        return self.outcome == "done" and not self.has_failed_check and self.verdict in (None, "verified")


Event = (
    TurnStarted
    | UserMessageEvent
    | StepStarted
    | TextDelta
    | ThinkingDelta
    | CallStreaming
    | Retrying
    | ToolStarted
    | ToolOutput
    | ToolFinished
    | BackgroundCommandEvent
    | ApprovalAsked
    | ApprovalSettled
    | QuestionAsked
    | QuestionSettled
    | Todos
    | Notice
    | DownloadProgress
    | UsageEvent
    | MessageReturned
    | HistoryInvalidated
    | TaskDeleted
    | TurnEnded
)
Emit = Callable[[Event], None]


def to_wire(value: Any) -> Any:
    """Return an event, or a value inside one, as JSON with camelCase keys."""
    if is_dataclass(value):
        return {_camel(field.name): to_wire(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, tuple | list):
        return [to_wire(item) for item in value]
    return value


def _camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.title() for word in rest)
