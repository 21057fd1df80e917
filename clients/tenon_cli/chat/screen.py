"""The chat on a terminal: joins the agent, the view and the input line."""

import asyncio
import contextlib
import logging
from collections import deque
from collections.abc import Coroutine
from pathlib import Path
from typing import Any

from rich.text import Text

from tenon.agent.agent import Agent
from tenon.agent.client import Client
from tenon.agent.project_data import input_history_file
from tenon.agent.slash_commands import SubmitResult, command_in, listing, submit
from tenon.core.errors import TenonError
from tenon.core.events import Event, MessageReturned, Mode
from tenon.core.reports import TaskState
from tenon.core.user_message import UserMessage
from tenon.text.display import one_line
from tenon_cli.chat import status
from tenon_cli.chat.footer import Footer
from tenon_cli.chat.input.completion import ChatCompleter
from tenon_cli.chat.input.images import images_in
from tenon_cli.chat.input.keys import HELP, chat_keys
from tenon_cli.chat.input.line import InputLine, InputText
from tenon_cli.chat.pending_prompts import PendingPrompts
from tenon_cli.chat.review import ApprovalReview
from tenon_cli.chat.shared_text import HANDLES, LEAVING, greet, take_leave
from tenon_cli.chat.shell_escape import ShellEscape
from tenon_cli.chat.task_switcher import TaskSwitcher
from tenon_cli.event_loop import handle_signals
from tenon_cli.options import CliOptions
from tenon_cli.user_input.dialogs import option_in
from tenon_cli.views.chat import ChatView
from tenon_cli.views.screen import FRAME

_LONGEST_SLIP = 3  # characters; more than that is taken for a message

logger = logging.getLogger(__name__)


class ScreenChat:
    def __init__(self, root: Path, options: CliOptions) -> None:
        self._root, self._options = root, options
        self._stirred = asyncio.Event()
        self._view = view = ChatView(self._stirred.set)
        client = Client(
            attended=True, flags=options.settings(), on_event=self._hear, on_state=self._take_state
        )
        self._agent = agent = Agent.open(root, client)
        self._line = InputLine(input_history_file(root), ChatCompleter(agent))
        self._line.buffer.on_text_changed += lambda _: self._stirred.set()
        self._footer = Footer(view, self._line, chat_keys(self._line, self))
        self._tasks = TaskSwitcher(agent, view, self._footer.ring)
        self._waiting = PendingPrompts(agent, view, self._tasks, self._line)
        self._commands = ShellEscape(agent, view)
        self._outbox: deque[InputText] = deque()  # entered, but not yet taken by the agent
        self._in_order = asyncio.Lock()
        self._jobs: set[asyncio.Task[None]] = set()
        self._model = ""
        self._may_leave = self._terminated = False

    async def run(self, first: str) -> int:
        agent, tasks = self._agent, self._tasks
        try:
            resumed = None if self._options.resume is None else agent.find(self._options.resume)
            greet(self._view, self._root)
            if resumed:
                await agent.history(resumed)
                tasks.open(resumed)
            tasks.mode = "plan" if self._options.plan else tasks.mode
            self._view.print_rows()
            handle_signals(self._on_sigint, self._terminate)
            await self._footer.run(lambda: self._begin(first))
        finally:
            await self._end()
        take_leave(self._view, tasks.shown)
        self._view.print_rows()
        return 130 if self._terminated else 0

    # Keys

    def enter(self) -> None:
        line, waiting = self._line, self._waiting
        self._follow()
        text = line.written.text.strip()
        is_command = bool(command_in(text))
        if not text:
            line.take(remember=False)
        elif text in LEAVING:
            line.take(remember=False)
            self.leave()
        elif line.buffer.text.lstrip().startswith("!"):  # never one that a folded paste hides
            self._run_command(text[1:].strip())
        elif waiting.review and not is_command:
            self._answer(waiting.review, text)
        elif waiting.question and not is_command and not waiting.is_asking:
            line.set_aside()  # As a message, it would be taken for the answer.
        elif waiting.question and not is_command:
            line.replace(option_in(line.buffer.text.strip(), waiting.question))
            self._send(line.take(remember=False))
            waiting.is_asking = False
        else:
            self._send(line.take(remember=True))

    def interrupt(self) -> bool:
        shown = self._tasks.shown
        return self._commands.stop() or bool(shown and self._agent.cancel(shown))

    def switch_mode(self) -> None:
        self._start(self._switch_mode())

    def edit_message(self) -> None:
        self._start(self._edit_message())

    def leave(self) -> None:
        if self._may_leave or not any(one.running for one in self._tasks.states.values()):
            self._footer.close()
        else:
            self._may_leave = True
            self._view.tell(
                "A turn is still running. Ctrl-D or /quit once more cancels it and leaves.", "yellow"
            )

    # What was entered

    def _answer(self, review: ApprovalReview, text: str) -> None:
        line, view, is_asking = self._line, self._view, self._waiting.is_asking
        if is_asking and review.asks_to_edit(text):
            line.take(remember=False)
            self._waiting.is_asking = False  # until the editor has had its last key
            self._start(review.edit(text, self._footer.edit))
            return
        try:
            is_answer = is_asking and review.take(text)
        except TenonError as error:
            view.tell(str(error), "red")
            is_answer = True
        if is_answer:
            line.take(remember=False)
            self._waiting.is_asking = not review.is_answered
        elif len(text) <= _LONGEST_SLIP:
            line.take(remember=False)
            why = (
                "is not one of the answers"
                if is_asking
                else "was typed before the prompt, so it is no answer"
            )
            view.tell(f"  “{text}” {why}.", "yellow")
        else:
            if is_asking:
                view.tell("  That was no answer, so it is queued as a message.", "yellow")
            self._waiting.is_asking = False  # More of the same thought may follow.
            self._send(line.take(remember=True))

    def _run_command(self, command: str) -> None:
        if not command:
            self._view.tell("Give a command after the !, such as !git status.", "yellow")
        elif self._commands.running:
            self._view.tell("Your last command is still running. Esc stops it.", "yellow")
        else:
            self._line.take(remember=True)
            self._start(self._commands.run(command))

    def _send(self, written: InputText) -> None:
        self._may_leave = False
        self._outbox.append(written)
        self._start(self._deliver(written))

    async def _deliver(self, written: InputText) -> None:
        tasks, text = self._tasks, written.text.strip()
        async with self._in_order:
            name, outputs = command_in(text), [*self._commands.outputs]
            tasks.is_rewriting = name in ("rewind", "redo", "unqueue")
            try:
                # A path inside a long paste, such as a log, is not the user's choice of an image.
                message = UserMessage(text, tasks.mode, (*outputs, *images_in(written.folded, self._root)))
                submitted = await submit(self._agent, message, tasks.shown, HANDLES)
            except Exception:
                self._outbox.popleft()
                self._put_back("" if name and " " not in text else written.folded)
                raise
            finally:
                tasks.is_rewriting = False
            self._outbox.popleft()
            if submitted.sent:
                del self._commands.outputs[: len(outputs)]
            else:
                self._view.note(f"\n> {text}", "bold")
            await self._carry_out(submitted)

    async def _carry_out(self, submitted: SubmitResult) -> None:
        agent, view, tasks = self._agent, self._view, self._tasks
        if submitted.task_id != tasks.shown:
            tasks.open(submitted.task_id, is_new=submitted.sent)
        tasks.mode = submitted.mode or tasks.mode
        if submitted.notice:
            view.tell(submitted.notice, "" if submitted.ok else "yellow")
        self._put_back(submitted.draft)
        if submitted.command == "help":
            view.note(f"{await listing(agent, HANDLES)}\n\n{HELP}", "")
        elif submitted.command == "diff":
            if diff := tasks.shown and await agent.diff(tasks.shown):
                view.show_comparison(diff)
            else:
                view.note("This task has no changes.")
        elif not submitted.sent:
            await self._learn_model()

    def _put_back(self, text: str) -> None:
        if text:
            self._line.put_back(text)
            self._waiting.is_asking = False

    async def _switch_mode(self) -> None:
        async with self._in_order:
            tasks = self._tasks
            mode: Mode = "act" if tasks.mode == "plan" else "plan"
            if tasks.shown:
                await self._agent.set_mode(tasks.shown, mode)
            tasks.mode = mode

    async def _edit_message(self) -> None:
        if not self._footer.is_lent:
            text = await self._footer.edit(self._line.written.text, "message.md")
            self._line.replace(text.replace("\r\n", "\n").rstrip("\n"))

    async def _learn_model(self) -> None:
        self._model = (await self._agent.model_names(ask=False))[0]

    # Drawing

    def _hear(self, task_id: str, event: Event) -> None:
        self._tasks.hear(task_id, event)
        if isinstance(event, MessageReturned) and task_id == self._tasks.shown:
            self._put_back(event.text)
        self._stirred.set()

    def _take_state(self, state: TaskState) -> None:
        self._tasks.take_state(state)
        self._stirred.set()

    def _follow(self) -> None:
        if self._waiting.follow():
            self._footer.ring()

    async def _keep_drawing(self) -> None:
        try:
            while True:
                self._stirred.clear()
                if not self._footer.is_lent:
                    self._draw()
                await asyncio.sleep(FRAME)
                if not (self._commands.running or ((state := self._tasks.state) and state.running)):
                    await self._stirred.wait()
        finally:
            self._footer.close()  # A chat that cannot be seen must take no answers.

    def _draw(self) -> None:
        tasks, waiting, view = self._tasks, self._waiting, self._view
        self._follow()
        if not self._footer.is_searching:
            waiting.ask_if_quiet()
        rows = [*view.live_rows(), *self._commands.rows(), *status.state_rows(tasks.state)]
        if aside := self._line.pastes.unfold(self._line.aside):
            rows.append(Text(f"Set aside (Ctrl-S brings it back): {one_line(aside)}", "dim"))
        self._footer.draw(
            [*(rows or [Text()]), *waiting.rows()],
            waiting.label or ("plan> " if tasks.mode == "plan" else "> "),
            status.status_row(tasks, self._model, view.width),
            status.title(tasks, self._root.name),
        )

    # Beginning and end

    def _begin(self, first: str) -> None:
        self._start(self._keep_drawing())
        self._start(self._learn_model())
        # Servers start while the user types. The first turn reports their faults.
        self._start(self._agent.connect_mcp())
        if first:
            self._send(InputText(first, first))

    def _start(self, work: Coroutine[Any, Any, object]) -> None:
        async def reported() -> None:
            try:
                await work
            except (TenonError, OSError) as error:
                self._view.warn(str(error), "red")
            except Exception as error:
                logger.exception("The chat failed")
                self._view.warn(f"Tenon hit a bug ({error!r}). tenon.log has the details.", "red")
            self._stirred.set()

        job = asyncio.create_task(reported())
        self._jobs.add(job)
        job.add_done_callback(self._jobs.discard)

    def _on_sigint(self) -> None:
        if not self._footer.is_lent:  # Then the key was meant for the editor.
            self.interrupt()

    def _terminate(self) -> None:
        self._terminated = True
        self._footer.close()

    async def _end(self) -> None:
        for job in self._jobs:
            job.cancel()
        await asyncio.gather(*self._jobs, return_exceptions=True)
        await self._agent.close()
        with contextlib.suppress(OSError):
            self._waiting.follow()
        self._line.bring_back()
        unsent = [one.text for one in (*self._outbox, self._line.take(remember=True)) if one.text.strip()]
        if unsent:
            self._view.note("\n".join(["You typed this, and it was not sent:", *unsent]), "")
        self._view.print_rows()
