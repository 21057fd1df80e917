"""Draws the task on show, and gives a sign for those out of sight."""

from collections.abc import Callable

from tenon.agent.agent import Agent
from tenon.core.events import Event, HistoryInvalidated, Mode, QuestionAsked, QuestionSettled, TurnEnded
from tenon.core.reports import TaskState
from tenon.core.roster import Roster, RosterTracker
from tenon.text.display import shorten
from tenon_cli.views.chat import ChatView

_ENDINGS = {"done": "is done", "cancelled": "was cancelled", "limit": "stopped at a limit"}


class TaskSwitcher:
    def __init__(self, agent: Agent, view: ChatView, ring: Callable[[], None]) -> None:
        self._agent, self._view, self._ring = agent, view, ring
        self.shown: str | None = None
        self.mode: Mode = "act"
        self.states: dict[str, TaskState] = {}
        self.roster = RosterTracker(self._take_roster)
        self.is_rewriting = False  # a command given here is changing the task's past
        self._questions: dict[str, tuple[str, QuestionAsked]] = {}
        self._drawn: list[Event] = []  # the log as of the last moment between turns

    @property
    def state(self) -> TaskState | None:
        return self.states.get(self.shown or "")

    @property
    def question(self) -> QuestionAsked | None:
        return next((asked for owner, asked in self._questions.values() if owner == self.shown), None)

    def open(self, task_id: str | None, *, is_new: bool = False) -> None:
        """Its history must have been read."""
        left, view = self.state, self._view
        view.forget_task()
        if left and left.running and not left.parent:
            view.tell(f"\n{_name(left)} goes on out of sight. /resume {left.task_id} returns to it.")
        self.shown = task_id
        self.roster.view(task_id)
        if task_id is None or (state := self._agent.state(task_id)) is None:
            view.note("Your next message starts a new task.")
            return
        self.states[task_id], self.mode, self._drawn = state, state.mode, self._agent.events(task_id)
        if not is_new:
            view.note(f"\n── {'Subagent' if state.parent else 'Task'} {task_id} ──", "cyan")
        view.show_state(state)
        for event in (*self._drawn, *self._agent.live_events(task_id)):
            view.show(task_id, event)

    def take_state(self, state: TaskState) -> None:
        before, self.states[state.task_id] = self.states.get(state.task_id), state
        if state.task_id == self.shown:
            if before and before.mode != state.mode:
                self.mode = state.mode
            self._view.show_state(state)
        self.roster.follow_state(state)

    def hear(self, task_id: str, event: Event) -> None:
        self.roster.follow_event(task_id, event)
        if isinstance(event, QuestionAsked):
            self._questions[event.id] = task_id, event
        elif isinstance(event, QuestionSettled):
            self._questions.pop(event.id, None)
        if (state := self.states.get(task_id)) is None:
            return
        if task_id == self.shown:
            self._draw(state, event)
        elif isinstance(event, TurnEnded) and not state.parent:
            self._sign(state, _ENDINGS.get(event.outcome, "failed"), "red" if event.error else "green")

    def _take_roster(self, roster: Roster) -> None:
        if roster.alert and roster.alert.status == "waiting":
            self._sign(self.states[roster.alert.task_id], "waits for you", "yellow")

    def _draw(self, state: TaskState, event: Event) -> None:
        self._view.show(state.task_id, event)
        if isinstance(event, TurnEnded) and event.outcome != "cancelled":
            self._ring()
        if not state.running:
            drawn, self._drawn = self._drawn, self._agent.events(state.task_id)
            if isinstance(event, HistoryInvalidated):
                self._catch_up(state.task_id, drawn)

    def _catch_up(self, task_id: str, drawn: list[Event]) -> None:
        """The scrollback cannot be redrawn, so this adds what differs."""
        now = self._drawn
        pairs = enumerate(zip(drawn, now, strict=False))
        same = next((at for at, (old, new) in pairs if old != new), min(len(drawn), len(now)))
        if same < len(drawn):
            if self.is_rewriting:
                return
            self._view.tell("\nAnother window took back a part of this conversation.", "cyan")
        for event in now[same:]:
            self._view.show(task_id, event, elsewhere=not self.is_rewriting)

    def _sign(self, state: TaskState, news: str, style: str) -> None:
        self._view.tell(f"◆ {_name(state)} {news}: /resume {state.task_id}", style)
        self._ring()


def _name(state: TaskState) -> str:
    return f"“{shorten(state.title, 30)}”"
