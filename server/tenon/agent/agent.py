"""The agent as its front ends see it: one for each workspace folder. They never get a task itself."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from tenon.agent.messages.intake import add_to_turn, open_turn, require_sendable, without_secrets
from tenon.agent.tasks.log_watcher import LogWatcher
from tenon.agent.tasks.open_tasks import OpenTasks
from tenon.agent.tasks.task_state import state_of
from tenon.agent.turns import subagents
from tenon.agent.turns.running_turn import RunningTurn
from tenon.agent.turns.turn import TurnConfig
from tenon.agent.turns.turn_factory import TurnFactory
from tenon.config.keys import ApiKeyResolver, key_variable
from tenon.config.settings import Layer, Settings, load_settings
from tenon.context.customizations.registry import CustomizationRegistry, load_library
from tenon.context.customizations.roles import role_named
from tenon.context.overview import overview, window_use
from tenon.core.approvals import Approval, ApprovalAnswer, ProposedText
from tenon.core.cancellation import uninterrupted
from tenon.core.editor import Editor
from tenon.core.errors import TenonError, UsageError
from tenon.core.events import (
    ApprovalAsked,
    BackgroundCommandEvent,
    Event,
    HistoryInvalidated,
    Mode,
    Notice,
    QuestionAsked,
    TurnEnded,
)
from tenon.core.reports import ChangedFile, RewindReport, TaskState, TaskSummary, UndoReport
from tenon.core.results import ToolOutcome
from tenon.core.reviews import Decided, Review, Ruling
from tenon.core.user_message import UserMessage
from tenon.mcp.hub import McpHub
from tenon.models.defaults import default_model, known_models
from tenon.models.providers import ModelPool, preload
from tenon.policy.pending import PendingApprovals
from tenon.task.changed_files import changed_files
from tenon.task.history import TaskHistory, mark_waiting
from tenon.task.records import MessageWithdrawn, ModeChanged
from tenon.task.repair import recover
from tenon.task.role import subagent_id
from tenon.task.task import Task
from tenon.task.undo.rewind import list_turns, redo_or_unwind, rewind
from tenon.task.undo.turns import preview, undo
from tenon.task.usage import cost_report
from tenon.text.display import one_line
from tenon.tools.proposals import SubagentProposal
from tenon.workspace.bounds import Bounds
from tenon.workspace.checkpoints.changes import FileChange
from tenon.workspace.checkpoints.git_patch import git_patch
from tenon.workspace.checkpoints.patch import patch_of
from tenon.workspace.search.mention_completion import mentions_for
from tenon.workspace.workspace import Workspace

Listener = Callable[[str, Event], None]  # gets a task's id and its event


class Agent:
    """Wherever a method takes a task's id, its start will do, and None or "last" means the newest task."""

    def __init__(
        self,
        root: Path,
        listener: Listener,
        editor: Editor | None = None,
        *,
        attended: bool,
        on_state: Callable[[TaskState], None] = lambda state: None,
        on_review: Callable[[Review], None] = lambda review: None,
    ) -> None:
        """`attended` says whether anybody is there to ask. A state comes before the event that caused it."""
        self.workspace = Workspace(root.resolve(), editor or Editor())
        self.models = ModelPool(ApiKeyResolver(self.workspace.editor.keys))
        self.mcp = McpHub(self.workspace.root)
        # A front end may replace these at any time. They count from the next turn.
        self.flags: Layer = {}
        self.editor_settings: Layer = {}
        self._listener = listener
        self._on_state = on_state
        self._history = TaskHistory(self.workspace.root)
        self._pending = PendingApprovals(attended=attended, on_review=on_review)
        self._tasks = OpenTasks(lambda log: Task(log, self.workspace, partial(self._emit, log.stem)))
        self._turns: dict[str, RunningTurn] = {}  # oldest first
        self._children: dict[str, RunningTurn] = {}  # the subagents at work
        self._watched: set[str] = set()  # those that a front end has opened
        self._published: dict[str, TaskState] = {}
        self._preparation = TurnFactory(
            self.models, self.mcp, self._pending, self.settings, lambda: self.other_folders
        )
        self._following = LogWatcher(self._refreshed)

    @property
    def other_folders(self) -> list[Path]:
        """The workspace's further folders. A front end may replace them at any time."""
        return self.workspace.watcher.other_folders

    @other_folders.setter
    def other_folders(self, folders: list[Path]) -> None:
        self.workspace.watcher.other_folders = folders

    def settings(self) -> tuple[Settings, list[str]]:
        return load_settings(self.workspace.root, self.editor_settings, self.flags)

    def warm_up(self) -> None:
        """Loads the provider's SDK in the background, while the user is still typing."""
        with contextlib.suppress(TenonError):
            preload(self.settings()[0].kind.module)

    async def close(self) -> None:
        """Cancels every turn and ends every process."""
        self._following.close()
        for task_id in list(self._turns):
            self.cancel(task_id)
        await asyncio.gather(*map(self.wait, list(self._turns)))
        await asyncio.gather(self.workspace.close(), self.models.close(), self.mcp.close())

    # Finding tasks

    def tasks(self) -> list[TaskSummary]:
        """Those stored, newest first. It blocks."""
        return [
            replace(one, elsewhere=False) if one.id in self._turns else one
            for one in self._history.summaries()
        ]

    def find(self, task_id: str | None) -> str:
        """The whole id."""
        return self._task(task_id).id

    def reserve(self, task_id: str | None = None) -> str:
        """The id of a task that need not have begun: it is stored from its first message on."""
        log = self._history.new_log()
        return self._tasks.open(log.with_stem(task_id) if task_id else log).id

    # Talking

    async def send(self, message: UserMessage, task_id: str | None = None) -> str:
        """Logs the message and gives its task's id. Without an id, it begins a task.

        It starts a turn, whose last event is always `turn_ended`, or else joins the one that is running.
        If this raises, nothing was taken, and the message should stay where the user wrote it.
        """
        require_sendable(message)
        message, notices = without_secrets(message, self.workspace.files, self.other_folders)
        task = self._task(task_id or self.reserve())
        if task.is_subagent:
            raise UsageError("This is a subagent, which takes no messages. Go back to its task to write.")
        async with task.entry:
            if message.attachments:  # A selection may quote a secret file from anywhere in the project.
                await self.workspace.secrets.read_nearby()
                await self.workspace.secrets.refresh()
            if await self._is_in_turn(task):
                add_to_turn(task, message, self._pending)
            else:
                await self._start_turn(task, message)
            for notice in notices:
                task.announce(notice)
            self._publish(task)
        self._following.add(task)
        return task.id

    async def take_back(self, task_id: str | None, number: int | None = None) -> UserMessage:
        """A queued message, by default the newest."""
        task = self._task(task_id)
        async with task.entry, contextlib.nullcontext() if await self._is_in_turn(task) else self._held(task):
            queued = task.state.waiting_messages
            if (accepted := queued.get(number or max(queued, default=0))) is None:
                raise UsageError("No such message is queued. The model may have got it already.")
            task.append(
                MessageWithdrawn(next(at for at, one in enumerate(task.state.inbox) if one is accepted))
            )
            task.emit(HistoryInvalidated())
        return accepted.message

    async def set_mode(self, task_id: str | None, mode: Mode) -> None:
        """It counts from the next call."""
        task = self._task(task_id)
        async with task.entry:
            await task.refresh()
            if await self._is_in_turn(task):
                task.append(ModeChanged(mode))
            elif task.state.header is None:
                task.state.apply(ModeChanged(mode))
            elif task.state.mode != mode:
                async with self._held(task):
                    task.append(ModeChanged(mode))
            self._publish(task)

    def cancel(self, task_id: str | None = None) -> bool:
        """Without an id, the newest turn that is running. False if there is no such turn."""
        if turn := self._turn(task_id or next(reversed(self._turns), "")):
            turn.cancel()
        return turn is not None

    async def wait(self, task_id: str) -> None:
        """Until the task's turn has ended. Cancelling this does not cancel the turn."""
        if turn := self._turns.get(task_id):
            await turn.ended.wait()

    def approvals(self) -> list[tuple[str, Approval]]:
        """Those that wait, each with its task's id."""
        return [(one.task_id, one.asked) for one in self._pending.approvals.values()]

    def proposal(self, approval_id: str) -> tuple[ProposedText, ...]:
        """Return the files of an edit, if it still waits, as an approval would leave them."""
        return self._pending.proposal(approval_id)

    def reviews(self) -> list[Review]:
        return self._pending.reviews()

    def decide(self, approval_id: str, ruling: Ruling) -> Decided:
        """Record a verdict on a hunk or a file. The last verdict answers the approval."""
        return self._pending.decide(approval_id, ruling)

    def revise(self, approval_id: str, path: str, text: str) -> bool:
        """Take the user's own version of a proposed file. Return False if the edit no longer waits."""
        return self._pending.revise(approval_id, path, text)

    def questions(self) -> list[QuestionAsked]:
        return [one.asked for one in self._pending.questions.values()]

    def answer(self, approval_id: str, answer: ApprovalAnswer) -> bool:
        """False if the approval no longer waits."""
        return self._pending.answer(approval_id, answer)

    def reply(self, question_id: str, text: str) -> bool:
        """False if the question no longer waits."""
        return self._pending.reply(question_id, text)

    async def stop_commands(self, task_id: str | None, number: int | None = None) -> int:
        """Ends one background command, or all. Gives how many that was."""
        return await self._task(task_id).stop_commands(number)

    # Looking

    async def history(self, task_id: str | None) -> list[Event]:
        """The events that draw the task. `state` and `live_events` are then current too."""
        task = await self._refreshed(task_id)
        self._following.add(task)
        if task.id in self._children:
            self._watched.add(task.id)
        return self.events(task.id)

    def events(self, task_id: str, start: int = 0) -> list[Event]:
        """Those in the log as it was last read. The list only grows, until an `outdated` event."""
        return self._task(task_id).state.events[start:]

    def live_events(self, task_id: str) -> list[Event]:
        """What follows the history: all that is streaming, queued, running or waiting right now."""
        task = self._task(task_id)
        events = [*task.streaming(), *task.state.queued, *self.background(task_id)]
        events += (ApprovalAsked(approval) for owner, approval in self.approvals() if owner == task.id)
        return [*events, Notice(task.beyond_this_version)] if task.beyond_this_version else events

    def background(self, task_id: str) -> list[BackgroundCommandEvent]:
        commands = self._task(task_id).running_commands()
        return [
            BackgroundCommandEvent(number, one_line(one.line), running=True)
            for number, one in commands.items()
        ]

    def state(self, task_id: str | None) -> TaskState | None:
        """None unless this agent has the task in memory."""
        task = self._tasks.get(task_id)
        return self._state(task) if task else None

    async def command_files(self) -> CustomizationRegistry:
        root = self.workspace.root
        return await asyncio.to_thread(lambda: load_library(root, Bounds(root, self.other_folders)))

    async def mentions(self, typed: str) -> list[str]:
        """Those that complete what follows an @, best first."""
        root = self.workspace.root
        return await mentions_for(root, Bounds(root, self.other_folders), typed)

    async def context_report(self, task_id: str | None) -> str:
        """What is in force and, with an id, what fills that task's window."""
        root = self.workspace.root
        state = (await self._refreshed(task_id)).state if task_id else None
        window = state.spent.window if state and state.spent else None
        bounds = Bounds(root, self.other_folders)
        report = await asyncio.to_thread(overview, root, bounds, self.settings()[0], window)
        return f"{report}\n\n{window_use(state)}".strip() if state else report

    async def sandbox_problem(self) -> str:
        """Empty if the sandbox works here."""
        return (
            await self.workspace.sandbox.mechanism(Bounds(self.workspace.root, self.other_folders))
        ).problem

    async def cost_report(self, task_id: str) -> str:
        return cost_report((await self._refreshed(task_id)).state)

    async def turns(self, task_id: str | None) -> str:
        """A numbered line for each."""
        return list_turns((await self._refreshed(task_id)).state)

    async def model_names(self, *, ask: bool) -> tuple[str, tuple[str, ...]]:
        """The one in force, and those to offer. With `ask`, as the service lists them."""
        settings, _ = await asyncio.to_thread(self.settings)
        model, known = settings.model or default_model(settings), known_models(settings)
        if ask and key_variable(settings):
            with contextlib.suppress(TenonError):  # The next turn says what is wrong.
                known = await (await self.models.get(settings, self.workspace.root)).names() or known
        return model, tuple(dict.fromkeys(filter(None, (model, *known, *settings.prices))))

    def running_prompt(self) -> str:
        words = [self._task(task_id).state.words for task_id in self._turns]
        return words[-1][-1] if words and words[-1] else ""

    # Changes

    async def changes(self, task_id: str | None) -> list[FileChange]:
        """The agent's changes that have not been undone."""
        task = await self._refreshed(task_id)
        if task.beyond_this_version:
            raise TenonError(task.beyond_this_version)
        ledger = task.state.ledger
        if task.state.unfinished or ledger.reverting:
            with contextlib.suppress(TenonError):  # It is still running.
                async with task.entry, self._held(task):
                    pass
        return ledger.net_changes(ledger.standing_turns())

    async def changed_files(self, task_id: str | None) -> list[ChangedFile]:
        await self.workspace.editor.sync()
        return await changed_files(self.workspace, await self.changes(task_id))

    async def diff(self, task_id: str | None) -> str:
        return "".join(
            [await patch_of(self.workspace.store, change) for change in await self.changes(task_id)]
        )

    async def git_patch(self, task_id: str | None) -> bytes:
        return await git_patch(self.workspace.store, await self.changes(task_id))

    async def undo(
        self,
        task_id: str | None,
        *,
        everything: bool = False,
        skip: bool = False,
        doubtful: bool = False,
        will_ask: bool = False,
    ) -> UndoReport:
        """With `skip`, what cannot be taken back is given up, so that the next undo goes further.

        With `doubtful`, changes that may be someone else's are taken back too. `will_ask` says that the
        front end asks about those itself, so the report need not say how to answer.
        """
        task = self._task(task_id)
        async with task.entry, self._held(task):
            return await uninterrupted(
                undo(task, everything=everything, skip=skip, doubtful=doubtful, will_ask=will_ask)
            )

    async def preview_undo(self, task_id: str | None, *, everything: bool = False) -> UndoReport:
        task = self._task(task_id)
        async with task.entry, self._held(task):
            return preview(task, everything=everything)

    async def redo(self, task_id: str | None, *, skip: bool = False) -> UndoReport:
        task = self._task(task_id)
        async with task.entry, self._held(task):
            return await uninterrupted(redo_or_unwind(task, skip=skip))

    async def rewind(self, task_id: str | None, turn: int, *, keep_files: bool = False) -> RewindReport:
        """To just before that turn, counted from 1."""
        task = self._task(task_id)
        async with task.entry, self._held(task):
            return await uninterrupted(rewind(task, turn, keep_files=keep_files))

    def _task(self, task_id: str | None) -> Task:
        return self._tasks.get(task_id) or self._tasks.open(self._history.find(task_id))

    def _turn(self, task_id: str) -> RunningTurn | None:
        return self._turns.get(task_id) or self._children.get(task_id)

    async def _refreshed(self, task_id: str | None) -> Task:
        task = self._task(task_id)
        async with task.entry:  # A message may be on its way in, with the log half read.
            await task.refresh()
        return task

    @contextlib.asynccontextmanager
    async def _held(self, task: Task) -> AsyncIterator[None]:
        await self.workspace.editor.reports_taken()
        await task.acquire()
        try:
            await uninterrupted(recover(task))
            yield
        finally:
            task.release()
            self._publish(task)

    async def _is_in_turn(self, task: Task) -> bool:
        """Waits for a turn that is just ending."""
        if (turn := self._turns.get(task.id)) and not turn.takes_messages:
            await turn.ended.wait()
        return task.id in self._turns

    async def _start_turn(self, task: Task, message: UserMessage) -> None:
        def end(ending: TurnEnded) -> None:
            del self._turns[task.id]
            task.emit(ending)

        await task.acquire()
        try:
            await uninterrupted(recover(task))
            opening = open_turn(task, message)
        except BaseException:
            task.release()
            raise
        self._turns[task.id] = RunningTurn(
            task, partial(self._preparation.turn_for, task, self._delegate), end, partial(self._publish, task)
        )
        for event in opening:
            task.emit(event)

    async def _delegate(
        self, parent: Task, given: TurnConfig, job: SubagentProposal, call_id: str
    ) -> ToolOutcome:
        role = subagents.for_call(role_named(job.agent, given.library, given.settings), job, parent, call_id)
        child = self._tasks.open(self._history.subagent_log(subagent_id(parent.id, call_id)))
        child.parent, child.role = parent, role

        def end(ending: TurnEnded) -> None:
            del self._children[child.id]
            child.emit(ending)
            self._watched.discard(child.id)

        def start() -> RunningTurn:
            turn = self._children[child.id] = RunningTurn(
                child, partial(self._preparation.turn_for, child, self._delegate), end, lambda: None
            )
            return turn

        return await subagents.run_child(child, job, start)

    def _emit(self, task_id: str, event: Event) -> None:
        task, turn = self._task(task_id), self._turn(task_id)
        is_as_before = turn and turn.activity.follow(event)
        if task.parent:
            subagents.tell_parent(task, event)
            if task_id not in self._watched:
                return
        if not is_as_before:
            self._publish(task)
        self._listener(task_id, event)

    def _publish(self, task: Task) -> None:
        state = self._state(task)
        before = self._published.pop(task.id, None)
        if state.running and (before is None or bool(before.waiting) != bool(state.waiting)):
            mark_waiting(task.log_path, waiting=bool(state.waiting))
        if before != state:
            self._on_state(state)
        if state.running:
            self._published[task.id] = state

    def _state(self, task: Task) -> TaskState:
        return state_of(task, self._turn(task.id), self._pending)
