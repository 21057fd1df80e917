"""Which tasks are at work, and which of them need the user."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from tenon.core.events import Event, TurnEnded
from tenon.core.reports import TaskState

RosterStatus = Literal["waiting", "running", "failed", "done"]


@dataclass(frozen=True)
class RosterEntry:
    task_id: str
    title: str
    status: RosterStatus


@dataclass(frozen=True)
class Roster:
    tasks: tuple[RosterEntry, ...] = ()  # oldest first
    alert: RosterEntry | None = None  # the task that has just begun to wait, or has just ended, out of view


class RosterTracker:
    """Keeps the roster of one client, since each client has its own task in view.

    A task is listed while it runs. One that ends out of view stays listed until it is viewed.
    """

    def __init__(self, on_change: Callable[[Roster], None]) -> None:
        self._on_change = on_change
        self._entries: dict[str, RosterEntry] = {}
        self._viewed: str | None = None

    @property
    def tasks(self) -> tuple[RosterEntry, ...]:
        return tuple(self._entries.values())

    def view(self, task_id: str | None) -> None:
        """Note which task the user has before them."""
        self._viewed = task_id
        entry = self._entries.get(task_id or "")
        if entry and entry.status in ("failed", "done"):
            self._remove(entry)

    def follow_state(self, state: TaskState) -> None:
        # A subagent asks and reports through its parent.
        if state.running and not state.parent:
            self._put(RosterEntry(state.task_id, state.title, "waiting" if state.waiting else "running"))

    def follow_event(self, task_id: str, event: Event) -> None:
        entry = self._entries.get(task_id)
        if entry is None or not isinstance(event, TurnEnded):
            return
        if task_id == self._viewed or event.outcome == "cancelled":
            self._remove(entry)
        else:
            self._put(RosterEntry(task_id, entry.title, "done" if event.outcome == "done" else "failed"))

    def _put(self, entry: RosterEntry) -> None:
        if self._entries.get(entry.task_id) == entry:
            return
        self._entries[entry.task_id] = entry
        needs_user = entry.status != "running" and entry.task_id != self._viewed
        self._on_change(Roster(self.tasks, entry if needs_user else None))

    def _remove(self, entry: RosterEntry) -> None:
        del self._entries[entry.task_id]
        self._on_change(Roster(self.tasks))
