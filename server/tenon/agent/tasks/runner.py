"""Opens a project's tasks, runs their turns, and tells the project's clients of them."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Iterator
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

from tenon.agent.client import Client, call_safely
from tenon.agent.messages.intake import (
    open_turn,
)
from tenon.agent.project import Project
from tenon.agent.tasks.broadcast import Broadcast
from tenon.agent.tasks.ended_commands import EndedCommands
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
from tenon.agent.worktrees.lifetime import note_unmerged, settle_workspace
from tenon.agent.worktrees.subagent_work import SubagentWork, isolated_workspace
from tenon.context.customizations.roles import role_named
from tenon.core.cancellation import uninterrupted
from tenon.core.client_environment import use_environ
from tenon.core.errors import TenonError
from tenon.core.events import (
    BackgroundCommandEvent,
    Event,
    Notice,
    TaskDeleted,
    TurnEnded,
)
from tenon.core.reports import TaskState
from tenon.core.results import ToolOutcome
from tenon.core.user_message import UserMessage
from tenon.policy.gate import Permit
from tenon.task.lost_edits import check_buffer_edits
from tenon.task.repair import recover
from tenon.task.role import subagent_id
from tenon.task.task import Task
from tenon.tools.proposals import SubagentProposal
from tenon.workspace.editors.sender import use_sender
from tenon.workspace.workspace import Workspace


class TaskRunner:
    """A turn belongs to this class and not to a client, so it goes on when its client leaves."""

    def __init__(self, project: Project, sharing: FolderSharing | None = None) -> None:
        self.project = project
        self.roster = ProjectRoster(project)
        self.result_reviews = ResultReviews(self)
        self.turns: dict[str, RunningTurn] = {}  # by task, oldest first
        self.senders = WeakValueDictionary[str, Client]()  # of each task's last message
        self.beginners: dict[str, Client] = {}  # of the turns that run
        self._subagent_turns: dict[str, RunningTurn] = {}
        self._tasks = OpenTasks()
        self._sharing = sharing or FolderSharing()
        self._broadcast = Broadcast(project, self.roster, self.senders)
        self._is_closed = False
        self._log_watcher = LogWatcher(self.refreshed)
        self._lost_edits = LostEditWatcher(project, self._tasks, self.writable, self._note_news)
        self._ended_commands = EndedCommands(self.writable, self.turns)
        self._receipts = ReceiptWatcher(self._tasks, self.writable)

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
        await asyncio.gather(self._ended_commands.close(), self._lost_edits.close(), self._receipts.close())
        await self.project.close()

    @property
    def is_busy(self) -> bool:
        """Whether a turn, a background command or other work on a task is under way."""
        if self.turns or self._ended_commands.is_busy or self._lost_edits.is_busy:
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
            await self._lost_edits.check(task)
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

    def forget(self, task_id: str) -> None:
        """Tell every client that a task or a subagent was deleted, and let go of it."""
        self.result_reviews.close_task(task_id)
        for client in self.project.clients:
            call_safely(client.on_event, task_id, TaskDeleted())
        self._tasks.forget(task_id)
        self.roster.forget(task_id)

    # Holding tasks

    @contextlib.contextmanager
    def acting_for(self, client: Client, task: Task) -> Iterator[None]:
        """Work with the client's environment and editor, and send it the task's notices."""
        with use_environ(client.environment), self._as_sender(task, client):
            yield

    @contextlib.asynccontextmanager
    async def between_turns(self, task: Task, client: Client) -> AsyncIterator[None]:
        """Hold a task for work such as an undo. This raises if a turn is running in it."""
        with self.acting_for(client, task):
            async with task.input_lock:
                if task.id not in self.turns:
                    task.other_folders = client.other_folders
                async with self.locked(task):
                    await check_buffer_edits(task)
                    try:
                        yield
                    finally:
                        self._receipts.note_change()
                        await note_unmerged(task)

    @contextlib.asynccontextmanager
    async def holding(self, task: Task, client: Client) -> AsyncIterator[None]:
        """Hold a task for work that may be done in the middle of a turn too, such as a revert."""
        with self.acting_for(client, task):
            async with task.input_lock, self.writable(task):
                with task.delaying_release():  # The turn may end meanwhile.
                    yield
                self._receipts.note_change()

    @contextlib.asynccontextmanager
    async def writable(self, task: Task) -> AsyncIterator[None]:
        """Lock the task's log, unless its running turn holds the lock already."""
        if await self.is_in_turn(task):
            yield
        else:
            async with self.locked(task):
                yield

    @contextlib.asynccontextmanager
    async def locked(self, task: Task) -> AsyncIterator[None]:
        await task.workspace.editor.reports_taken()
        await task.acquire()
        try:
            await uninterrupted(recover(task))
            yield
        finally:
            task.release()
            self.publish(task)

    # Turns

    async def is_in_turn(self, task: Task) -> bool:
        """Return whether a turn runs in the task, after waiting for one that is just ending."""
        turn = self.turns.get(task.id)
        if turn and not turn.takes_messages:
            await turn.ended.wait()
        return task.id in self.turns

    async def start_turn(
        self, task: Task, message: UserMessage, client: Client, without_model: WorkWithoutModel | None = None
    ) -> None:
        def end(ending: TurnEnded) -> None:
            del self.turns[task.id]
            del self.beginners[task.id]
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
            task, client, end, on_silence=partial(self.publish, task), without_model=without_model
        )
        self.beginners[task.id] = client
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

    def publish(self, task: Task) -> None:
        self._broadcast.send_state(task, self._state(task))

    def _note_news(self, task: Task) -> None:
        self.roster.note_news(self._state(task))

    def _report_ended_commands(self, task: Task) -> None:
        if not self._is_closed:
            self._ended_commands.report(task)

    def _state(self, task: Task) -> TaskState:
        return state_of(task, self.turn_of(task.id), self.project.pending)
