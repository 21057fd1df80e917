"""Tells a project's clients of its tasks' events and states."""

from collections.abc import Mapping
from dataclasses import replace

from tenon.agent.client import Client, call_safely
from tenon.agent.project import Project
from tenon.agent.tasks.roster import ProjectRoster
from tenon.core.events import Event, MessageReturned, TurnEnded
from tenon.core.reports import TaskState
from tenon.task.history import mark_waiting
from tenon.task.task import Task


class Broadcast:
    def __init__(self, project: Project, roster: ProjectRoster, senders: Mapping[str, Client]) -> None:
        self._senders = senders  # of each task's last message
        self._project = project
        self._roster = roster
        self._running_states: dict[str, TaskState] = {}  # as they were last sent
        self._subagent_viewers: dict[str, set[Client]] = {}

    def show_subagent(self, task: Task, client: Client) -> None:
        """Send a client the rest of a running subagent's events, which nobody gets unasked."""
        self._subagent_viewers.setdefault(task.id, set()).add(client)

    def state_for(self, client: Client, state: TaskState) -> TaskState:
        starter = self._roster.starter_of(state.parent or state.task_id)
        return replace(state, mine=starter is client)

    def send_state(self, task: Task, state: TaskState) -> None:
        before = self._running_states.pop(task.id, None)
        if state.running:
            self._running_states[task.id] = state
            is_waiting = bool(state.waiting)
            if before is None or bool(before.waiting) != is_waiting:
                mark_waiting(task.log_path, waiting=is_waiting)
        if before != state:
            for client in self._audience(task):
                call_safely(client.on_state, self.state_for(client, state))
            self._roster.follow_state(state)

    def send_event(self, task: Task, event: Event, state: TaskState | None) -> None:
        """Send an event, after the state that it has led to if that may be new."""
        is_ending = isinstance(event, TurnEnded)
        # Who saw the end is settled first, since a client may leave as soon as it hears of it.
        alert = self._roster.end_turn(task.id, event) if isinstance(event, TurnEnded) else None
        if state:
            self.send_state(task, state)
        for client in self._audience(task):
            if not isinstance(event, MessageReturned) or client is self._senders.get(task.id):
                call_safely(client.on_event, task.id, event)
        if is_ending:
            self._subagent_viewers.pop(task.id, None)
            self._roster.publish(alert)

    def _audience(self, task: Task) -> list[Client]:
        if not task.parent:
            return self._project.clients
        viewers = self._subagent_viewers.get(task.id, ())
        return [client for client in self._project.clients if client in viewers]
