"""The agent as its front ends see it: one for each workspace folder."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Callable
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

from tenon.agent.loop import run_turn, send_inbox
from tenon.agent.turn import Turn, UserMessage
from tenon.config.keys import Keys
from tenon.config.settings import Layer, Settings, load_settings
from tenon.core.cancelling import uninterrupted
from tenon.core.editor import Editor
from tenon.core.errors import TenonError, UsageError
from tenon.core.events import ApprovalAsked, Background, Event, Notice, TurnEnded, TurnStarted, UserSaid
from tenon.mcp.hub import Hub
from tenon.models.providers import Models, preload
from tenon.models.tokens import tokens_in
from tenon.policy.pending import PendingApprovals
from tenon.task import expiry
from tenon.task.history import TaskHistory
from tenon.task.records import FORMAT_VERSION, Header
from tenon.task.repair import recover, repair
from tenon.task.task import Task
from tenon.task.undo import UndoReport, redo, undo
from tenon.text.display import one_line
from tenon.workspace.bounds import Bounds
from tenon.workspace.checkpoints.changes import FileChange, squash
from tenon.workspace.checkpoints.patch import patch_of
from tenon.workspace.checkpoints.store import require_git
from tenon.workspace.workspace import Workspace

Listener = Callable[[str, Event], None]  # gets a task's id and its event

LONGEST_MESSAGE = 10_000_000  # characters
_MOST_IDLE_TASKS = 20  # in memory; any other is read again from its log

logger = logging.getLogger(__name__)


class Agent:
    """Wherever a method takes a task's id, None or "last" means the newest task."""

    def __init__(
        self, root: Path, listener: Listener, desk: PendingApprovals, editor: Editor | None = None
    ) -> None:
        self.workspace = Workspace(root.resolve(), editor or Editor())
        self.shelf = TaskHistory(self.workspace.root)
        self.desk = desk
        self.models = Models(Keys(self.workspace.editor.keys))
        self.mcp = Hub(self.workspace.root)
        # A front end may replace these at any time. They count from the next turn.
        self.flags: Layer = {}
        self.editor_settings: Layer = {}
        self.other_folders: list[Path] = []
        self.turns: dict[str, asyncio.Task[TurnEnded]] = {}  # those running, oldest first
        self._listener = listener
        self._tasks = WeakValueDictionary[str, Task]()  # so that one in use is never opened twice
        self._kept: dict[str, Task] = {}  # the most recently used last
        self._starting: dict[str, TurnStarted] = {}  # shown at once, and logged when the model is ready
        self._warned: set[str] = set()

    def settings(self) -> tuple[Settings, list[str]]:
        return load_settings(self.workspace.root, self.editor_settings, self.flags)

    def warm_up(self) -> None:
        """Loads the provider's SDK in the background, while the user is still typing."""
        with contextlib.suppress(TenonError):
            preload(self.settings()[0].provider)

    def start(self, order: UserMessage) -> str:
        """Starts a turn and gives its task's id at once. Its last event is always `turn_ended`.

        If that task is in a turn already, the message answers its question or goes with its next results.
        """
        if len(order.prompt) > LONGEST_MESSAGE:
            raise UsageError(
                f"The message has over {LONGEST_MESSAGE:,} characters. Put the text in a file and name that."
            )
        if not order.prompt.strip():
            raise UsageError("The task is empty. Say what Tenon should do.")
        task = self.task(order.task_id) if order.task_id else self.reserve()
        if task.id in self.turns:
            waiting = [key for key, question in self.desk.questions.items() if question.task_id == task.id]
            if not (waiting and self.desk.reply(waiting[0], order.prompt)):
                task.inbox.append(order.prompt)
                task.emit(UserSaid(order.prompt))
            return task.id
        self._starting[task.id] = TurnStarted(order.prompt, order.mode)
        task.emit(self._starting[task.id])
        turn = self.turns[task.id] = asyncio.create_task(self._turn(task, order))
        turn.add_done_callback(partial(self._end, task, order))
        return task.id

    async def wait(self, task_id: str) -> None:
        """Until the task's turn has ended. Cancelling this does not cancel the turn."""
        while turn := self.turns.get(task_id):
            await asyncio.wait([turn])
            await asyncio.sleep(0)

    def cancel(self, task_id: str | None = None) -> bool:
        """False if no such turn is running."""
        turn = self.turns.get(task_id or next(reversed(self.turns), ""))
        if turn and not turn.cancelling():
            turn.cancel()
        return turn is not None

    def task(self, task_id: str | None) -> Task:
        if task := self.opened(task_id):
            return self._keep(task)
        return self._open(self.shelf.find(task_id))

    def reserve(self, task_id: str | None = None) -> Task:
        """A task that need not have begun: it is stored from its first turn on."""
        return self._open(self.shelf.new_log().with_stem(task_id) if task_id else self.shelf.new_log())

    def opened(self, task_id: str | None) -> Task | None:
        """Only if this agent has it in memory."""
        return self._tasks.get(task_id or "")

    def running_prompt(self) -> str:
        words = [self._tasks[task_id].state.words for task_id in self.turns]
        return words[-1][-1] if words and words[-1] else ""

    async def history(self, task_id: str | None) -> list[Event]:
        """The events that draw the task as it stands."""
        task = self.task(task_id)
        await task.refresh()
        return list(task.state.events)

    def picture(self, task: Task) -> list[Event]:
        """The task's history, with all that is streaming, running or waiting right now."""
        events = [*task.state.events]
        if task.id in self.turns and not task.state.in_turn:
            events.append(self._starting[task.id])
        events += task.streaming()
        events += (
            Background(number, one_line(one.line), True) for number, one in task.running_commands().items()
        )
        return events + [
            ApprovalAsked(one.asked) for one in self.desk.approvals.values() if one.task_id == task.id
        ]

    async def changes(self, task_id: str | None) -> list[FileChange]:
        """The agent's changes that have not been undone."""
        task = self.task(task_id)
        await task.refresh()
        if task.state.unfinished:
            with contextlib.suppress(TenonError):  # It is still running.
                async with self._held(task):
                    pass
        return squash(task.state.changes_of(task.state.standing_turns()))

    async def diff(self, task_id: str | None) -> str:
        return "".join(
            [await patch_of(self.workspace.store, change) for change in await self.changes(task_id)]
        )

    async def undo(self, task_id: str | None, *, everything: bool = False) -> UndoReport:
        async with self._held(self.task(task_id)) as task:
            return await uninterrupted(undo(task, everything=everything))

    async def redo(self, task_id: str | None) -> UndoReport:
        async with self._held(self.task(task_id)) as task:
            return await uninterrupted(redo(task))

    async def close(self) -> None:
        """Cancels every turn and ends every process."""
        for task_id in list(self.turns):
            self.cancel(task_id)
        await asyncio.gather(*map(self.wait, list(self.turns)))
        await asyncio.gather(self.workspace.groups.close(), self.models.close(), self.mcp.close())

    def _open(self, log: Path) -> Task:
        task = self.opened(log.stem) or Task(log, self.workspace, partial(self._listener, log.stem))
        return self._keep(task)

    def _keep(self, task: Task) -> Task:
        self._kept.pop(task.id, None)
        self._tasks[task.id] = self._kept[task.id] = task
        idle = [
            one.id
            for one in self._kept.values()
            if one.state.header and not (one.id in self.turns or one.background or one.inbox)
        ]
        for task_id in idle[:-_MOST_IDLE_TASKS]:
            del self._kept[task_id]
        return task

    @contextlib.asynccontextmanager
    async def _held(self, task: Task) -> AsyncIterator[Task]:
        async with task.hold():
            await uninterrupted(recover(task))
            yield task

    async def _prepare(self, task: Task, order: UserMessage) -> Turn:
        root = self.workspace.root
        settings, warnings = self.settings()
        self._warn(task, warnings)
        require_git()
        bounds = Bounds(root, self.other_folders)
        connecting = asyncio.create_task(self.mcp.prepare([root, *self.other_folders]))
        try:
            model = await self.models.get(settings, root, task.emit)
            turn = Turn(task, order, settings, model, bounds, self.desk, self.mcp, await model.limits())
            self._warn(task, await connecting)
        finally:
            connecting.cancel()
        if (size := tokens_in(order.prompt)) > turn.window:
            raise UsageError(
                f"The message has about {size:,} tokens, and the model's window {turn.window:,}. "
                "Put the text in a file and name that."
            )
        return turn

    def _warn(self, task: Task, warnings: list[str]) -> None:
        for warning in warnings:
            if warning not in self._warned:
                self._warned.add(warning)
                task.emit(Notice(warning))

    async def _turn(self, task: Task, order: UserMessage) -> TurnEnded:
        turn = await self._prepare(task, order)
        async with self._held(task):
            if task.state.header is None:
                title = order.prompt.strip().partition("\n")[0][:200]
                task.append(Header(FORMAT_VERSION, str(self.workspace.root), title, time.time()))
            task.append(TurnStarted(order.prompt, order.mode))
            try:
                ending = await run_turn(turn)
            except (Exception, asyncio.CancelledError) as error:
                ending = _ending(error)
            # If the log cannot be written, whoever continues the task makes this repair.
            with contextlib.suppress(TenonError):
                await uninterrupted(repair(task))
                send_inbox(turn)
                task.append(ending)
            expiry.start_if_due()
            return ending

    def _end(self, task: Task, order: UserMessage, turn: asyncio.Task[TurnEnded]) -> None:
        del self.turns[task.id], self._starting[task.id]
        error = asyncio.CancelledError() if turn.cancelled() else turn.exception()
        ending = _ending(error) if error else turn.result()
        task.emit(ending)
        if task.inbox and ending.outcome == "done":  # It came in the turn's very last moment.
            self.start(UserMessage(task.inbox.pop(0), task.id, order.mode))


def _ending(error: BaseException) -> TurnEnded:
    if isinstance(error, asyncio.CancelledError):
        return TurnEnded("cancelled")
    if isinstance(error, TenonError):
        return TurnEnded("misconfigured" if isinstance(error, UsageError) else "failed", error=str(error))
    if isinstance(error, OSError):
        return TurnEnded(
            "failed", error=f"{error}. Check the free space and permissions, then continue the task."
        )
    logger.error("A turn failed", exc_info=error)
    return TurnEnded(
        "failed", error=f"Tenon hit a bug ({error!r}). The task is saved, and tenon.log has the details."
    )
