"""Shows a turn that something else began, until it ends or waits for its user."""

import asyncio
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tenon.core.errors import TenonError, UsageError
from tenon.core.events import (
    ApprovalAsked,
    Event,
    Notice,
    QuestionAsked,
    QuestionSettled,
    TurnEnded,
    TurnStarted,
)
from tenon.core.reports import TaskSnapshot, TaskState
from tenon_cli import streams
from tenon_cli.agents.opening import open_agent
from tenon_cli.event_loop import handle_signals
from tenon_cli.folder import working_folder
from tenon_cli.turn_ending import EXIT_CODES, conclude, tell_of_unmerged_work
from tenon_cli.views.plain import JsonView, PlainView
from tenon_cli.views.view import EventView

if TYPE_CHECKING:
    from tenon.agent.terminal import TerminalAgent

WAITS_FOR_USER = 3  # the exit code
_POLL_INTERVAL = 0.3  # seconds between looks at a task that runs in another process
_INTERRUPTED = "The turn was cut off, since the Tenon that ran it has ended. The task is saved."


async def watch_turn(task_id: str | None, view: EventView) -> int:
    """Show the task's last turn as `tenon run` would have, and return the exit code. This cancels nothing."""
    watcher = _TurnWatcher(view)
    agent = open_agent(
        working_folder(), on_event=watcher.on_event, on_state=watcher.on_state, on_lost=watcher.on_lost
    )
    try:
        return await watcher.watch(agent, agent.find(task_id))
    finally:
        await agent.close()


class _TurnWatcher:
    def __init__(self, view: EventView) -> None:
        self._view = view
        self._task_id = ""  # once the snapshot has come
        self._news = asyncio.Queue[Event | None]()  # None asks the watcher to leave

    def on_event(self, task_id: str, event: Event) -> None:
        if task_id == self._task_id:
            self._news.put_nowait(event)

    def on_state(self, state: TaskState) -> None:
        if state.task_id == self._task_id:
            self._view.show_state(state)

    def on_lost(self, error: TenonError) -> None:
        self._news.put_nowait(TurnEnded("failed", error=str(error)))

    async def watch(self, agent: "TerminalAgent", task_id: str) -> int:
        handle_signals(self._leave, self._leave)
        agent.view(task_id)
        snapshot = await agent.snapshot(task_id)
        while snapshot.state.elsewhere:
            if not self._news.empty():
                return self._say_it_goes_on(task_id)
            if _waits_elsewhere(agent, task_id):
                streams.complain(f"Task {task_id} waits for you in the Tenon that runs it. Answer it there.")
                return WAITS_FOR_USER
            await asyncio.sleep(_POLL_INTERVAL)
            snapshot = await agent.snapshot(task_id)
        self._task_id = task_id
        self._view.show_state(snapshot.state)
        with self._view.working():
            last_event = await self._show_turn(snapshot)
        match last_event:
            case TurnEnded():
                _tell_of_stale_receipt(snapshot)
                tell_of_unmerged_work(agent.state(task_id))
                return conclude(last_event, task_id)
            case ApprovalAsked() | QuestionAsked():
                self._say_what_waits(last_event)
                return WAITS_FOR_USER
        return self._say_it_goes_on(task_id)

    async def _show_turn(self, snapshot: TaskSnapshot) -> Event | None:
        """Return the event that ends the turn or waits for the user, or None if the watcher is to leave."""
        events = _last_turn(snapshot)
        settled = {event.id for event in events if isinstance(event, QuestionSettled)}
        for past_event in events:
            if isinstance(past_event, QuestionAsked) and past_event.id in settled:
                self._view.show(self._task_id, past_event)
            elif self._stops_at(past_event, can_wait=snapshot.state.running):
                return past_event
        while not self._view.is_reader_gone and (event := await self._news.get()):
            if self._stops_at(event, can_wait=True):
                return event
        return None

    def _stops_at(self, event: Event, *, can_wait: bool) -> bool:
        """Show the event, unless it waits for the user. Return whether there is nothing more to watch."""
        if can_wait and isinstance(event, ApprovalAsked | QuestionAsked):
            self._view.end_reply()
            return True
        self._view.show(self._task_id, event)
        return isinstance(event, TurnEnded)

    def _say_what_waits(self, event: ApprovalAsked | QuestionAsked) -> None:
        task_id = self._task_id
        if isinstance(self._view, JsonView):
            self._view.show(task_id, event)
        PlainView(sys.stderr).show(task_id, event)
        if isinstance(event, ApprovalAsked):
            streams.complain(f"To answer: `tenon approve {task_id}` or `tenon reject {task_id}`")
        else:
            streams.complain(f"To answer: tenon run --resume {task_id} ANSWER")

    def _say_it_goes_on(self, task_id: str) -> int:
        streams.complain(f"The turn goes on. To cancel it: tenon cancel {task_id}")
        return EXIT_CODES["cancelled"]

    def _leave(self) -> None:
        self._news.put_nowait(None)


def _last_turn(snapshot: TaskSnapshot) -> Sequence[Event]:
    """Return the events of the last turn. Unless it is running, they include its end."""
    starts = [index for index, event in enumerate(snapshot.events) if isinstance(event, TurnStarted)]
    if not starts:
        raise UsageError("This task has no turn to wait for. `tenon tasks` lists the others.")
    events = snapshot.events[starts[-1] :]
    if snapshot.state.running:
        return events
    return [*events, TurnEnded("failed", error=_INTERRUPTED)]  # A logged end comes first, and counts.


def _tell_of_stale_receipt(snapshot: TaskSnapshot) -> None:
    """Show the notice that came after the turn's end, where the watcher has stopped."""
    for event in _last_turn(snapshot):
        if isinstance(event, Notice) and event.topic == "stale_receipt":
            streams.complain(event.text)


def _waits_elsewhere(agent: "TerminalAgent", task_id: str) -> bool:
    return any(task.id == task_id and task.status == "waiting" for task in agent.tasks())
