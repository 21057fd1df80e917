"""Keeps a project's one task list, and what each client has in view."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary, WeakValueDictionary

from tenon.agent.client import Client, call_safely
from tenon.agent.project import Project
from tenon.core.events import TurnEnded
from tenon.core.reports import TaskState
from tenon.core.roster import Roster, RosterEntry, RosterStatus, roster_of


@dataclass
class _WatchedEnding:
    """A turn's end that went to clients with the task in view. Each may have left just before it came."""

    entry: RosterEntry
    viewers: set[Client]


class ProjectRoster:
    """A task is listed while it runs. One that ends out of every client's view stays until one views it."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._entries: dict[str, RosterEntry] = {}
        self._starters = WeakValueDictionary[str, Client]()  # of each task's latest turn
        self._views = WeakKeyDictionary[Client, frozenset[str]]()
        self._sent = WeakKeyDictionary[Client, Roster]()
        self._watched_endings: dict[str, _WatchedEnding] = {}
        for task in project.history.unseen():
            status: RosterStatus = "done" if task.status == "done" else "failed"
            self._entries[task.id] = RosterEntry(task.id, task.title, status)

    @property
    def is_empty(self) -> bool:
        return not self._entries

    def for_client(self, client: Client) -> Roster:
        return roster_of(self._as_seen_by(client, entry) for entry in self._entries.values())

    def starter_of(self, task_id: str) -> Client | None:
        return self._starters.get(task_id)

    def view(self, client: Client, task_ids: Collection[str], *, left_running: bool = False) -> None:
        """Note which tasks a client has in view. `left_running` says that it saw no end of those it left."""
        before = self._views.get(client, frozenset())
        self._views[client] = frozenset(task_ids)
        for task_id in self._views[client] - before:
            self._watched_endings.pop(task_id, None)
            entry = self._entries.get(task_id)
            if entry and entry.status in ("failed", "done"):
                self._remove(task_id)
        for task_id in before - self._views[client]:
            if left_running:
                self._note_missed_ending(client, task_id)
            else:
                self._watched_endings.pop(task_id, None)
        self.publish()

    def start_turn(self, task_id: str, client: Client) -> None:
        self._starters[task_id] = client
        self._watched_endings.pop(task_id, None)
        # The mark is made now, so that a turn which dies with its server is listed by the next.
        self._project.history.mark_unseen(task_id, unseen=True)

    def follow_state(self, state: TaskState) -> None:
        # A subagent asks and reports through its parent.
        if not state.running or state.parent:
            return
        entry = RosterEntry(state.task_id, state.title, "waiting" if state.waiting else "running")
        if self._entries.get(entry.task_id) != entry:
            self._entries[entry.task_id] = entry
            self.publish(entry if state.waiting else None)

    def end_turn(self, task_id: str, ending: TurnEnded) -> RosterEntry | None:
        """Take in a turn's end, and return the alert to `publish` once the clients have heard of it."""
        entry = self._entries.get(task_id)
        if entry is None or ending.outcome == "cancelled":
            self._remove(task_id)
            return None
        entry = replace(entry, status="done" if ending.has_succeeded else "failed")
        viewers = self._viewers(task_id)
        if viewers:
            self._watched_endings[task_id] = _WatchedEnding(entry, viewers)
            self._remove(task_id)
        else:
            self._entries[task_id] = entry
        return entry

    def note_news(self, state: TaskState) -> None:
        """List a task that has ended as unseen again, unless somebody has it in view."""
        if state.task_id not in self._entries and not self._viewers(state.task_id):
            self._entries[state.task_id] = RosterEntry(state.task_id, state.title, "done")
            self._project.history.mark_unseen(state.task_id, unseen=True)
            self.publish()

    def rename(self, task_id: str, title: str) -> None:
        if task_id in self._entries:
            self._entries[task_id] = replace(self._entries[task_id], title=title)
            self.publish()

    def forget(self, task_id: str) -> None:
        """Take a deleted task off the list."""
        self._watched_endings.pop(task_id, None)
        self._remove(task_id)
        self.publish()

    def publish(self, alert: RosterEntry | None = None) -> None:
        """Send each client its roster, if that has changed or has an alert."""
        for client in self._project.clients:
            roster = self.for_client(client)
            has_changed = roster != self._sent.get(client, Roster())
            self._sent[client] = roster
            if alert and alert.task_id not in self._views.get(client, ()):
                call_safely(client.on_roster, replace(roster, alert=self._as_seen_by(client, alert)))
            elif has_changed:
                call_safely(client.on_roster, roster)

    def _note_missed_ending(self, client: Client, task_id: str) -> None:
        ending = self._watched_endings.get(task_id)
        if ending is None:
            return
        ending.viewers.discard(client)
        if not ending.viewers:
            del self._watched_endings[task_id]
            self._entries[task_id] = ending.entry
            self._project.history.mark_unseen(task_id, unseen=True)
            self.publish(ending.entry)

    def _remove(self, task_id: str) -> None:
        self._entries.pop(task_id, None)
        self._project.history.mark_unseen(task_id, unseen=False)

    def _viewers(self, task_id: str) -> set[Client]:
        return {client for client, task_ids in self._views.items() if task_id in task_ids}

    def _as_seen_by(self, client: Client, entry: RosterEntry) -> RosterEntry:
        other_viewers = self._viewers(entry.task_id) - {client}
        return replace(entry, mine=self.starter_of(entry.task_id) is client, watched=bool(other_viewers))
