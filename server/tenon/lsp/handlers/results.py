"""What commands and queries give back, where the agent has no value of its own for it."""

from dataclasses import dataclass
from typing import Literal

from tenon.core.events import Event
from tenon.core.reports import TaskState


@dataclass(frozen=True)
class SendResult:
    task_id: str


@dataclass(frozen=True)
class OpenResult:
    task_id: str
    uri: str


@dataclass(frozen=True)
class AttachResult:
    task_id: str | None  # the task to show, if the window shows none
    outlives_window: bool  # whether turns go on after the window has closed


@dataclass(frozen=True)
class ReviewResult:
    id: str
    next: int | None  # the id of the first undecided hunk


@dataclass(frozen=True)
class EditResult:
    id: str


@dataclass(frozen=True)
class CancelResult:
    cancelled: bool


@dataclass(frozen=True)
class StopResult:
    stopped: int


@dataclass(frozen=True)
class AnswerResult:
    accepted: bool


@dataclass(frozen=True)
class HistoryEvent:
    """A task's past. It is sent as an event, so that no other event is missed or drawn twice."""

    events: tuple[Event, ...]
    running: bool
    state: TaskState
    type: Literal["history"] = "history"
