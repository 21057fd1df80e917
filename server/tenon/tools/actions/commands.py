"""Runs a command under a checkpoint, and looks after those in the background."""

import time
from collections.abc import Iterable, Set
from pathlib import Path

from tenon.core.cancelling import uninterrupted
from tenon.core.errors import ToolError
from tenon.core.events import Background, ToolOutput
from tenon.core.results import Result
from tenon.policy.action import Action, Prepared
from tenon.task.checkpointing import checkpointed_command
from tenon.task.records import Changed
from tenon.task.task import Task
from tenon.text.display import count, literal, one_line
from tenon.tools.proposals import Command, CommandCheck
from tenon.workspace.shell.processes import Process, start_command
from tenon.workspace.workspace import Workspace

_OUTPUT_BUDGET = 30_000  # bytes
_FIRST_OUTPUT_WAIT = 1.0  # seconds
_SHOW_EVERY = 0.1


async def prepare_command(
    command: Command, task: Task, call_id: str, budget: int, hidden: Set[str]
) -> Prepared:
    """The command does not inherit the `hidden` variables."""
    workspace = task.workspace
    await workspace.editor.sync()
    unsaved, own = [buffer.path for buffer in workspace.files.stale_on_disk()], workspace.unsaved_edits()
    warnings = []
    if own:
        warnings.append(
            f"Tenon's edits to {_names(workspace, own)} are unsaved: save first, or this runs on old code."
        )
    if others := [path for path in unsaved if path not in own]:
        warnings.append(f"The command will not see the unsaved changes in {_names(workspace, others)}.")
    if command.ask:
        warnings.append("The model asks for your approval.")

    async def saved() -> None:
        await workspace.editor.wait_until(lambda: not workspace.unsaved_edits())

    action = Action(
        "command",
        f"Run{' in the background' if command.background else ''}: {literal(command.line)}",
        command=command.line,
        wants_approval=command.ask,
        until_saved=saved if own else None,
        warnings=tuple(warnings),
        unsaved=tuple(map(workspace.editor.uri, unsaved)),
    )
    return Prepared(
        action, lambda answer: _run(command, task, call_id, min(_OUTPUT_BUDGET, budget // 2), hidden)
    )


async def _run(command: Command, task: Task, call_id: str, budget: int, hidden: Set[str]) -> Result:
    workspace = task.workspace
    await workspace.editor.sync()
    async with checkpointed_command(task, command.line) as checkpoint:
        stale = _names(workspace, (buffer.path for buffer in workspace.files.stale_on_disk()))
        process = await start_command(
            command.line, workspace.root, workspace.groups, budget=budget, hidden=hidden
        )
        try:
            seconds = _FIRST_OUTPUT_WAIT if command.background else command.timeout
            exited = await _follow(task, call_id, process, seconds)
        except BaseException:
            await uninterrupted(process.stop())
            raise
        if not exited and not command.background:
            await process.stop()
        checkpoint.still_running = process.exit_code is None

    if command.background:
        number = _keep_in_background(task, process)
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
    if checkpoint.changed:
        summary += f"; changed {count(len(checkpoint.changed), 'file')}: {', '.join(checkpoint.changed[:20])}"
    if stale:
        status += f"\nThe command saw the saved text of these files, not their unsaved changes: {stale}"
    return _report(process, status, summary, is_error=not (exited or command.background))


async def check_command(check: CommandCheck, task: Task, call_id: str) -> Result:
    process = task.background.get(check.number)
    if process is None:
        if 0 < check.number <= task.state.background_commands:
            raise ToolError(
                f"Background command {check.number} belongs to an earlier run of Tenon. Start it again."
            )
        raise ToolError(f"There is no background command {check.number}. Start one with execute_command.")
    await _follow(task, call_id, process, check.wait)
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


async def _follow(task: Task, call_id: str, process: Process, seconds: float) -> bool:
    """Shows the output live until the shell exits or the time is up. Tells whether it exited."""
    deadline = time.monotonic() + seconds
    while True:
        exited = await process.wait(min(_SHOW_EVERY, deadline - time.monotonic()))
        if text := process.live.take():
            task.emit(ToolOutput(call_id, text))
        if exited or time.monotonic() >= deadline:
            return exited


def _names(workspace: Workspace, paths: Iterable[Path]) -> str:
    return ", ".join(one_line(workspace.files.label(path)) for path in paths)
