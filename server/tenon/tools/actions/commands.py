"""Carries out a command: approve, checkpoint, run, record what it changed."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator

from tenon.agent.turn import Turn
from tenon.config.keys import secret_variables
from tenon.core.cancelling import uninterrupted
from tenon.core.errors import ToolError
from tenon.core.events import Background, Notice, ToolOutput
from tenon.policy.commands import approve_command, names
from tenon.task.records import Changed, CommandBegan
from tenon.task.task import Task
from tenon.text.display import one_line
from tenon.tools.proposals import Command, CommandCheck, Result
from tenon.workspace.checkpoints.commands import Watch
from tenon.workspace.checkpoints.store import CheckpointError
from tenon.workspace.checkpoints.trees import TooLarge
from tenon.workspace.shell.processes import Process, start_command

_OUTPUT_BUDGET = 30_000  # bytes
_FIRST_OUTPUT_WAIT = 1.0  # seconds
_SHOW_EVERY = 0.1
_SLOW_CHECKPOINT = 3.0
_TOO_LARGE = (
    "This folder is too large for checkpoints: add generated files to .gitignore, or work in a subfolder. "
    "Edits are still covered."
)
_UNCOVERED = "the effects of a command that ran without a checkpoint"


async def carry_out_command(turn: Turn, call_id: str, command: Command) -> Result:
    workspace = turn.workspace
    await approve_command(turn, command)
    async with _checkpoint(turn):
        stale = names(turn, (buffer.path for buffer in workspace.files.stale_on_disk()))
        budget = min(_OUTPUT_BUDGET, turn.budget // 2)
        hidden = secret_variables(turn.settings, turn.settings.suggest)
        process = await start_command(
            command.line, workspace.root, workspace.groups, budget=budget, hidden=hidden
        )
        try:
            seconds = _FIRST_OUTPUT_WAIT if command.background else command.timeout
            exited = await _follow(turn, call_id, process, seconds)
        except BaseException:
            await uninterrupted(process.stop())
            raise
        if not exited and not command.background:
            await process.stop()

    if command.background:
        number = _keep_in_background(turn.task, process)
        status, summary = (
            f"Started background command {number}. {_state(process)}",
            f"background command {number}",
        )
    elif exited:
        status, summary = f"Exit code {process.exit_code}.", f"exit code {process.exit_code}"
    else:
        summary = f"timed out after {command.timeout:g} s"
        status = (
            f"The command {summary} and was ended. Give it a longer timeout, or run it in the background."
        )
    if stale:
        status += f"\nThe command saw the saved text of these files, not their unsaved changes: {stale}"
    return _report(process, status, summary, is_error=not (exited or command.background))


async def check_command(turn: Turn, call_id: str, check: CommandCheck) -> Result:
    process = turn.task.background.get(check.number)
    if process is None:
        if 0 < check.number <= turn.task.state.background_commands:
            raise ToolError(
                f"Background command {check.number} belongs to an earlier run of Tenon. Start it again."
            )
        raise ToolError(f"There is no background command {check.number}. Start one with execute_command.")
    await _follow(turn, call_id, process, check.wait)
    if check.stop:
        await process.stop()
    status = "It was stopped." if check.stop else _state(process)
    return _report(process, status, status.removeprefix("It ").rstrip("."))


def _keep_in_background(task: Task, process: Process) -> int:
    number, label = task.state.background_commands + 1, one_line(process.line)
    task.background[number] = process
    task.announce(Background(number, label, running=process.exit_code is None))
    if process.exit_code is None:
        process.on_exit = lambda: task.emit(Background(number, label, running=False))
        task.append(
            Changed((), time.time(), (f"what background command {number} changed after its first second",))
        )
    return number


def _state(process: Process) -> str:
    return "It is running." if process.exit_code is None else f"It ended with exit code {process.exit_code}."


def _report(process: Process, status: str, summary: str, *, is_error: bool = False) -> Result:
    output = process.output.take().strip("\n")
    return Result(f"{output or '(no output)'}\n\n{status}", summary, is_error, output=output[-4000:])


async def _follow(turn: Turn, call_id: str, process: Process, seconds: float) -> bool:
    """Shows the output live until the shell exits or the time is up. Tells whether it exited."""
    deadline = time.monotonic() + seconds
    while True:
        exited = await process.wait(min(_SHOW_EVERY, deadline - time.monotonic()))
        if text := process.live.take():
            turn.task.emit(ToolOutput(call_id, text))
        if exited or time.monotonic() >= deadline:
            return exited


async def record_effects(task: Task, watch: Watch, *, crashed: bool = False) -> None:
    workspace = task.workspace
    await workspace.editor.sync()
    try:
        async with workspace.writing:
            effects = await workspace.watcher.finish(watch, crashed=crashed)
    except (TooLarge, CheckpointError):
        task.append(Changed((), time.time(), (_UNCOVERED,)))
        return
    task.append(Changed(tuple(effects.changes), time.time(), tuple(effects.uncovered)))
    await workspace.editor.reload([workspace.root / change.path for change in effects.changes])


@contextlib.asynccontextmanager
async def _checkpoint(turn: Turn) -> AsyncIterator[None]:
    task = turn.task
    slow = Notice("Recording this folder for undo. Only the first time takes this long.", "info")
    timer = asyncio.get_running_loop().call_later(_SLOW_CHECKPOINT, task.emit, slow)
    try:
        watch = await turn.workspace.watcher.begin()
    except (TooLarge, CheckpointError) as error:
        cause = str(error) or _TOO_LARGE
        turn.warn_once(f"Undo will not cover what commands change. {cause}")
        task.append(Changed((), time.time(), (_UNCOVERED,)))
        watch = None
    finally:
        timer.cancel()
    if watch:
        task.append(CommandBegan(watch))
    try:
        yield
    finally:
        if watch:
            await uninterrupted(record_effects(task, watch))
