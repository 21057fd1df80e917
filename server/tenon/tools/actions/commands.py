"""Runs a command under a checkpoint, and looks after those in the background."""

import asyncio
import contextlib
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from tenon.core.cancellation import uninterrupted
from tenon.core.errors import ToolError
from tenon.core.events import BackgroundCommandEvent
from tenon.core.results import ToolOutcome
from tenon.policy.action import Action, PreparedAction
from tenon.task.command_checkpoints import CommandCheckpoint, checkpointed_command
from tenon.task.records import FilesChanged
from tenon.task.task import Task
from tenon.text.display import count, literal, one_line
from tenon.tools.actions.command_output import follow, has_printed, report
from tenon.tools.actions.launcher import Launcher
from tenon.tools.proposals import CommandCheck, CommandProposal
from tenon.workspace.checkpoints.command_line_files import files_named
from tenon.workspace.sandbox.sandbox import SandboxedCommand
from tenon.workspace.shell.processes import Process
from tenon.workspace.workspace import Workspace

_FIRST_OUTPUT_WAIT = 1.0  # seconds

_guarding: set[asyncio.Task[None]] = set()


async def prepare_command(
    command: CommandProposal, launcher: Launcher, call_id: str, budget: int
) -> PreparedAction:
    task, workspace = launcher.task, launcher.task.workspace
    sandbox = None if command.outside_sandbox else launcher.sandbox
    await workspace.editor.sync()
    unsaved, own = [buffer.path for buffer in workspace.files.stale_on_disk()], workspace.unsaved_edits()
    if sandbox and sandbox.mounts:
        unsaved, own = [], []
    warnings = []
    if own:
        warnings.append(
            f"Tenon's edits to {_names(workspace, own)} are unsaved: save first, or this runs on old code."
        )
    if others := [path for path in unsaved if path not in own]:
        warnings.append(f"The command will not see the unsaved changes in {_names(workspace, others)}.")
    if command.ask:
        warnings.append("The model asks for your approval.")

    if is_outside := bool(launcher.sandbox and not sandbox):
        warnings.append("It runs outside the sandbox, with all your rights.")

    where = " outside the sandbox" * is_outside + " in the background" * command.background

    async def saved() -> None:
        await workspace.editor.wait_until(lambda: not workspace.unsaved_edits())

    action = Action(
        "command",
        f"Run{where}: {literal(command.line)}",
        subject="" if where else literal(command.line),
        command=command.line,
        sandbox="" if not sandbox else "reads" if task.mode == "plan" else "writes",
        always_ask=command.ask or is_outside,
        until_saved=saved if own else None,
        warnings=tuple(warnings),
        hints=launcher.offer,
        unsaved=tuple(map(workspace.editor.uri, unsaved)),
    )
    return PreparedAction(action, lambda answer: _run(command, launcher, action.sandbox, call_id, budget))


async def _run(
    command: CommandProposal, launcher: Launcher, sandbox: str, call_id: str, budget: int
) -> ToolOutcome:
    task, workspace = launcher.task, launcher.task.workspace
    await workspace.editor.sync()
    named = await asyncio.to_thread(files_named, command.line, workspace.root)
    unchecked = contextlib.nullcontext(CommandCheckpoint())
    enclosure = None
    notes: list[str] = []
    try:
        async with unchecked if sandbox == "reads" else checkpointed_command(task, named) as checkpoint:
            if sandbox:
                enclosure = await launcher.enclose(
                    named, writes=sandbox == "writes", waits=not command.background
                )
            shown = enclosure.walls.unsaved if enclosure else {}
            stale = [buffer.path for buffer in workspace.files.stale_on_disk() if buffer.path not in shown]
            process = await launcher.start(command.line, enclosure)
            try:
                seconds = _FIRST_OUTPUT_WAIT if command.background and not command.until else command.timeout
                exited = await follow(task, call_id, process, seconds, command.until)
                if not exited and not command.background:
                    await process.stop()
            except BaseException:
                await uninterrupted(process.stop())
                raise
            finally:
                if enclosure:
                    notes += await uninterrupted(
                        launcher.guard(enclosure, process, checkpoint.others_wrote())
                    )
            checkpoint.still_running = process.exit_code is None
    finally:
        if enclosure:
            notes += await uninterrupted(launcher.merge_unsaved(enclosure))
    if enclosure and checkpoint.still_running:
        _guarding.add(job := asyncio.create_task(_guard_while_it_runs(launcher, enclosure, process)))
        job.add_done_callback(_guarding.discard)
        notes.append("Only this command can reach a port that it opens. For a server, use outside_sandbox.")

    if command.background:
        number = _keep_in_background(task, process)
        status, summary = (
            f"Started background command {number}. It {_state(process, command.until)}.",
            f"background command {number}",
        )
    elif exited:
        status, summary = f"Exit code {process.exit_code}.", f"exit code {process.exit_code}"
    else:
        summary = f"timed out after {command.timeout:g} s"
        status = (
            f"The command {summary} and was ended. Give it a longer timeout, or run it in the background."
        )
    if launcher.sandbox and not sandbox:
        summary += ", outside the sandbox"
    if checkpoint.changed:
        summary += f"; changed {count(len(checkpoint.changed), 'file')}: {', '.join(checkpoint.changed[:20])}"
    status = "\n".join([status, *notes, *checkpoint.notes])
    if stale:
        names = _names(workspace, stale)
        status += f"\nThe command saw the saved text of these files, not their unsaved changes: {names}"
    has_more_to_say = command.background or (launcher.sandbox and not sandbox) or checkpoint.changed
    return replace(
        await report(task, process, status, summary, budget),
        is_error=not (exited or command.background),
        only_exit_code=exited and not has_more_to_say,
    )


async def _guard_while_it_runs(launcher: Launcher, enclosure: SandboxedCommand, process: Process) -> None:
    while True:
        exited = await process.wait(_FIRST_OUTPUT_WAIT)
        await launcher.guard(enclosure, process, ())
        if exited:
            return


async def check_command(check: CommandCheck, task: Task, call_id: str, budget: int) -> ToolOutcome:
    process = task.background.get(check.number)
    if process is None:
        if 0 < check.number <= task.state.background_commands:
            raise ToolError(
                f"Background command {check.number} belongs to an earlier run of Tenon.",
                advice="Start it again.",
            )
        raise ToolError(
            f"There is no background command {check.number}.", advice="Start one with execute_command."
        )
    await follow(task, call_id, process, check.wait, check.until)
    if check.stop:
        await process.stop()
    state = "was stopped" if check.stop else _state(process, check.until)
    result = await report(task, process, f"It {state}.", state, budget)
    return replace(
        result, waiting=process.exit_code is None, exit_code=None if check.stop else process.exit_code
    )


def _keep_in_background(task: Task, process: Process) -> int:
    number, label = task.state.background_commands + 1, one_line(process.line)
    task.background[number] = process
    task.announce(BackgroundCommandEvent(number, label, running=process.exit_code is None))
    if process.exit_code is None:
        process.on_exit = lambda: task.emit(BackgroundCommandEvent(number, label, running=False))
        later = f"what background command {number} changed after it had started"
        task.owner.append(FilesChanged((), time.time(), unwatched=(later,)))
    return number


def _state(process: Process, until: str) -> str:
    if process.exit_code is not None:
        return f"ended with exit code {process.exit_code}"
    is_late = until and not has_printed(process, until)
    return "is running, and `until` has not matched" if is_late else "is running"


def _names(workspace: Workspace, paths: Iterable[Path]) -> str:
    return ", ".join(one_line(workspace.files.label(path)) for path in paths)
