"""Draws the task on show, and notifies the user of those out of sight."""

from collections.abc import Callable
from dataclasses import replace

from tenon.core.approvals import Approval
from tenon.core.events import (
    ApprovalAsked,
    ApprovalSettled,
    Event,
    HistoryInvalidated,
    Mode,
    Notice,
    QuestionAsked,
    QuestionSettled,
    TurnEnded,
    TurnStarted,
)
from tenon.core.reports import TaskState
from tenon.core.roster import Roster, RosterStatus
from tenon.text.display import shorten
from tenon_cli.chat.connection import ChatConnection
from tenon_cli.views.chat import ChatView

_NEWS: dict[RosterStatus, tuple[str, str]] = {
    "waiting": ("waits for you", "yellow"),
    "done": ("is done", "green"),
    "failed": ("failed", "red"),
}


class TaskSwitcher:
    def __init__(self, connection: ChatConnection, view: ChatView, ring: Callable[[], None]) -> None:
        self._connection = connection
        self._view = view
        self._ring = ring
        self.shown: str | None = None
        self.mode: Mode = "act"
        self.wants_worktree = False  # for the task that the next message begins
        self.states: dict[str, TaskState] = {}
        self.roster = Roster()
        self.is_rewriting = False  # A command given here is changing the task's past.
        self.waiting: dict[str, Approval | QuestionAsked] = {}  # in the task on show, by id
        self._drawn: list[Event] = []  # the log as of the last moment between turns
        self._early_notices: list[Notice] | None = None  # a list while the task on show is being read

    @property
    def state(self) -> TaskState | None:
        return self.states.get(self.shown or "")

    @property
    def is_running(self) -> bool:
        return bool(self.state and self.state.running)

    async def open(self, task_id: str | None, *, is_new: bool = False) -> None:
        """Show a task as it is now, or with None, prepare for a new task."""
        agent = self._connection.agent
        view = self._view
        previous = self.state
        view.reset_task()
        if previous and previous.running and not previous.parent:
            view.tell(
                f"\n{_name(previous.title)} goes on out of sight. /resume {previous.task_id} returns to it."
            )
        self.shown = task_id
        self.waiting = {}
        agent.view(task_id, left_running=bool(previous and previous.running))
        if task_id is None:
            view.note("Your next message starts a new task.")
            return

        # Events that come meanwhile are in the snapshot too, apart from notices that are never logged.
        notices: list[Notice] = []
        self._early_notices = notices
        try:
            snapshot = await agent.snapshot(task_id)
        finally:
            self._early_notices = None
        self.states[task_id] = snapshot.state
        self.mode = snapshot.state.mode
        self._drawn = agent.events(task_id)
        if not is_new:
            view.note(f"\n── {'Subagent' if snapshot.state.parent else 'Task'} {task_id} ──", "cyan")
        view.show_state(snapshot.state)
        for event in (*snapshot.events, *(notice for notice in notices if notice not in snapshot.events)):
            self._note_waiting(event)
            view.show(task_id, event)
        if not snapshot.state.running:
            self.waiting = {}  # A crash leaves a question in the log with no answer.

    def forget_server(self) -> None:
        """Take note that the server has ended, and every turn with it."""
        self.roster = Roster()
        self.waiting = {}
        for state in list(self.states.values()):
            unfinished = state.unfinished or state.running
            self.on_state(replace(state, running=False, waiting=None, unfinished=unfinished, background=()))
        self._view.reset_task()

    def name_what_goes_on(self) -> None:
        """Tell a user who is leaving of their turns and commands that outlive the chat."""
        for task_id, state in self.states.items():
            if state.parent or not (state.mine or task_id == self.shown):
                continue
            if state.running:
                advice = f"`tenon attach {task_id}` shows it, and `tenon cancel {task_id}` stops it."
                self._view.note(f"The turn goes on. {advice}", "")
            for running in state.background:
                self._view.note(
                    f"`{running.command}` goes on in the background. /stop in task {task_id} ends it.", ""
                )

    def on_state(self, state: TaskState) -> None:
        before = self.states.get(state.task_id)
        self.states[state.task_id] = state
        if state.task_id == self.shown:
            if before and before.mode != state.mode:
                self.mode = state.mode
            self._view.show_state(state)

    def on_event(self, task_id: str, event: Event) -> None:
        state = self.states.get(task_id)
        if state is None:
            return
        if task_id != self.shown:
            if isinstance(event, Notice) and event.topic in ("background", "lost_edit") and state.mine:
                self._notify(f"{_name(state.title)}: {event.text}", "yellow")
        elif self._early_notices is None:
            self._note_waiting(event)
            self._draw(state, event)
        elif isinstance(event, Notice):
            self._early_notices.append(event)

    def on_roster(self, roster: Roster) -> None:
        self.roster = roster
        alert = roster.alert
        # Somebody who has the task before them needs no second window to ring.
        if alert and alert.status in _NEWS and alert.task_id != self.shown and not alert.watched:
            news, style = _NEWS[alert.status]
            self._notify(f"{_name(alert.title)} {news}: /resume {alert.task_id}", style)

    def _note_waiting(self, event: Event) -> None:
        match event:
            case ApprovalAsked(approval):
                self.waiting[approval.id] = approval
            case QuestionAsked():
                self.waiting[event.id] = event
            case ApprovalSettled() | QuestionSettled():
                self.waiting.pop(event.id, None)
            case TurnStarted():
                self.waiting = {}

    def _draw(self, state: TaskState, event: Event) -> None:
        self._view.show(state.task_id, event, elsewhere=not state.mine)
        if isinstance(event, TurnEnded) and event.outcome != "cancelled":
            self._ring()
        if not state.running:
            drawn = self._drawn
            self._drawn = self._connection.agent.events(state.task_id)
            if isinstance(event, HistoryInvalidated):
                self._catch_up(state.task_id, drawn)

    def _catch_up(self, task_id: str, drawn: list[Event]) -> None:
        """Add what differs from the events drawn so far, since the scrollback cannot be redrawn."""
        now = self._drawn
        same = 0
        while same < min(len(drawn), len(now)) and drawn[same] == now[same]:
            same += 1
        if same < len(drawn):
            if self.is_rewriting:
                return
            self._view.tell("\nAnother window took back a part of this conversation.", "cyan")
        for event in now[same:]:
            self._view.show(task_id, event, elsewhere=not self.is_rewriting)

    def _notify(self, text: str, style: str) -> None:
        self._view.tell(f"◆ {text}", style)
        self._ring()


def _name(title: str) -> str:
    return f"“{shorten(title, 30)}”"
