"""A turn as an owned asyncio task. It holds the task's log until it has ended."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable

from tenon.agent.messages.intake import return_opening_message
from tenon.agent.messages.remember import remember_queued
from tenon.agent.turns.activity import ActivityTracker
from tenon.agent.turns.loop import run_turn
from tenon.agent.turns.turn import Turn
from tenon.agent.worktrees.lifetime import worktree_for_turn
from tenon.core.cancellation import uninterrupted
from tenon.core.errors import TenonError, UsageError
from tenon.core.events import Event, ToolFinished, ToolOutput, TurnEnded
from tenon.task import expiry
from tenon.task.context_window import ContextWindow
from tenon.task.repair import repair
from tenon.task.task import Task
from tenon.task.turn_stats import Verification, with_turn_stats
from tenon.tools.actions.left_running import leave_running
from tenon.workspace.editors.sender import current_sender
from tenon.workspace.language_servers.starter import use_starter

logger = logging.getLogger(__name__)

_KEPT_OUTPUT = 8000  # characters of each running call

# This runs before the model is opened. If it gives an ending, the turn needs no model and no key.
WorkWithoutModel = Callable[[], Awaitable[TurnEnded | None]]


class RunningTurn:
    def __init__(
        self,
        task: Task,
        prepare: Callable[[], Awaitable[Turn]],
        on_end: Callable[[TurnEnded], None],
        on_silence: Callable[[], None],
        without_model: WorkWithoutModel | None = None,
    ) -> None:
        self.activity = ActivityTracker(on_silence)
        self.ended = asyncio.Event()
        self.ending = TurnEnded("cancelled")  # once it has ended
        self.window: ContextWindow | None = None  # once the model is open
        self._outputs: dict[str, str] = {}  # by call
        self._task = task
        self._turn: Turn | None = None  # once the model is open
        self._verification: Verification | None = None
        self._on_end = on_end
        self._without_model = without_model
        self._is_ending = False  # Not the job's `cancelling`, which every timeout within it sets too.
        self._sender = current_sender()
        self._job = asyncio.create_task(self._run(prepare))
        self._job.add_done_callback(self._end)

    @property
    def takes_messages(self) -> bool:
        """Whether the model would still get a new message in this turn."""
        return not (self._is_ending or self._job.done())

    def keep_output(self, event: Event) -> None:
        """Keep the end of what each running call has shown, for a client that opens the task meanwhile."""
        if isinstance(event, ToolOutput):
            output = self._outputs.get(event.id, "") + event.text
            self._outputs[event.id] = output[-_KEPT_OUTPUT:]
        elif isinstance(event, ToolFinished):
            self._outputs.pop(event.id, None)

    def output_so_far(self) -> list[ToolOutput]:
        return [ToolOutput(call_id, output) for call_id, output in self._outputs.items()]

    def cancel(self) -> None:
        if self.takes_messages:
            self._is_ending = True
            self._job.cancel()
            if self._sender:
                self._sender.cancelled.set()  # An edit is not interrupted, unless its editor is frozen.

    async def _run(self, prepare: Callable[[], Awaitable[Turn]]) -> TurnEnded:
        async with worktree_for_turn(self._task):
            ending = await self._run_or_repair(prepare)
            self._is_ending = True  # The model would not get a message that came from now on.
            if self._task.state.waiting_messages and not self._task.state.unfinished:
                await uninterrupted(remember_queued(self._task))
            if self._turn and not self._task.parent:
                with contextlib.suppress(TenonError):  # The log cannot be written, as the ending says.
                    self._verification = await uninterrupted(_verification_of(self._turn))
        if ending.outcome == "done":
            await leave_running(self._task)
        return ending

    async def _run_or_repair(self, prepare: Callable[[], Awaitable[Turn]]) -> TurnEnded:
        try:
            ending = await self._without_model() if self._without_model else None
            if ending:
                return ending
            turn = await prepare()
            self._turn = turn
            self.window = turn.window
            if turn.server_starter.is_sandboxed:
                await self._task.workspace.own_servers.stop_unsandboxed()
            with use_starter(turn.server_starter):
                return await run_turn(turn)
        except (Exception, asyncio.CancelledError) as error:
            self._is_ending = True
            with contextlib.suppress(TenonError):
                await uninterrupted(repair(self._task))
                if isinstance(error, UsageError):
                    return_opening_message(self._task)
            return _ending(error)

    def _end(self, job: asyncio.Task[TurnEnded]) -> None:
        error = asyncio.CancelledError() if job.cancelled() else job.exception()
        state = self._task.state
        ending = with_turn_stats(
            _ending(error) if error else job.result(), state, self._unsaved_out_of_sight(), self._verification
        )
        self.ending = ending
        # A turn that could not be repaired or ended in the log is left to whoever continues the task.
        if not (state.unfinished or state.open_calls):
            with contextlib.suppress(TenonError):
                self._task.append(ending)
        self._task.processes_to_leave.clear()
        self._task.release()
        self.activity.close()
        expiry.start_if_due()
        self.ended.set()
        self._on_end(ending)

    def _unsaved_out_of_sight(self) -> list[str]:
        """Name the files with unsaved edits, unless the turn came from an editor, which shows that itself."""
        sender = current_sender()
        if sender and sender.editor:
            return []
        workspace = self._task.workspace
        return [workspace.files.label(path) for path in workspace.unsaved_edits()]


async def _verification_of(turn: Turn) -> Verification:
    checks = await turn.checks.conclude()
    diagnostics = turn.diagnostics
    return Verification(
        checks,
        diagnostics.new_errors(),
        diagnostics.unchecked(),
        turn.task.last_command,
        diagnostics.unsure_errors(),
    )


def _ending(error: BaseException) -> TurnEnded:
    if isinstance(error, asyncio.CancelledError):
        return TurnEnded("cancelled")
    if isinstance(error, TenonError):
        return TurnEnded(
            "misconfigured" if isinstance(error, UsageError) else "failed",
            error=str(error),
            key_problem=error.key_problem,
            fixes=error.fixes,
        )
    if isinstance(error, OSError):
        return TurnEnded(
            "failed",
            error=f"{error}. Check the free space and permissions, then continue the task.",
            fixes=("continue",),
        )
    logger.error("A turn failed", exc_info=error)
    return TurnEnded(
        "failed",
        error=f"Tenon hit a bug ({error!r}). The task is saved, and tenon.log has the details.",
        fixes=("show_log", "continue"),
    )
