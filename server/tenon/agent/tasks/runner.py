"""Opens a project's tasks, runs their turns, and tells the project's clients of them."""

import contextlib
from collections.abc import AsyncIterator, Callable
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

from tenon.agent.client import Client
from tenon.agent.messages.intake import add_to_turn, open_turn, require_sendable, without_secrets
from tenon.agent.project import Project
from tenon.agent.tasks.log_watcher import LogWatcher
from tenon.agent.tasks.open_tasks import OpenTasks
from tenon.agent.tasks.task_state import state_of
from tenon.agent.turns import subagents
from tenon.agent.turns.running_turn import RunningTurn
from tenon.agent.turns.turn import TurnConfig
from tenon.agent.turns.turn_factory import prepare_turn
from tenon.context.customizations.roles import role_named
from tenon.core.cancellation import uninterrupted
from tenon.core.client_environment import use_environ
from tenon.core.errors import UsageError
from tenon.core.events import Event, HistoryInvalidated, Mode, TurnEnded
from tenon.core.reports import TaskState
from tenon.core.results import ToolOutcome
from tenon.core.user_message import UserMessage
from tenon.task.history import folder_of, mark_waiting
from tenon.task.records import MessageWithdrawn, ModeChanged
from tenon.task.repair import recover
from tenon.task.role import subagent_id
from tenon.task.task import Task
from tenon.tools.proposals import SubagentProposal


class TaskRunner:
    """A turn belongs to this class and not to a client, so it goes on when its client leaves."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.turns: dict[str, RunningTurn] = {}  # by task, oldest first
        self.senders = WeakValueDictionary[str, Client]()  # of each task's last message
        self._subagent_turns: dict[str, RunningTurn] = {}
        self._shown_subagents: set[str] = set()  # those that a front end has opened
        self._tasks = OpenTasks()
        self._published: dict[str, TaskState] = {}
        self._log_watcher = LogWatcher(self.refreshed)

    async def close(self) -> None:
        """Cancel every turn, and then close the project."""
        self._log_watcher.close()
        turns = list(self.turns.values())
        for turn in turns:
            turn.cancel()
        for turn in turns:
            await turn.ended.wait()
        await self.project.close()

    @property
    def is_busy(self) -> bool:
        """Whether a turn, a background command or other work on a task is under way."""
        return bool(self.turns) or any(
            task.running_commands() or task.input_lock.locked() for task in self._tasks
        )

    def count_background_commands(self) -> int:
        return sum(len(task.running_commands()) for task in self._tasks)

    # Finding tasks

    def open(self, log: Path, folder: Path | None = None) -> Task:
        """Return the task of this log. One that has begun works where its log says, whatever `folder` is."""
        task = self._tasks.get(log.stem)
        if task is None:
            workspace = self.project.workspace(folder_of(log) or folder)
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

    def follow(self, task: Task) -> None:
        """Keep the clients told of a task that one of them shows."""
        self._log_watcher.add(task)
        if task.id in self._subagent_turns:
            self._shown_subagents.add(task.id)

    def turn_of(self, task_id: str) -> RunningTurn | None:
        return self.turns.get(task_id) or self._subagent_turns.get(task_id)

    def state(self, task: Task) -> TaskState:
        return state_of(task, self.turn_of(task.id), self.project.pending)

    # Changing tasks

    async def send(self, task: Task, message: UserMessage, client: Client) -> None:
        """Log a message. It starts a turn, or else joins the one that is running."""
        require_sendable(message)
        if task.is_subagent:
            raise UsageError("This is a subagent, which takes no messages. Go back to its task to write.")
        message, notices = without_secrets(message, task.workspace.files, client.other_folders)
        with use_environ(client.environment):
            async with task.input_lock:
                if message.attachments:  # A selection may quote a secret file from anywhere in the project.
                    await task.workspace.secrets.read_nearby()
                    await task.workspace.secrets.refresh()
                if await self._is_in_turn(task):
                    self.senders[task.id] = client
                    add_to_turn(task, message, self.project.pending)
                else:
                    await self._start_turn(task, message, client)
                for notice in notices:
                    task.announce(notice)
                self._publish(task)
        self.follow(task)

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

    @contextlib.asynccontextmanager
    async def between_turns(self, task: Task, client: Client) -> AsyncIterator[None]:
        """Hold a task for work such as an undo. This raises if a turn is running in it."""
        with use_environ(client.environment):
            async with task.input_lock:
                if task.id not in self.turns:
                    task.workspace.watcher.other_folders = client.other_folders
                async with self._locked(task):
                    yield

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

    async def _start_turn(self, task: Task, message: UserMessage, client: Client) -> None:
        def end(ending: TurnEnded) -> None:
            del self.turns[task.id]
            task.emit(ending)

        task.workspace.watcher.other_folders = client.other_folders
        await task.acquire()
        try:
            await uninterrupted(recover(task))
            opening_events = open_turn(task, message)
        except BaseException:
            task.release()
            raise
        self.turns[task.id] = self._run(task, client, end, on_silence=partial(self._publish, task))
        self.senders[task.id] = client
        for event in opening_events:
            task.emit(event)

    async def _run_subagent(
        self, client: Client, parent: Task, config: TurnConfig, job: SubagentProposal, call_id: str
    ) -> ToolOutcome:
        role = role_named(job.agent, config.customizations, config.settings)
        log = self.project.history.subagent_log(subagent_id(parent.id, call_id))
        child = self.open(log, parent.workspace.root)
        child.parent = parent
        child.role = subagents.role_for_call(role, job, parent, call_id)

        def end(ending: TurnEnded) -> None:
            del self._subagent_turns[child.id]
            child.emit(ending)
            self._shown_subagents.discard(child.id)

        def start() -> RunningTurn:
            self._subagent_turns[child.id] = self._run(child, client, end, on_silence=lambda: None)
            return self._subagent_turns[child.id]

        return await subagents.run_child(child, job, start)

    def _run(
        self, task: Task, client: Client, on_end: Callable[[TurnEnded], None], on_silence: Callable[[], None]
    ) -> RunningTurn:
        task.attended = client.attended
        run_subagent = partial(self._run_subagent, client, task)
        prepare = partial(prepare_turn, self.project, client, task, run_subagent)
        return RunningTurn(task, prepare, on_end, on_silence)

    # Telling the clients

    def _emit(self, task_id: str, event: Event) -> None:
        task = self.task(task_id)
        turn = self.turn_of(task_id)
        has_same_state = turn is not None and turn.activity.follow(event)
        if task.parent:
            subagents.tell_parent(task, event)
            if task_id not in self._shown_subagents:
                return
        if not has_same_state:
            self._publish(task)
        self.project.publish_event(task_id, event)

    def _publish(self, task: Task) -> None:
        state = self.state(task)
        before = self._published.pop(task.id, None)
        is_waiting = bool(state.waiting)
        if state.running and (before is None or bool(before.waiting) != is_waiting):
            mark_waiting(task.log_path, waiting=is_waiting)
        if before != state:
            self.project.publish_state(state)
        if state.running:
            self._published[task.id] = state
