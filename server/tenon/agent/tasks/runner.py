"""Opens a project's tasks, runs their turns, and tells the project's clients of them."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

from tenon.agent.client import Client, call_safely
from tenon.agent.messages.intake import (
    LONGEST_TITLE,
    add_to_turn,
    name_added_attachments,
    open_turn,
    require_sendable,
    with_editors_selection,
    without_secrets,
)
from tenon.agent.messages.joining import admit_to_turn
from tenon.agent.messages.remember import NewRule, remember_as_turn, remember_in_turn, rule_in
from tenon.agent.project import Project
from tenon.agent.tasks.broadcast import Broadcast
from tenon.agent.tasks.folder_sharing import FolderSharing
from tenon.agent.tasks.log_watcher import LogWatcher
from tenon.agent.tasks.lost_edit_watcher import LostEditWatcher
from tenon.agent.tasks.open_tasks import OpenTasks
from tenon.agent.tasks.receipt_watcher import ReceiptWatcher
from tenon.agent.tasks.result_reviews import ResultReviews
from tenon.agent.tasks.roster import ProjectRoster
from tenon.agent.tasks.task_state import state_of
from tenon.agent.turns import subagents
from tenon.agent.turns.running_turn import RunningTurn, WorkWithoutModel
from tenon.agent.turns.turn import TurnConfig
from tenon.agent.turns.turn_factory import prepare_subagent_turn, prepare_turn
from tenon.agent.verify.command import verify_argument, verify_as_turn
from tenon.agent.worktrees.lifetime import note_unmerged, require_same_workspace, settle_workspace
from tenon.agent.worktrees.subagent_work import SubagentWork, isolated_workspace
from tenon.context.customizations.roles import role_named
from tenon.core.cancellation import uninterrupted
from tenon.core.client_environment import use_environ
from tenon.core.errors import TenonError, UsageError
from tenon.core.events import (
    BackgroundCommandEvent,
    Event,
    HistoryInvalidated,
    Mode,
    Notice,
    TaskDeleted,
    TurnEnded,
    UserMessageEvent,
)
from tenon.core.reports import TaskState
from tenon.core.results import ToolOutcome
from tenon.core.user_message import UserMessage
from tenon.policy.gate import Permit
from tenon.task.history import give_title, keeping_its_place
from tenon.task.lost_edits import check_buffer_edits, needs_checking
from tenon.task.records import MessageAccepted, MessageWithdrawn, ModeChanged, SettingsChosen
from tenon.task.repair import recover
from tenon.task.role import subagent_id
from tenon.task.task import Task
from tenon.text.display import one_line
from tenon.tools.actions.background_commands import tell_model_of_endings, tell_user_of_endings
from tenon.tools.proposals import SubagentProposal
from tenon.workspace.editors.sender import use_sender
from tenon.workspace.workspace import Workspace

_STREAM_CHECK_INTERVAL = 0.1  # seconds


class TaskRunner:
    """A turn belongs to this class and not to a client, so it goes on when its client leaves."""

    def __init__(self, project: Project, sharing: FolderSharing | None = None) -> None:
        self.project = project
        self.roster = ProjectRoster(project)
        self.result_reviews = ResultReviews(self)
        self.turns: dict[str, RunningTurn] = {}  # by task, oldest first
        self.senders = WeakValueDictionary[str, Client]()  # of each task's last message
        self._beginners: dict[str, Client] = {}  # of the turns that run
        self._subagent_turns: dict[str, RunningTurn] = {}
        self._tasks = OpenTasks()
        self._sharing = sharing or FolderSharing()
        self._broadcast = Broadcast(project, self.roster, self.senders)
        self._reports: set[asyncio.Task[None]] = set()  # of background commands that have ended
        self._is_closed = False
        self._log_watcher = LogWatcher(self.refreshed)
        self._lost_edits = LostEditWatcher(project, self._tasks, self._check_after_closing)
        self._receipts = ReceiptWatcher(self._tasks, self._writable)

    async def close(self) -> None:
        """Cancel every turn, and then close the project."""
        self._is_closed = True
        self._log_watcher.close()
        for client in self.project.clients:
            self.result_reviews.close(client)
        turns = list(self.turns.values())
        for turn in turns:
            turn.cancel()
        for turn in turns:
            await turn.ended.wait()
        await asyncio.gather(*self._reports, self._lost_edits.close(), self._receipts.close())
        await self.project.close()

    @property
    def is_busy(self) -> bool:
        """Whether a turn, a background command or other work on a task is under way."""
        if self.turns or self._reports or self._lost_edits.is_busy:
            return True
        return any(task.running_commands() or task.input_lock.is_wanted for task in self._tasks)

    def active_tasks(self) -> list[Task]:
        """Return the tasks that have a turn or a background command running, without subagents."""
        tasks = [task for task in self._tasks if not task.parent]
        return [task for task in tasks if task.id in self.turns or task.running_commands()]

    def count_background_commands(self) -> int:
        return sum(len(task.running_commands()) for task in self.active_tasks())

    # Finding tasks

    def open(self, log: Path, workspace: Workspace | None = None) -> Task:
        """Return the task of this log. Only a new subagent is given its workspace."""
        task = self._tasks.get(log.stem)
        if task is None:
            workspace = workspace or self.project.workspace_of(log)
            task = Task(log, workspace, partial(self._emit, log.stem))
            self._tasks.keep(task)
        return task

    def in_memory(self, task_id: str | None) -> Task | None:
        return self._tasks.get(task_id)

    def task(self, task_id: str | None) -> Task:
        return self._tasks.get(task_id) or self.open(self.project.history.find(task_id))

    async def refreshed(self, task_id: str | None) -> Task:
        """Return the task, with what other processes have added to its log."""
        task = self.task(task_id)
        async with task.input_lock:  # A message may be on its way in, with the log half read.
            await task.refresh()
        return task

    async def checked(self, task_id: str | None) -> Task:
        """Return the task as `refreshed` does, after looking for lost edits and for a stale receipt."""
        task = await self.refreshed(task_id)
        if task.id not in self.turns:
            await self._check_edits(task)
            await self._receipts.check(task)
        return task

    def follow(self, task: Task, client: Client) -> None:
        """Keep a client told of a task that it shows."""
        if not self._is_closed:
            self._log_watcher.add(task)
        if task.id in self._subagent_turns:
            self._broadcast.show_subagent(task, client)

    def turn_of(self, task_id: str) -> RunningTurn | None:
        return self.turns.get(task_id) or self._subagent_turns.get(task_id)

    def state(self, task: Task, client: Client) -> TaskState:
        return self._broadcast.state_for(client, self._state(task))

    # Changing tasks

    async def send(self, task: Task, message: UserMessage, client: Client) -> None:
        """Log a message. It starts a turn, or else joins the one that is running."""
        require_sendable(message)
        if task.is_subagent:
            raise UsageError("This is a subagent, which takes no messages. Go back to its task to write.")
        with use_environ(client.environment), self._as_sender(task, client):
            async with task.input_lock:
                rule = await rule_in(message.text, task)
                if rule:
                    await self._remember(task, message, rule, client)
                    return
                check = await verify_argument(message.text, task)
                if check is not None:
                    await self._verify(task, message, check, client)
                    return
                files = task.workspace.files
                typed = message
                if client.editor is None and task.id not in self.turns:
                    message = await with_editors_selection(message, files.editor)
                message, notices = without_secrets(message, files, client.other_folders)
                notices += name_added_attachments(typed, message, files)
                if message.attachments:  # A selection may quote a secret file from anywhere in the project.
                    await task.workspace.secrets.read_nearby()
                    await task.workspace.secrets.refresh()
                if await self._is_in_turn(task):
                    require_same_workspace(task, message)
                    admit_to_turn(self.project, task, client, self._beginners[task.id])
                    self.senders[task.id] = client
                    add_to_turn(task, message, self.project.pending)
                else:
                    await self._start_turn(task, message, client)
                for notice in notices:
                    task.announce(notice)
                self._publish(task)

    async def _remember(self, task: Task, message: UserMessage, rule: NewRule, client: Client) -> None:
        """Add a rule in a turn of its own, or at the running turn's next pause."""
        client.require_user("add a rule")
        rule.require_text()
        await task.refresh()
        command = replace(message, mode=message.mode or task.state.mode, attachments=())
        is_in_turn = await self._is_in_turn(task)
        waits_for, _ = self.project.pending.awaited_by(task.id)
        if not is_in_turn:
            await self._start_turn(task, command, client, partial(remember_as_turn, task, command.text, rule))
        elif waits_for and not task.state.unfinished:
            with task.delaying_release():
                task.announce(UserMessageEvent(command.text))
                await remember_in_turn(task, rule)
        else:
            # An edit now would split a reply, or get between the log's records of a command.
            task.append(MessageAccepted(command, "addition"))
            task.emit(task.state.queued[-1])
        if message.attachments:
            task.announce(Notice("A rule is only text, so the attachments were left out."))
        self._publish(task)

    async def _verify(self, task: Task, message: UserMessage, check: str, client: Client) -> None:
        """Begin a turn of `/verify`, with the check that the user named, if any."""
        client.require_user("run /verify")  # Its command runs unasked.
        await task.refresh()
        if task.state.header is None:
            raise UsageError(
                "/verify needs a task that has begun. "
                "Use `tenon run --resume ID /verify` (`/resume` in a chat)."
            )
        if await self._is_in_turn(task):
            raise UsageError("The task is still working. Send /verify when its turn has ended.")
        command = replace(message, mode=message.mode or task.state.mode, attachments=())
        work = partial(verify_as_turn, self.project, client, task, command.text, check)
        await self._start_turn(task, command, client, work)
        if message.attachments:
            task.announce(Notice("/verify takes only a command, so the attachments were left out."))
        self._publish(task)

    async def take_back(self, task: Task, number: int | None) -> UserMessage:
        """Withdraw a queued message, by default the newest."""
        async with task.input_lock, self._writable(task):
            queued = task.state.waiting_messages
            accepted = queued.get(number or max(queued, default=0))
            if accepted is None:
                raise UsageError("No such message is queued. The model may have got it already.")
            # Two messages may be equal, so this one is found by its identity.
            index = next(index for index, entry in enumerate(task.state.inbox) if entry is accepted)
            task.append(MessageWithdrawn(index))
            task.emit(HistoryInvalidated())
        return accepted.message

    async def set_mode(self, task: Task, mode: Mode) -> None:
        async with task.input_lock:
            await task.refresh()
            if await self._is_in_turn(task):
                task.append(ModeChanged(mode))
            elif task.state.header is None:
                task.state.apply(ModeChanged(mode))
            elif task.state.mode != mode:
                async with self._locked(task):
                    task.append(ModeChanged(mode))
            self._publish(task)

    async def choose(self, task: Task, change: Callable[[SettingsChosen], SettingsChosen]) -> None:
        """Change the task's model or sandbox, from its next turn on."""
        async with task.input_lock:
            await task.refresh()
            if task.state.header is not None:  # A task that has yet to begin takes its client's choices.
                async with self._writable(task):
                    task.append(change(task.state.choices))

    async def rename(self, task: Task, title: str) -> None:
        if len(title) > LONGEST_TITLE:
            raise UsageError(f"The title has over {LONGEST_TITLE} characters. Shorten it.")
        title = " ".join(task.redactor.hide(title).split())
        if not title:
            raise UsageError("The title is empty. Say what the task should be called.")
        async with task.input_lock:
            await task.refresh()
            if not task.log_path.exists():
                raise UsageError("This task has not begun. Send a message first, and then rename it.")
            give_title(task.log_path, title)
            task.given_title = title
            self._publish(task)
            self.roster.rename(task.id, one_line(title))

    def forget(self, task_id: str) -> None:
        """Tell every client that a task or a subagent was deleted, and let go of it."""
        self.result_reviews.close_task(task_id)
        for client in self.project.clients:
            call_safely(client.on_event, task_id, TaskDeleted())
        self._tasks.forget(task_id)
        self.roster.forget(task_id)

    @contextlib.asynccontextmanager
    async def between_turns(self, task: Task, client: Client) -> AsyncIterator[None]:
        """Hold a task for work such as an undo. This raises if a turn is running in it."""
        with use_environ(client.environment), self._as_sender(task, client):
            async with task.input_lock:
                if task.id not in self.turns:
                    task.other_folders = client.other_folders
                async with self._locked(task):
                    await check_buffer_edits(task)
                    try:
                        yield
                    finally:
                        self._receipts.note_change()
                        await note_unmerged(task)

    @contextlib.asynccontextmanager
    async def holding(self, task: Task, client: Client) -> AsyncIterator[None]:
        """Hold a task for work that may be done in the middle of a turn too, such as a revert."""
        with use_environ(client.environment), self._as_sender(task, client):
            async with task.input_lock, self._writable(task):
                with task.delaying_release():  # The turn may end meanwhile.
                    yield
                self._receipts.note_change()

    @contextlib.asynccontextmanager
    async def _writable(self, task: Task) -> AsyncIterator[None]:
        """Lock the task's log, unless its running turn holds the lock already."""
        if await self._is_in_turn(task):
            yield
        else:
            async with self._locked(task):
                yield

    @contextlib.asynccontextmanager
    async def _locked(self, task: Task) -> AsyncIterator[None]:
        await task.workspace.editor.reports_taken()
        await task.acquire()
        try:
            await uninterrupted(recover(task))
            yield
        finally:
            task.release()
            self._publish(task)

    # Turns

    async def _is_in_turn(self, task: Task) -> bool:
        """Return whether a turn runs in the task, after waiting for one that is just ending."""
        turn = self.turns.get(task.id)
        if turn and not turn.takes_messages:
            await turn.ended.wait()
        return task.id in self.turns

    async def _start_turn(
        self, task: Task, message: UserMessage, client: Client, without_model: WorkWithoutModel | None = None
    ) -> None:
        def end(ending: TurnEnded) -> None:
            del self.turns[task.id]
            del self._beginners[task.id]
            self._sharing.end_turn(task)
            task.emit(ending)
            self._report_ended_commands(task)
            self._receipts.note_change()

        task.other_folders = client.other_folders
        try:
            await task.acquire()
        except TenonError:
            self.follow(task, client)  # Another process may hold the task, and the user should see why.
            raise
        try:
            await uninterrupted(recover(task))
            await settle_workspace(self.project, task, message)
            if self._is_closed:
                raise TenonError("Tenon has closed this project, so the message was not sent. Send it again.")
            opening_events = open_turn(task, message)
        except BaseException:
            task.release()
            raise
        self.turns[task.id] = self._run(
            task, client, end, on_silence=partial(self._publish, task), without_model=without_model
        )
        self._beginners[task.id] = client
        self.senders[task.id] = client
        self._sharing.start_turn(task)
        self.roster.start_turn(task.id, client)
        for event in opening_events:
            task.emit(event)

    async def _run_subagent(
        self,
        client: Client,
        parent: Task,
        config: TurnConfig,
        job: SubagentProposal,
        call_id: str,
        permit: Permit,
    ) -> ToolOutcome:
        role = job.role or role_named(job.agent, config.customizations, config.settings)
        log = self.project.history.subagent_log(subagent_id(parent.id, call_id))
        workspace = parent.workspace
        can_act = parent.mode == "act" and not role.only_reads
        if can_act and (job.worktree or role.has_worktree):
            workspace = await isolated_workspace(self.project, parent, log.stem)
        child = self.open(log, workspace)
        child.parent = parent
        child.role = subagents.role_for_call(role, job, parent, call_id)

        def end(ending: TurnEnded) -> None:
            del self._subagent_turns[child.id]
            child.emit(ending)

        def start() -> RunningTurn:
            self._subagent_turns[child.id] = self._run(child, client, end, lambda: None, config)
            return self._subagent_turns[child.id]

        run = subagents.run_child(child, job, start)
        if child.worktree:
            run = SubagentWork(self.project, child, config.bounds, permit).after(run)
        return await run

    def _run(
        self,
        task: Task,
        client: Client,
        on_end: Callable[[TurnEnded], None],
        on_silence: Callable[[], None],
        parent_config: TurnConfig | None = None,
        without_model: WorkWithoutModel | None = None,
    ) -> RunningTurn:
        self.project.keep_open(task.workspace)
        task.attended = client.attended
        task.run_options = client.run_options
        task.describe_other_tasks = partial(self._sharing.describe_others, task)
        run_subagent = partial(self._run_subagent, client, task)
        if parent_config:
            prepare = partial(prepare_subagent_turn, self.project, client, task, run_subagent, parent_config)
        else:
            prepare = partial(prepare_turn, self.project, client, task, run_subagent)
        with self._as_sender(task.owner, client):
            return RunningTurn(task, prepare, on_end, on_silence, without_model)

    def _as_sender(self, task: Task, client: Client) -> contextlib.AbstractContextManager[None]:
        # Whatever a turn starts keeps its sender, which must not keep the task in memory.
        task_id = task.id

        def notify(notice: Notice) -> None:
            if task_id in self.turns:
                self.task(task_id).announce(notice)
            elif self.in_memory(task_id):
                self.task(task_id).emit(notice)

        return use_sender(client.as_sender(notify))

    # Edits that were only in a buffer

    async def _check_edits(self, task: Task) -> bool:
        """Return whether the task has just lost an edit. If it cannot be held, its next use checks it."""
        if task.is_subagent or not needs_checking(task):
            return False
        with contextlib.suppress(TenonError, OSError), keeping_its_place(task.log_path):
            async with task.input_lock, self._writable(task):
                return await uninterrupted(check_buffer_edits(task))
        return False

    async def _check_after_closing(self, task: Task) -> None:
        while task.streaming():  # A notice would split the reply.
            await asyncio.sleep(_STREAM_CHECK_INTERVAL)
        if await self._check_edits(task):
            self.roster.note_news(self._state(task))

    # Background commands

    def _report_ended_commands(self, task: Task) -> None:
        commands = task.background.values()
        has_news = any(command.has_news_for_user or command.has_news_for_model for command in commands)
        if has_news and not self._is_closed:
            report = asyncio.create_task(self._tell_of_endings(task))
            self._reports.add(report)
            report.add_done_callback(self._reports.discard)

    async def _tell_of_endings(self, task: Task) -> None:
        """Tell the user. Between turns, log the model's news too, so that it outlives the server."""
        while task.streaming():  # A notice would split the reply.
            await asyncio.sleep(_STREAM_CHECK_INTERVAL)
        try:
            async with task.input_lock, self._writable(task):
                with keeping_its_place(task.log_path):
                    tell_user_of_endings(task, task.announce)
                    if task.id not in self.turns:
                        await tell_model_of_endings(task)
        except (TenonError, OSError):
            # The log cannot be written just now. The model is told in the next turn here.
            tell_user_of_endings(task, task.emit)

    # Telling the clients

    def _emit(self, task_id: str, event: Event) -> None:
        task = self.task(task_id)
        turn = self.turn_of(task_id)
        has_same_state = False
        if turn:
            has_same_state = turn.activity.follow(event)
            turn.keep_output(event)
        if task.parent:
            subagents.tell_parent(task, event)
        self._broadcast.send_event(task, event, None if has_same_state else self._state(task))
        if isinstance(event, BackgroundCommandEvent):
            self._report_ended_commands(task)

    def _publish(self, task: Task) -> None:
        self._broadcast.send_state(task, self._state(task))

    def _state(self, task: Task) -> TaskState:
        return state_of(task, self.turn_of(task.id), self.project.pending)
