"""The agent, a view and the keyboard, joined for one turn or a whole chat."""

import asyncio
import contextlib
import sys
from collections.abc import AsyncIterator, Collection
from pathlib import Path

from tenon.agent.agent import Agent
from tenon.agent.client import Client
from tenon.agent.slash_commands import submit
from tenon.core.chat_input import SubmitResult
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
from tenon.core.user_message import Attachment, UserMessage
from tenon_cli import streams
from tenon_cli.event_loop import handle_signals
from tenon_cli.options import CliOptions
from tenon_cli.user_input import keyboard
from tenon_cli.user_input.dialogs import ask_approval, ask_question
from tenon_cli.user_input.line_editor import LineEditor
from tenon_cli.user_input.reader import InputReader
from tenon_cli.views.view import EventView

EXIT_CODES = {"done": 0, "failed": 1, "limit": 1, "misconfigured": 2, "cancelled": 130}


class CliSession:
    def __init__(self, root: Path, options: CliOptions, view: EventView) -> None:
        self.view = view
        attended = sys.stdin.isatty() and not options.json
        client = Client(
            attended=attended, flags=options.settings(), on_event=self._on_event, on_state=view.show_state
        )
        self.agent = Agent.open(root, client)
        self.mode: Mode | None = "plan" if options.plan else None
        self.task_id = None if options.resume is None else self.agent.find(options.resume)
        self.reader = _open_reader(plain=options.json)
        self.terminated = asyncio.Event()
        self._interrupted = False
        self._dialogs: dict[str, asyncio.Task[None]] = {}
        self.ending = TurnEnded("cancelled")

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Handle the signals meanwhile, and leave no process behind."""
        handle_signals(self._interrupt, self._terminate)
        try:
            yield
        finally:
            await self.agent.close()
            typed = self.reader.draft.take()
            if typed:
                streams.complain(f"You typed this during the turn, and it was not sent:\n{typed}")

    async def reopen(self, task_id: str) -> None:
        """Draw the task, and take up the mode that it was left in."""
        history = await self.agent.history(task_id)
        self.view.show_history(task_id, history + self.agent.live_events(task_id))
        state = self.agent.state(task_id)
        if state and not self.mode:
            self.mode = state.mode

    async def run_turn(self, prompt: str, attachments: tuple[Attachment, ...] = ()) -> TurnEnded:
        self._interrupted = False
        try:
            self.task_id = await self.agent.send(UserMessage(prompt, self.mode, attachments), self.task_id)
        except UsageError:
            raise
        except TenonError as error:  # A script that reads events gets a whole turn even so.
            self._on_event(self.task_id or "", TurnStarted(prompt, self.mode or "act"))
            self._on_event(self.task_id or "", TurnEnded("failed", error=str(error)))
        else:
            with keyboard.muted(keep_keys=False):
                await self._follow_turn(self.task_id)
        return self.ending

    async def submit(self, text: str, handles: Collection[str]) -> SubmitResult:
        """Send a message or run a slash command, and follow the turn that this starts."""
        self._interrupted = False
        submitted = await submit(self.agent, UserMessage(text, self.mode), self.task_id, handles)
        self.task_id = submitted.task_id
        self.mode = submitted.mode or self.mode
        if submitted.sent and self.task_id:
            self.view.note("")
            with keyboard.muted(keep_keys=True):
                await self._follow_turn(self.task_id)
                self.reader.collect()
        return submitted

    async def _follow_turn(self, task_id: str) -> None:
        if self._interrupted:  # The key came while the task's log was being read.
            self.agent.cancel()
        with self.view.working():
            await self.agent.wait(task_id)
            await asyncio.gather(*self._dialogs.values(), return_exceptions=True)
            self._dialogs.clear()

    def _on_event(self, task_id: str, event: Event) -> None:
        self.view.show(task_id, event)
        if self.view.is_reader_gone:
            asyncio.get_running_loop().call_soon(self.agent.cancel)
        match event:
            case ApprovalAsked(approval):
                self._dialogs[approval.id] = asyncio.create_task(self._ask(task_id, event))
            case QuestionAsked():
                self._dialogs[event.id] = asyncio.create_task(self._ask(task_id, event))
            case ApprovalSettled() | QuestionSettled() if event.id in self._dialogs:
                self._dialogs[event.id].cancel()
            case TurnEnded():
                self.ending = event

    async def _ask(self, task_id: str, event: ApprovalAsked | QuestionAsked) -> None:
        try:
            with self.view.paused():
                if isinstance(event, ApprovalAsked):
                    self.agent.answer(event.approval.id, await ask_approval(self.reader, event.approval))
                else:
                    await self._answer(task_id, event)
        except EOFError:
            self.agent.cancel()
        except Exception:
            self.agent.cancel()  # No answer will come.
            raise

    async def _answer(self, task_id: str, question: QuestionAsked) -> None:
        """Ask until the question has an answer. Like any message, that may mention files or be a command."""
        while True:
            message = UserMessage(await ask_question(self.reader, question))
            try:
                submitted = await submit(self.agent, message, task_id, ["new"])
            except TenonError as error:
                streams.complain(str(error))
                continue
            self.mode = submitted.mode or self.mode
            if submitted.sent:
                return
            if submitted.notice or submitted.command:
                streams.complain(submitted.notice or "Answer first, or end the turn with /cancel.")

    def _interrupt(self) -> None:
        self._interrupted = True
        if not self.agent.cancel():
            self.reader.interrupt()

    def _terminate(self) -> None:
        self.terminated.set()
        self._interrupt()


def _open_reader(*, plain: bool) -> InputReader:
    if plain or not (sys.stdin.isatty() and streams.on_screen()):
        return InputReader()
    return LineEditor()
