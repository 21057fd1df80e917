"""The chat on a terminal: joins the agent, the view and the input line."""

import asyncio
import contextlib
import subprocess
import sys
from collections import deque
from pathlib import Path
from typing import TYPE_CHECKING

from rich.text import Text

from tenon.agent.project_data import input_history_file
from tenon.core.chat_input import SubmitResult
from tenon.core.errors import TenonError
from tenon.core.events import Event, MessageReturned, Mode, TaskDeleted, TurnEnded
from tenon.core.reports import TaskState
from tenon.core.roster import Roster
from tenon.core.user_message import UserMessage, attachments_of
from tenon.text.display import one_line
from tenon_cli.agents.opening import open_agent
from tenon_cli.chat import status
from tenon_cli.chat.connection import ChatConnection
from tenon_cli.chat.drafts import TaskDrafts
from tenon_cli.chat.footer import Footer
from tenon_cli.chat.input.completion import ChatCompleter
from tenon_cli.chat.input.images import images_in
from tenon_cli.chat.input.keys import HELP, chat_keys
from tenon_cli.chat.input.line import InputLine, InputText
from tenon_cli.chat.jobs import Jobs
from tenon_cli.chat.pending_prompts import PendingPrompts
from tenon_cli.chat.review import ApprovalReview
from tenon_cli.chat.shared_text import QUIT_WORDS, SCREEN_COMMANDS, greet, say_goodbye
from tenon_cli.chat.shell_escape import ShellEscape
from tenon_cli.chat.task_switcher import TaskSwitcher
from tenon_cli.event_loop import handle_signals
from tenon_cli.options import CliOptions
from tenon_cli.result_walk import ResultWalk
from tenon_cli.views.chat import ChatView
from tenon_cli.views.screen import FRAME_INTERVAL

if TYPE_CHECKING:
    from tenon.agent.terminal import TerminalAgent

_LONGEST_TYPO = 3  # characters; more than that is taken for a message


class ScreenChat:
    def __init__(self, root: Path, options: CliOptions) -> None:
        self._root = root
        self._options = options
        self._needs_redraw = asyncio.Event()
        view = ChatView(self._needs_redraw.set)
        self._view = view
        connection = ChatConnection(self._open_agent, self._on_reopened)
        self._connection = connection
        self._line = InputLine(input_history_file(root), ChatCompleter(connection))
        self._line.buffer.on_text_changed += lambda _: self._needs_redraw.set()
        self._footer = Footer(view, self._line, chat_keys(self._line, self))
        self._tasks = TaskSwitcher(connection, view, self._footer.ring)
        self._prompts = PendingPrompts(connection, view, self._tasks, self._line)
        self._shell = ShellEscape(connection, view)
        self._drafts = TaskDrafts(self._line)
        self._outbox: deque[InputText] = deque()  # entered, but not yet taken by the agent
        self._send_lock = asyncio.Lock()
        self._jobs = Jobs(view, self._needs_redraw.set)
        self._model = ""
        self._is_quit_confirmed = False
        self._terminated = False

    async def run(self, first_message: str) -> int:
        tasks = self._tasks
        try:
            agent = self._connection.agent
            resumed = None if self._options.resume is None else agent.find(self._options.resume)
            greet(self._view, self._root)
            if resumed:
                await tasks.open(resumed)
            if self._options.review:
                await self._begin_walk()
            if self._options.plan:
                tasks.mode = "plan"
            tasks.wants_worktree = self._options.worktree
            self._view.print_rows()
            handle_signals(self._on_sigint, self._terminate)
            await self._footer.run(lambda: self._on_start(first_message))
        finally:
            await self._shut_down()
        if self._connection.outlives_chat:
            tasks.name_what_goes_on()
        say_goodbye(self._view, tasks.shown)
        self._view.print_rows()
        return 130 if self._terminated else 0

    # Keys

    def enter(self) -> None:
        line = self._line
        prompts = self._prompts
        self._refresh_prompts()
        text = line.written.text.strip()
        try:
            is_command = text.startswith("/") and bool(self._connection.agent.command_in(text))
        except TenonError as error:
            self._view.warn(str(error), "red")
            return
        if not text:
            line.take(remember=False)
            self._drafts.drop_attachments(self._tasks.shown)
            self._needs_redraw.set()
        elif text in QUIT_WORDS:
            line.take(remember=False)
            self.leave()
        elif line.buffer.text.lstrip().startswith("!"):  # A "!" inside a folded paste runs nothing.
            self._run_command(text[1:].strip())
        elif prompts.asking_walk and not is_command:
            self._answer_walk(prompts.asking_walk, text)
        elif prompts.review and not is_command:
            self._answer(prompts.review, text)
        elif prompts.question and not is_command and not prompts.is_asking:
            line.stash()  # As a message, it would be taken for the answer.
        elif prompts.question and not is_command:
            line.replace(prompts.question.option_for(line.buffer.text.strip()))
            self._send(line.take(remember=False))
            prompts.is_asking = False
        else:
            self._send(line.take(remember=True))

    def interrupt(self) -> bool:
        if self._shell.stop():
            return True
        if not self._tasks.is_running:
            return False
        with contextlib.suppress(TenonError):  # If the server has just ended, so has the turn.
            self._connection.agent.cancel(self._tasks.shown)
        return True

    def switch_mode(self) -> None:
        self._jobs.start(self._switch_mode())

    def edit_message(self) -> None:
        self._jobs.start(self._edit_message())

    def leave(self) -> None:
        is_working = any(state.running for state in self._tasks.states.values())
        if self._connection.outlives_chat or self._is_quit_confirmed or not is_working:
            self._footer.close()
        else:
            self._is_quit_confirmed = True
            self._view.tell(
                "A turn is still running. Ctrl-D or /quit once more cancels it and leaves.", "yellow"
            )

    # What was entered

    def _answer(self, review: ApprovalReview, text: str) -> None:
        line = self._line
        view = self._view
        is_asking = self._prompts.is_asking
        if is_asking and review.asks_to_edit(text):
            line.take(remember=False)
            self._prompts.is_asking = False  # until the editor has had its last key
            self._jobs.start(review.edit(text, self._footer.edit))
            return
        try:
            is_answer = is_asking and review.take(text)
        except TenonError as error:
            view.tell(str(error), "red")
            is_answer = True
        if is_answer:
            line.take(remember=False)
            self._prompts.is_asking = not review.is_answered
        elif len(text) <= _LONGEST_TYPO:
            line.take(remember=False)
            if is_asking:
                view.tell(f"  “{text}” is not one of the answers.", "yellow")
            else:
                view.tell(f"  “{text}” was typed before the prompt, so it is no answer.", "yellow")
        else:
            if is_asking:
                view.tell("  That was no answer, so it is queued as a message.", "yellow")
            self._prompts.is_asking = False  # More of the same thought may follow.
            self._send(line.take(remember=True))

    def _answer_walk(self, walk: ResultWalk, text: str) -> None:
        if self._send_lock.locked():
            return  # The line stays, since its hunk is not on show yet.
        if walk.is_answer(text):
            self._jobs.start(self._take_walk_answer(walk, self._line.take(remember=False)))
            return
        if len(text) <= _LONGEST_TYPO:
            self._line.take(remember=False)
        self._view.tell("  That is not one of the answers. To comment, put `c` before it.", "yellow")

    async def _take_walk_answer(self, walk: ResultWalk, written: InputText) -> None:
        async with self._send_lock:
            try:
                await walk.take(written.text.strip())
            except TenonError:
                self._return_to_input(written.folded)
                raise
        if walk.is_over:
            self._prompts.walk = None
            if self._options.review and not self._tasks.is_running:
                self.leave()

    async def _begin_walk(self) -> None:
        prompts = self._prompts
        walk = prompts.walk or await ResultWalk.begin(self._connection.agent, self._view, self._tasks.shown)
        await walk.show()
        prompts.walk = walk

    async def _resume_walk(self) -> None:
        async with self._send_lock:
            walk = self._prompts.walk
            if walk is None:
                return
            if walk.is_paused and self._line.buffer.text:
                self._line.stash()  # What was being typed is a message, and no verdict.
            await walk.show()

    def _run_command(self, command: str) -> None:
        if not command:
            self._view.tell("Give a command after the !, such as !git status.", "yellow")
        elif self._shell.running:
            self._view.tell("Your last command is still running. Esc stops it.", "yellow")
        else:
            self._line.take(remember=True)
            self._jobs.start(self._shell.run(command))

    def _send(self, written: InputText) -> None:
        self._is_quit_confirmed = False
        self._outbox.append(written)
        self._jobs.start(self._deliver(written))

    async def _deliver(self, written: InputText) -> None:
        tasks = self._tasks
        text = written.text.strip()
        async with self._send_lock:
            command = ""
            outputs = list(self._shell.outputs)
            task_id = tasks.shown
            returned = self._drafts.attachments(task_id)
            try:
                agent = self._connection.agent
                command = agent.command_in(text)
                tasks.is_rewriting = command in ("rewind", "redo", "unqueue")
                # A path inside a long paste, such as a log, is not the user's choice of an image.
                images = images_in(written.folded, self._root)
                attachments = attachments_of(returned, (*outputs, *images))
                message = UserMessage(text, tasks.mode, attachments, tasks.wants_worktree)
                submitted = await agent.submit(message, tasks.shown, SCREEN_COMMANDS)
            except Exception:
                self._outbox.popleft()
                is_bare_command = command and " " not in text
                if not is_bare_command:
                    self._return_to_input(written.folded)
                raise
            finally:
                tasks.is_rewriting = False
            self._outbox.popleft()
            if submitted.sent:
                del self._shell.outputs[: len(outputs)]
                if self._drafts.attachments(task_id) is returned:  # The message may have come back already.
                    self._drafts.drop_attachments(task_id)
            else:
                self._view.note(f"\n> {text}", "bold")
            await self._show_result(submitted)

    async def _show_result(self, submitted: SubmitResult) -> None:
        agent = self._connection.agent
        view = self._view
        tasks = self._tasks
        if submitted.worktree or submitted.task_id != tasks.shown:
            tasks.wants_worktree = submitted.worktree
        if submitted.task_id != tasks.shown:
            if self._prompts.walk:
                self._prompts.walk.end()
                self._prompts.walk = None
            self._drafts.switch(tasks.shown, submitted.task_id)
            await tasks.open(submitted.task_id, is_new=submitted.sent)
        tasks.mode = submitted.mode or tasks.mode
        if submitted.notice:
            view.tell(submitted.notice, "" if submitted.ok else "yellow")
        self._return_to_input(submitted.draft)
        self._drafts.keep_attachments(submitted.task_id, submitted.attachments)
        if submitted.command == "help":
            view.note(f"{await agent.listing(SCREEN_COMMANDS)}\n\n{HELP}", "")
        elif submitted.command == "changes":
            await self._begin_walk()
        elif submitted.command == "setup":
            await self._set_up()
        elif submitted.command == "diff":
            diff = await agent.diff(tasks.shown) if tasks.shown else ""
            if diff:
                view.show_comparison(diff)
            else:
                view.note("This task has no changes.")
        elif not submitted.sent:
            await self._refresh_model_name()
            if self._prompts.asking_walk:
                await self._begin_walk()  # A command such as /undo may have changed the hunk on show.

    async def _leave_deleted(self, task_id: str) -> None:
        async with self._send_lock:  # If this chat has deleted it, it has left by then.
            self._drafts.drop_attachments(task_id)
            if task_id == self._tasks.shown:
                await self._show_result(SubmitResult(None, None, notice="Another window deleted this task."))

    def _return_to_input(self, text: str) -> None:
        if text:
            self._line.prepend(text)
            self._prompts.is_asking = False

    async def _switch_mode(self) -> None:
        async with self._send_lock:
            tasks = self._tasks
            mode: Mode = "act" if tasks.mode == "plan" else "plan"
            if tasks.shown:
                await self._connection.agent.set_mode(tasks.shown, mode)
            tasks.mode = mode

    async def _edit_message(self) -> None:
        if not self._footer.is_in_editor:
            text = await self._footer.edit(self._line.written.text, "message.md")
            self._line.replace(text.replace("\r\n", "\n").rstrip("\n"))

    async def _set_up(self) -> None:
        # -P keeps the project's own modules out of the program.
        command = [sys.executable, "-P", "-m", "tenon_cli", "setup"]
        async with self._footer.lend_terminal():
            self._view.print_rows()
            await asyncio.to_thread(subprocess.call, command, cwd=self._root)
        await self._refresh_model_name()

    async def _refresh_model_name(self) -> None:
        self._model, _ = await self._connection.agent.model_names(ask=False, task_id=self._tasks.shown)

    # Drawing

    def _on_event(self, task_id: str, event: Event) -> None:
        if isinstance(event, TaskDeleted):
            self._jobs.start(self._leave_deleted(task_id))
            return
        self._tasks.on_event(task_id, event)
        if isinstance(event, TurnEnded) and task_id == self._tasks.shown and self._prompts.walk:
            self._jobs.start(self._resume_walk())
        if isinstance(event, MessageReturned):
            self._drafts.keep_attachments(task_id, event.attachments)
            # A task that has only just begun is not on show yet.
            if task_id == self._tasks.shown or self._send_lock.locked():
                self._return_to_input(event.text)
            else:
                self._drafts.keep_text(task_id, event.text)
        self._needs_redraw.set()

    def _on_state(self, state: TaskState) -> None:
        self._tasks.on_state(state)
        self._needs_redraw.set()

    def _on_roster(self, roster: Roster) -> None:
        self._tasks.on_roster(roster)
        self._needs_redraw.set()

    def _refresh_prompts(self) -> None:
        if self._prompts.refresh():
            self._footer.ring()

    async def _draw_loop(self) -> None:
        try:
            while True:
                self._needs_redraw.clear()
                if not self._footer.is_in_editor:
                    self._draw()
                await asyncio.sleep(FRAME_INTERVAL)
                if not (self._shell.running or self._tasks.is_running):
                    await self._needs_redraw.wait()
        finally:
            self._footer.close()  # A chat that cannot be seen must take no answers.

    def _draw(self) -> None:
        tasks = self._tasks
        prompts = self._prompts
        view = self._view
        self._refresh_prompts()
        if not self._footer.is_searching:
            prompts.ask_if_quiet()
        rows = [*view.live_rows(), *self._shell.rows(), *status.state_rows(tasks.state)]
        attached = self._drafts.attachments(tasks.shown).note()
        if attached:
            rows.append(Text(f"{attached} Enter on an empty line drops that.", "dim"))
        stashed = self._line.pastes.unfold(self._line.stashed)
        if stashed:
            rows.append(Text(f"Set aside (Ctrl-S brings it back): {one_line(stashed)}", "dim"))
        self._footer.draw(
            [*(rows or [Text()]), *prompts.rows()],
            prompts.label or ("plan> " if tasks.mode == "plan" else "> "),
            status.status_row(tasks, self._model, view.width),
            status.title(tasks, self._root.name),
        )

    # Beginning and end

    def _open_agent(self) -> "TerminalAgent":
        return open_agent(
            self._root,
            "start",
            options=self._options,
            attended=True,
            on_event=self._on_event,
            on_state=self._on_state,
            on_roster=self._on_roster,
            on_lost=self._on_lost,
        )

    def _on_lost(self, error: TenonError) -> None:
        self._connection.note_loss()
        self._prompts.walk = None
        self._tasks.forget_server()
        self._view.warn(f"{error} Your next message starts it again.", "yellow")
        self._needs_redraw.set()

    def _on_reopened(self) -> None:
        self._connection.agent.view(self._tasks.shown)

    def _on_start(self, first_message: str) -> None:
        self._jobs.start(self._draw_loop())
        self._jobs.start(self._refresh_model_name())
        # Servers start while the user types. The first turn reports their faults.
        self._jobs.start(self._connection.agent.connect_mcp())
        if first_message:
            self._send(InputText(first_message, first_message))

    def _on_sigint(self) -> None:
        if not self._footer.is_in_editor:  # Then the key was meant for the editor.
            self.interrupt()

    def _terminate(self) -> None:
        self._terminated = True
        self._footer.close()

    async def _shut_down(self) -> None:
        await self._jobs.cancel_all()
        await self._connection.close()
        self._tasks.waiting = {}
        with contextlib.suppress(OSError):
            self._prompts.refresh()
        self._line.restore_stash()
        leftovers = [*self._outbox, self._line.take(remember=True)]
        unsent = [written.text for written in leftovers if written.text.strip()]
        unsent += self._drafts.texts()
        if unsent:
            self._view.note("\n".join(["You typed this, and it was not sent:", *unsent]), "")
        self._view.print_rows()
