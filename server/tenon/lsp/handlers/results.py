"""What commands and queries give back, where the agent has no value of its own for it."""

from dataclasses import dataclass
from typing import Literal

from tenon.core.events import Event
from tenon.core.reports import TaskState
from tenon.mcp.hub import ServerStatus


@dataclass(frozen=True)
class Sent:
    task_id: str


@dataclass(frozen=True)
class Opened:
    task_id: str
    uri: str


@dataclass(frozen=True)
class Cancelled:
    cancelled: bool


@dataclass(frozen=True)
class Stopped:
    stopped: int


@dataclass(frozen=True)
class Answered:
    accepted: bool


@dataclass(frozen=True)
class History:
    """Sent as an event, so that no other event is missed or drawn twice."""

    events: tuple[Event, ...]
    running: bool
    state: TaskState
    type: Literal["history"] = "history"


@dataclass(frozen=True)
class Address:
    provider: str
    url: str  # where a key would go; empty if the provider takes none


@dataclass(frozen=True)
class ProviderChoice:
    name: str
    description: str
    needs_url: bool  # each account has its own


@dataclass(frozen=True)
class Status(Address):
    model: str
    models: tuple[str, ...]
    suggest: bool
    suggest_address: Address
    mcp: tuple[ServerStatus, ...]
    providers: tuple[ProviderChoice, ...]
    needs_key: bool
