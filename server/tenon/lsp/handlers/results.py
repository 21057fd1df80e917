"""What commands and queries give back, where the agent has no value of its own for it."""

from dataclasses import dataclass
from typing import Literal

from tenon.core.events import Event
from tenon.core.reports import TaskState
from tenon.mcp.hub import ServerStatus


@dataclass(frozen=True)
class SendResult:
    task_id: str


@dataclass(frozen=True)
class OpenResult:
    task_id: str
    uri: str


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
    """Sent as an event, so that no other event is missed or drawn twice."""

    events: tuple[Event, ...]
    running: bool
    state: TaskState
    type: Literal["history"] = "history"


@dataclass(frozen=True)
class ProviderAddress:
    provider: str
    url: str  # where a key would go; empty if the provider takes none


@dataclass(frozen=True)
class ProviderChoice:
    name: str
    description: str
    needs_url: bool  # each account has its own


@dataclass(frozen=True)
class StatusResult(ProviderAddress):
    model: str
    models: tuple[str, ...]
    suggest: bool
    suggest_address: ProviderAddress
    mcp: tuple[ServerStatus, ...]
    providers: tuple[ProviderChoice, ...]
    needs_key: bool
