"""Draws the task on show, and notifies the user of those out of sight."""

from collections.abc import Callable

from tenon.agent.agent import Agent
from tenon.core.events import Event, HistoryInvalidated, Mode, QuestionAsked, QuestionSettled, TurnEnded
from tenon.core.reports import TaskState
from tenon.core.roster import Roster
from tenon.text.display import shorten
from tenon_cli.views.chat import ChatView

_ENDINGS = {"done": "is done", "cancelled": "was cancelled", "limit": "stopped at a limit"}


class TaskSwitcher:
    def __init__(self, agent: Agent, view: ChatView, ring: Callable[[], None]) -> None:
        self._agent = agent
        self._view = view
        self._ring = ring
        self.shown: str | None = None
        self.mode: Mode = "act"
        self.states: dict[str, TaskState] = {}
        self.roster = Roster()
        self.is_rewriting = False  # A command given here is changing the task's past.
        self._questions: dict[str, tuple[str, QuestionAsked]] = {}
        self._drawn: list[Event] = []  # the log as of the last moment between turns

    @property
    def state(self) -> TaskState | None:
        return self.states.get(self.shown or "")

    @property
    def is_running(self) -> bool:
        return bool(self.state and self.state.running)

    @property
    def question(self) -> QuestionAsked | None:
        return next((asked for owner, asked in self._questions.values() if owner == self.shown), None)

    def open(self, task_id: str | None, *, is_new: bool = False) -> None:
        """Show a task whose history has been read, or with None, prepare for a new task."""
        previous = self.state
        view = self._view
        view.reset_task()
        if previous and previous.running and not previous.parent:
            view.tell(f"\n{_name(previous)} goes on out of sight. /resume {previous.task_id} returns to it.")
        self.shown = task_id
        self._agent.view(task_id, left_running=bool(previous and previous.running))
        state = self._agent.state(task_id) if task_id else None
        if task_id is None or state is None:
            view.note("Your next message starts a new task.")
            return
        self.states[task_id] = state
        self.mode = state.mode
        self._drawn = self._agent.events(task_id)
        if not is_new:
            view.note(f"\n── {'Subagent' if state.parent else 'Task'} {task_id} ──", "cyan")
        view.show_state(state)
        for event in (*self._drawn, *self._agent.live_events(task_id)):
            view.show(task_id, event)

    def on_state(self, state: TaskState) -> None:
        before = self.states.get(state.task_id)
        self.states[state.task_id] = state
        if state.task_id == self.shown:
            if before and before.mode != state.mode:
                self.mode = state.mode
            self._view.show_state(state)

    def on_event(self, task_id: str, event: Event) -> None:
        if isinstance(event, QuestionAsked):
            self._questions[event.id] = task_id, event
        elif isinstance(event, QuestionSettled):
            self._questions.pop(event.id, None)
        state = self.states.get(task_id)
        if state is None:
            return
        if task_id == self.shown:
            self._draw(state, event)
        elif isinstance(event, TurnEnded) and not state.parent:
            self._notify(state, _ENDINGS.get(event.outcome, "failed"), "red" if event.error else "green")

    def on_roster(self, roster: Roster) -> None:
        self.roster = roster
        if roster.alert and roster.alert.status == "waiting":
            self._notify(self.states[roster.alert.task_id], "waits for you", "yellow")

    def _draw(self, state: TaskState, event: Event) -> None:
        self._view.show(state.task_id, event)
        if isinstance(event, TurnEnded) and event.outcome != "cancelled":
            self._ring()
        if not state.running:
            drawn = self._drawn
            self._drawn = self._agent.events(state.task_id)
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

    def _notify(self, state: TaskState, news: str, style: str) -> None:
        self._view.tell(f"◆ {_name(state)} {news}: /resume {state.task_id}", style)
        self._ring()


def _name(state: TaskState) -> str:
    return f"“{shorten(state.title, 30)}”"
