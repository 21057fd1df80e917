"""The agent, a view and the keyboard, joined for one turn or a whole chat."""

import asyncio
import contextlib
import signal
import sys
from collections.abc import AsyncIterator
from pathlib import Path

from tenon.agent.agent import Agent
from tenon.agent.turn import UserMessage
from tenon.core.events import (
    ApprovalAsked,
    ApprovalSettled,
    Event,
    Mode,
    QuestionAsked,
    QuestionSettled,
    TurnEnded,
)
from tenon.policy.pending import PendingApprovals
from tenon_cli.asking import keyboard
from tenon_cli.asking.dialogs import ask_approval, ask_question
from tenon_cli.asking.reader import open_reader
from tenon_cli.options import Options
from tenon_cli.views.view import View

EXIT_CODES = {"done": 0, "failed": 1, "limit": 1, "misconfigured": 2, "cancelled": 130}


class Session:
    def __init__(self, root: Path, options: Options, view: View) -> None:
        self.view = view
        self.agent = Agent(
            root, self._hear, PendingApprovals(attended=sys.stdin.isatty() and not options.json)
        )
        self.agent.flags = options.settings()
        self.mode: Mode = "plan" if options.plan else "act"
        self.task_id = None if options.resume is None else self.agent.task(options.resume).id
        self.reader = open_reader(plain=options.json)
        self.terminated = asyncio.Event()
        self._dialogs: dict[str, asyncio.Task[None]] = {}
        self._ending = TurnEnded("cancelled")

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Takes over the signals, and leaves no process behind."""
        loop = asyncio.get_running_loop()
        if sys.platform == "win32":
            signal.signal(signal.SIGINT, lambda *_: loop.call_soon_threadsafe(self._interrupt))
        else:
            loop.add_signal_handler(signal.SIGINT, self._interrupt)
            loop.add_signal_handler(signal.SIGTERM, self._terminate)
            if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
                loop.add_signal_handler(signal.SIGHUP, self._terminate)
        try:
            yield
        finally:
            await self.agent.close()

    async def turn(self, prompt: str) -> TurnEnded:
        with keyboard.muted(), self.view.working():
            task_id = self.agent.start(UserMessage(prompt, self.task_id, self.mode))
            await self.agent.wait(task_id)
            await asyncio.gather(*self._dialogs.values(), return_exceptions=True)
            self._dialogs.clear()
        # A turn that could not start leaves no task to continue.
        if self.agent.task(task_id).state.header:
            self.task_id = task_id
        return self._ending

    def _hear(self, task_id: str, event: Event) -> None:
        self.view.show(task_id, event)
        if self.view.abandoned:
            asyncio.get_running_loop().call_soon(self.agent.cancel)
        match event:
            case ApprovalAsked(approval):
                self._dialogs[approval.id] = asyncio.create_task(self._ask(event))
            case QuestionAsked():
                self._dialogs[event.id] = asyncio.create_task(self._ask(event))
            case ApprovalSettled() | QuestionSettled() if event.id in self._dialogs:
                self._dialogs[event.id].cancel()
            case TurnEnded():
                self._ending = event

    async def _ask(self, event: ApprovalAsked | QuestionAsked) -> None:
        desk = self.agent.desk
        try:
            with self.view.paused():
                if isinstance(event, ApprovalAsked):
                    desk.answer(event.approval.id, await ask_approval(self.reader, event.approval))
                else:
                    desk.reply(event.id, await ask_question(self.reader, event))
        except EOFError:
            self.agent.cancel()
        except Exception:
            self.agent.cancel()  # No answer will come.
            raise

    def _interrupt(self) -> None:
        if not self.agent.cancel():
            self.reader.interrupt()

    def _terminate(self) -> None:
        self.terminated.set()
        self._interrupt()
