"""A project's task list, as one client gets it: which tasks are at work, and which need the user."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

RosterStatus = Literal["waiting", "running", "failed", "done"]
_BY_URGENCY: tuple[RosterStatus, ...] = ("waiting", "running", "failed", "done")


@dataclass(frozen=True)
class RosterEntry:
    task_id: str
    title: str
    status: RosterStatus
    mine: bool = False  # This client began the task's latest turn.
    watched: bool = False  # Another client has the task in view.


@dataclass(frozen=True)
class Roster:
    tasks: tuple[RosterEntry, ...] = ()  # oldest first
    alert: RosterEntry | None = None  # the task that has just begun to wait, or has just ended, out of view
    reopen: str | None = None  # the id of the task for a window that shows none


def roster_of(entries: Iterable[RosterEntry], alert: RosterEntry | None = None) -> Roster:
    tasks = tuple(entries)
    return Roster(tasks, alert, _task_to_reopen(tasks))


def _task_to_reopen(tasks: tuple[RosterEntry, ...]) -> str | None:
    """Return the id of the most urgent task that nobody watches, and of equals the newest."""
    # A window that has died counts as watching for a while. An ended task must not take its task's place.
    at_work = [entry for entry in tasks if entry.status in ("waiting", "running")]
    unwatched = [entry for entry in reversed(at_work or tasks) if not entry.watched]
    most_urgent = min(unwatched, key=lambda entry: _BY_URGENCY.index(entry.status), default=None)
    return most_urgent.task_id if most_urgent else None
