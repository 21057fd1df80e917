"""Carries out a command: approve, checkpoint, run, record what it changed."""

import contextlib
import time
from collections.abc import AsyncIterator, Iterable
from pathlib import Path

from tenon.agent.permission import covered, permit
from tenon.agent.records import Changed, CommandBegan
from tenon.agent.task import Task
from tenon.agent.turn import Turn
from tenon.core.approvals import Approval
from tenon.core.cancelling import uninterrupted
from tenon.core.errors import ToolError
from tenon.core.events import ToolOutput
from tenon.core.text import one_line, printable
from tenon.models.keys import secret_variables
from tenon.tools.proposals import Command, Result
from tenon.workspace.checkpoints.commands import Watch
from tenon.workspace.checkpoints.store import CheckpointError
from tenon.workspace.checkpoints.trees import TooLarge
from tenon.workspace.shell import Process, start_command

_OUTPUT_BUDGET = 30_000  # bytes
_FIRST_OUTPUT_WAIT = 1.0  # seconds
_SHOW_EVERY = 0.1
_UNCOVERED = "the effects of a command that ran without a checkpoint"


async def carry_out_command(turn: Turn, call_id: str, command: Command) -> Result:
    workspace = turn.workspace
    await _approve(turn, command)
    async with _checkpoint(turn):
        stale = _names(turn, _unsaved(turn))
        budget, hidden = min(_OUTPUT_BUDGET, turn.budget // 2), secret_variables(turn.settings)
        process = await start_command(
            command.line, workspace.root, workspace.groups, budget=budget, hidden=hidden
        )
        try:
            seconds = _FIRST_OUTPUT_WAIT if command.background else command.timeout
            exited = await follow(turn, call_id, process, seconds)
        except BaseException:
            await uninterrupted(process.stop())
            raise
        if not exited and not command.background:
            await process.stop()

    if command.background:
        number = len(turn.task.background) + 1
        turn.task.background[number] = process
        state = f"It has already ended with exit code {process.exit_code}." if exited else "It is running."
        status, summary = f"Started background command {number}. {state}", f"background command {number}"
    elif exited:
        status, summary = f"Exit code {process.exit_code}.", f"exit code {process.exit_code}"
    else:
        summary = f"timed out after {command.timeout:g} s"
        status = (
            f"The command {summary} and was ended. Give it a longer timeout, or run it in the background."
        )
    if stale:
        status += f"\nThe command saw the saved text of these files, not their unsaved changes: {stale}"
    return report(process, status, summary, is_error=not (exited or command.background))


def report(process: Process, status: str, summary: str, *, is_error: bool = False) -> Result:
    output = process.output.take().strip("\n")
    return Result(f"{output or '(no output)'}\n\n{status}", summary, is_error, output=output[-4000:])


async def follow(turn: Turn, call_id: str, process: Process, seconds: float) -> bool:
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
    try:
        async with workspace.writing:
            effects = await workspace.watcher.finish(watch, crashed=crashed)
    except (TooLarge, CheckpointError):
        task.append(Changed((), time.time(), (_UNCOVERED,)))
        return
    task.append(Changed(tuple(effects.changes), time.time(), tuple(effects.uncovered)))
    await workspace.editor.reload([workspace.root / change.path for change in effects.changes])


async def _approve(turn: Turn, command: Command) -> None:
    workspace = turn.workspace
    if turn.order.mode == "plan":
        raise ToolError("Plan mode refuses this command. Use the reading tools, then answer with your plan.")
    await workspace.editor.sync()
    unsaved, own = _unsaved(turn), workspace.unsaved_edits()
    warnings = []
    if own:
        warnings.append(
            f"Tenon's edits to {_names(turn, own)} are unsaved: save first, or this runs on the old code."
        )
    if others := [path for path in unsaved if path not in own]:
        warnings.append(f"The command will not see the unsaved changes in {_names(turn, others)}.")
    if command.ask:
        warnings.append("The model asks for your approval.")
    uris = tuple(map(workspace.editor.uri, unsaved))
    approval = Approval("", "command", f"Run: {printable(command.line)}", tuple(warnings), unsaved=uris)

    async def saved() -> None:
        await workspace.editor.wait_until(lambda: not workspace.unsaved_edits())

    only_for_saving = bool(own) and not command.ask and covered(turn, approval)
    await permit(turn, approval, insist=bool(own) or command.ask, moot=saved if only_for_saving else None)
    await workspace.editor.sync()


@contextlib.asynccontextmanager
async def _checkpoint(turn: Turn) -> AsyncIterator[None]:
    task = turn.task
    try:
        watch = await turn.workspace.watcher.begin()
    except (TooLarge, CheckpointError) as error:
        cause = str(error) or "This folder is too large for checkpoints: add generated files to .gitignore."
        turn.warn_once(f"Undo will not cover what commands change. {cause}")
        task.append(Changed((), time.time(), (_UNCOVERED,)))
        watch = None
    if watch:
        task.append(CommandBegan(watch))
    try:
        yield
    finally:
        if watch:
            await uninterrupted(record_effects(task, watch))


def _unsaved(turn: Turn) -> list[Path]:
    return [buffer.path for buffer in turn.workspace.files.unsaved()]


def _names(turn: Turn, paths: Iterable[Path]) -> str:
    return ", ".join(one_line(turn.workspace.files.label(path)) for path in paths)
