"""The agent, a view and the keyboard, joined for one turn or a whole chat."""

import asyncio
import contextlib
import sys
from collections.abc import AsyncIterator, Collection, Iterator
from functools import partial
from pathlib import Path

from tenon.core.approvals import Approval
from tenon.core.chat_input import SubmitResult
from tenon.core.drafts import NO_ATTACHMENTS
from tenon.core.errors import TenonError, UsageError
from tenon.core.events import (
    ApprovalAsked,
    ApprovalSettled,
    Event,
    Mode,
    QuestionAsked,
    QuestionSettled,
    TurnEnded,
    TurnStarted,
)
from tenon.core.reports import TaskState
from tenon.core.user_message import Attachment, UserMessage, attachments_of
from tenon_cli import streams
from tenon_cli.agents.opening import ServerUse, open_agent
from tenon_cli.event_loop import handle_signals
from tenon_cli.options import CliOptions
from tenon_cli.result_walk import ResultWalk
from tenon_cli.user_input import keyboard
from tenon_cli.user_input.dialogs import ask_approval, ask_question
from tenon_cli.user_input.line_editor import LineEditor
from tenon_cli.user_input.reader import InputReader
from tenon_cli.views.view import EventView


class CliSession:
    """A session shows one task, whatever else goes on in the project. Make it in a running event loop."""

    def __init__(
        self, root: Path, options: CliOptions, view: EventView, server: ServerUse, *, owns_turns: bool
    ) -> None:
        self.view = view
        self.mode: Mode | None = "plan" if options.plan else None
        self.task_id: str | None = None
        self._wants_worktree = options.worktree  # for the next message
        self._returned = NO_ATTACHMENTS  # of a message that was taken back, for the next one
        self.reader = _open_reader(plain=options.json)
        self.terminated = asyncio.Event()
        self.ending = TurnEnded("cancelled")
        self._owns_turns = owns_turns
        self._interrupted = False
        self._is_following = False
        self._is_closing = False
        self._turn_over = asyncio.Event()
        self._held_events: list[tuple[str, Event]] | None = None
        self._dialogs: dict[str, asyncio.Task[None]] = {}
        self._answered_here: set[str] = set()
        self._states: dict[str, TaskState] = {}
        self._is_server_lost = False
        self._open_agent = partial(
            open_agent,
            root,
            server,
            options=options,
            attended=sys.stdin.isatty() and not options.json,
            owns_turns=owns_turns,
            on_lost=self._on_lost,
            on_event=self._on_event,
            on_state=self._on_state,
        )
        self.agent = self._open_agent()
        if options.resume is not None:
            self.task_id = self.agent.find(options.resume)

    @property
    def state(self) -> TaskState | None:
        return self._states.get(self.task_id or "")

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Handle the signals meanwhile, and leave the project afterwards."""
        handle_signals(self._interrupt, self._terminate)
        try:
            yield
        finally:
            self._is_closing = True
            await self.agent.close()
            typed = self.reader.draft.take()
            if typed:
                streams.complain(f"You typed this during the turn, and it was not sent:\n{typed}")

    async def reopen(self, task_id: str) -> None:
        """Draw the task, and take up the mode that it was left in."""
        with self._holding_events():
            snapshot = await self.agent.snapshot(task_id)
        self.view.show_history(task_id, snapshot.events)
        self.mode = self.mode or snapshot.state.mode

    async def run_turn(self, prompt: str, attachments: tuple[Attachment, ...] = ()) -> TurnEnded | None:
        """Run a turn to its end. Return None at once if the message joined a turn that was running."""
        try:
            task_id = self.task_id or self.agent.reserve()
            self.agent.view(task_id)
            with self._holding_events() as early_events:
                message = UserMessage(prompt, self.mode, attachments, self._wants_worktree)
                self.task_id = await self.agent.send(message, task_id)
        except UsageError:
            raise
        except TenonError as error:  # A script that reads events gets a whole turn even so.
            self._show(self.task_id or "", TurnStarted(prompt, self.mode or "act"))
            self._show(self.task_id or "", TurnEnded("failed", error=str(error)))
            return self.ending
        events = _last_turn_of(task_id, early_events)
        if not _begins_a_turn(events):
            self._is_closing = True
            return None
        with keyboard.muted(keep_keys=False):
            await self._follow_turn(task_id, events)
        return self.ending

    async def submit(self, text: str, handles: Collection[str]) -> SubmitResult:
        """Send a message or run a slash command, and follow the turn that gets the message."""
        self._interrupted = False
        if self._is_server_lost:
            self.agent = self._open_agent()
            self._is_server_lost = False
        with self._holding_events() as early_events:
            message = UserMessage(text, self.mode, attachments_of(self._returned), self._wants_worktree)
            submitted = await self.agent.submit(message, self.task_id, handles)
        if submitted.sent or submitted.draft or submitted.task_id != self.task_id:
            self._returned = submitted.attachments
        if submitted.worktree or submitted.task_id != self.task_id:
            self._wants_worktree = submitted.worktree
        self.task_id = submitted.task_id
        self.mode = submitted.mode or self.mode
        self.agent.view(self.task_id)
        if self.task_id is None:
            return submitted
        events = _last_turn_of(self.task_id, early_events)
        await self._catch_up(self.task_id, events, is_sent=submitted.sent)
        return submitted

    async def answer_review(self, walk: ResultWalk, line: str) -> None:
        """Give an answer in a review. If it is a comment, follow the turn that gets it."""
        self._interrupted = False
        with self._holding_events() as early_events:
            await walk.take(line)
        await self._catch_up(walk.task_id, _last_turn_of(walk.task_id, early_events), is_sent=walk.is_paused)

    async def _catch_up(self, task_id: str, events: list[Event], *, is_sent: bool) -> None:
        if is_sent:
            self.view.note("")
            with keyboard.muted(keep_keys=True):
                await self._follow_turn(task_id, events)
                self.reader.collect()
        else:
            for event in events:
                self._show(task_id, event)

    @contextlib.contextmanager
    def _holding_events(self) -> Iterator[list[tuple[str, Event]]]:
        """Collect the events that come before a call has said which task they are wanted for."""
        self._held_events = []
        try:
            yield self._held_events
        finally:
            self._held_events = None

    async def _follow_turn(self, task_id: str, early_events: list[Event]) -> None:
        self._turn_over.clear()
        self._is_following = True
        if task_id in self._states:
            self.view.show_state(self._states[task_id])
        try:
            with self.view.working():
                for event in early_events:
                    self._show(task_id, event)
                if not _begins_a_turn(early_events):
                    self._ask_what_waits(task_id)
                if self._interrupted:  # The key came while the task's log was being read.
                    self._cancel_turn()
                await self._turn_over.wait()
                for dialog in self._dialogs.values():
                    dialog.cancel()
                await asyncio.gather(*self._dialogs.values(), return_exceptions=True)
        finally:
            self._is_following = False
            self._dialogs.clear()

    def _ask_what_waits(self, task_id: str) -> None:
        for owner, approval in self.agent.approvals():
            if owner == task_id:
                self._show(task_id, ApprovalAsked(approval))

    def _on_state(self, state: TaskState) -> None:
        self._states[state.task_id] = state
        if state.task_id == self.task_id:
            self.view.show_state(state)

    def _on_event(self, task_id: str, event: Event) -> None:
        if self._held_events is not None:
            self._held_events.append((task_id, event))
        elif task_id == self.task_id and not self._is_closing:
            self._show(task_id, event)

    def _on_lost(self, error: TenonError) -> None:
        self._is_server_lost = True
        if self._is_following and not self._turn_over.is_set():
            self._show(self.task_id or "", TurnEnded("failed", error=str(error)))

    def _show(self, task_id: str, event: Event) -> None:
        if isinstance(event, ApprovalAsked) and event.approval.id in self._dialogs:
            return
        try:
            self.view.show(task_id, event)
        finally:
            self._act_on(task_id, event)

    def _act_on(self, task_id: str, event: Event) -> None:
        if self.view.is_reader_gone:
            asyncio.get_running_loop().call_soon(self._cancel_turn)
        match event:
            case ApprovalAsked(approval) if self._is_following:
                self._dialogs[approval.id] = asyncio.create_task(self._ask(task_id, event))
            case QuestionAsked() if self._is_following:
                self._dialogs[event.id] = asyncio.create_task(self._ask(task_id, event))
            case ApprovalSettled() | QuestionSettled() if event.id in self._dialogs:
                self._dialogs[event.id].cancel()
                if event.id not in self._answered_here:
                    self._tell_of_answer(event)
            case TurnEnded():
                self.ending = event
                self._turn_over.set()

    def _tell_of_answer(self, event: ApprovalSettled | QuestionSettled) -> None:
        match event:
            case ApprovalSettled(decision="withdrawn") | QuestionSettled(answer=None):
                pass
            case ApprovalSettled(decision="reject"):
                self.view.tell("  Rejected in another window.")
            case ApprovalSettled():
                self.view.tell("  Approved in another window.")
            case QuestionSettled():
                self.view.tell(f"  Answered in another window: {event.answer}")

    async def _ask(self, task_id: str, event: ApprovalAsked | QuestionAsked) -> None:
        try:
            with self.view.paused():
                if isinstance(event, ApprovalAsked):
                    await self._approve(event.approval)
                else:
                    await self._answer(task_id, event)
        except EOFError:
            self._cancel_turn()
        except TenonError as error:
            streams.complain(f"Error: {error}")
            self._cancel_turn()
        except Exception:
            self._cancel_turn()  # No answer will come.
            raise

    async def _approve(self, approval: Approval) -> None:
        answer = await ask_approval(self.reader, approval)
        if self.agent.answer(approval.id, answer):
            self._answered_here.add(approval.id)
        else:
            self.view.tell("  That had stopped waiting, so your answer did not count.", "yellow")

    async def _answer(self, task_id: str, question: QuestionAsked) -> None:
        """Ask until the question has an answer. Like any message, that may mention files or be a command."""
        while True:
            self._answered_here.discard(question.id)
            message = UserMessage(await ask_question(self.reader, question))
            self._answered_here.add(question.id)
            try:
                submitted = await self.agent.submit(message, task_id, ["new"])
            except TenonError as error:
                streams.complain(str(error))
                continue
            self.mode = submitted.mode or self.mode
            if submitted.sent:
                return
            if submitted.notice or submitted.command:
                streams.complain(submitted.notice or "Answer first, or end the turn with /cancel.")

    def _cancel_turn(self) -> bool:
        """Cancel the turn that is being followed, and never another window's."""
        if self._is_following and self.task_id and not self._turn_over.is_set():
            with contextlib.suppress(TenonError):  # A lost server ends the turn too.
                return self.agent.cancel(self.task_id)
        return False

    def _interrupt(self) -> None:
        self._interrupted = True
        if not self._cancel_turn():
            self.reader.interrupt()

    def _terminate(self) -> None:
        self.terminated.set()
        if self._is_following and self.agent.is_remote and not self._owns_turns:
            self._turn_over.set()  # The turn goes on in the server.
        else:
            self._interrupt()


def _last_turn_of(task_id: str, held_events: list[tuple[str, Event]]) -> list[Event]:
    """Return the task's events, without those of a turn that ended while the message was on its way."""
    events: list[Event] = []
    for owner, event in held_events:
        if owner == task_id:
            if isinstance(event, TurnStarted):
                events.clear()
            events.append(event)
    return events


def _begins_a_turn(events: list[Event]) -> bool:
    return bool(events) and isinstance(events[0], TurnStarted)


def _open_reader(*, plain: bool) -> InputReader:
    if plain or not (sys.stdin.isatty() and streams.on_screen()):
        return InputReader()
    return LineEditor()
