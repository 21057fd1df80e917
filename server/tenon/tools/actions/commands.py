"""Runs a command under a checkpoint, and checks on one in the background."""

import asyncio
import contextlib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from tenon.core.cancellation import uninterrupted
from tenon.core.errors import ToolError
from tenon.core.results import ToolOutcome
from tenon.policy.action import Action, PreparedAction, SandboxAccess
from tenon.task.command_checkpoints import CommandCheckpoint, checkpointed_command
from tenon.task.task import Task
from tenon.task.turn_stats import FinishedCommand
from tenon.text.display import count, literal, one_line
from tenon.tools.actions.background_commands import keep_in_background
from tenon.tools.actions.command_output import command_result, has_printed, stream_output
from tenon.tools.actions.launcher import Launcher
from tenon.tools.proposals import CommandCheck, CommandProposal
from tenon.workspace.checkpoints.command_line_files import files_named
from tenon.workspace.sandbox.sandbox import SandboxedCommand
from tenon.workspace.shell.processes import Process
from tenon.workspace.workspace import Workspace

_FIRST_OUTPUT_WAIT = 1.0  # seconds

_guard_jobs: set[asyncio.Task[None]] = set()  # The event loop alone would not keep these jobs alive.


async def prepare_command(
    command: CommandProposal, launcher: Launcher, call_id: str, budget: int
) -> PreparedAction:
    task = launcher.task
    workspace = task.workspace
    sandbox = None if command.outside_sandbox else launcher.sandbox
    leaves_sandbox = launcher.sandbox is not None and command.outside_sandbox
    await workspace.editor.sync()
    unsaved: list[Path] = []
    own_edits: list[Path] = []
    if not (sandbox and sandbox.mounts):  # A sandbox with mounts shows the command the unsaved text.
        unsaved = [buffer.path for buffer in workspace.files.stale_on_disk()]
        own_edits = workspace.unsaved_edits()

    warnings = []
    if own_edits:
        names = _names(workspace, own_edits)
        warnings.append(f"Tenon's edits to {names} are unsaved: save first, or this runs on old code.")
    users_edits = [path for path in unsaved if path not in own_edits]
    if users_edits:
        warnings.append(f"The command will not see the unsaved changes in {_names(workspace, users_edits)}.")
    shows_worktree_instead = sandbox is not None and sandbox.mounts
    if workspace.worktree and str(workspace.project_root) in command.line and not shows_worktree_instead:
        warnings.append("It names your own folder, and not the task's worktree.")
    if command.requires_approval:
        warnings.append("The model asks for your approval.")
    where = ""
    if leaves_sandbox:
        warnings.append("It runs outside the sandbox, with all your rights.")
        where += " outside the sandbox"
    if command.background:
        where += " in the background"
    access: SandboxAccess = ""
    if sandbox:
        access = "reads" if task.mode == "plan" else "writes"

    async def until_saved() -> None:
        await workspace.editor.wait_until(lambda: not workspace.unsaved_edits())

    action = Action(
        "command",
        f"Run{where}: {literal(command.line)}",
        subject="" if where else literal(command.line),
        command=command.line,
        sandbox=access,
        always_ask=command.requires_approval or leaves_sandbox,
        until_saved=until_saved if own_edits else None,
        warnings=tuple(warnings),
        tips=launcher.sandbox_tip,
        unsaved=tuple(workspace.editor.uri(path) for path in unsaved),
    )
    return PreparedAction(action, lambda answer: run_command(command, launcher, access, call_id, budget))


async def run_command(
    command: CommandProposal, launcher: Launcher, access: SandboxAccess, call_id: str, budget: int
) -> ToolOutcome:
    """Run a command that has been allowed."""
    task = launcher.task
    workspace = launcher.workspace
    await workspace.editor.sync()
    state = task.ledger_owner.state
    records_before = len(state.ledger.changed.get(state.turns, ()))
    named = await asyncio.to_thread(files_named, command.line, workspace.root)
    no_checkpoint = contextlib.nullcontext(CommandCheckpoint())
    needs_checkpoint = access != "reads" and launcher.scratch is None
    sandboxed = None
    notes: list[str] = []

    def note_for_receipt(ending: str) -> None:
        if needs_checkpoint:
            description = f"{one_line(task.redactor.hide(command.line), 80)} ({ending})"
            records = range(records_before, len(state.ledger.changed.get(state.turns, ())))
            task.ledger_owner.last_command = FinishedCommand(description, state.turns, records)

    try:
        async with checkpointed_command(task, named) if needs_checkpoint else no_checkpoint as checkpoint:
            if access:
                sandboxed = await launcher.prepare_sandbox(
                    named, writes=access == "writes", waits=not command.background
                )
            shown = sandboxed.policy.unsaved if sandboxed else {}
            stale = [buffer.path for buffer in workspace.files.stale_on_disk() if buffer.path not in shown]
            process = await launcher.start(command.line, sandboxed)
            try:
                seconds = _FIRST_OUTPUT_WAIT if command.background and not command.until else command.timeout
                exited = await stream_output(task, call_id, process, seconds, command.until)
                if not exited and not command.background:
                    await process.stop()
            except BaseException:
                await uninterrupted(process.stop())
                raise
            finally:
                if sandboxed:
                    written_by_others = checkpoint.others_wrote()
                    notes += await uninterrupted(launcher.guard(sandboxed, process, written_by_others))
            checkpoint.still_running = process.exit_code is None
    except asyncio.CancelledError:
        note_for_receipt("interrupted")
        raise
    finally:
        if sandboxed:
            notes += await uninterrupted(launcher.merge_unsaved(sandboxed))
    if sandboxed and checkpoint.still_running:
        job = asyncio.create_task(_guard_while_it_runs(launcher, sandboxed, process))
        _guard_jobs.add(job)
        job.add_done_callback(_guard_jobs.discard)
        notes.append("Only this command can reach a port that it opens. For a server, use outside_sandbox.")

    if command.background:
        number = keep_in_background(task, process)
        status = f"Started background command {number}. It {_state(process, command.until)}."
        summary = f"background command {number}"
    elif exited:
        status = f"Exit code {process.exit_code}."
        summary = f"exit code {process.exit_code}"
    else:
        summary = f"timed out after {command.timeout:g} s"
        status = (
            f"The command {summary} and was ended. Give it a longer timeout, or run it in the background."
        )
    note_for_receipt(f"{summary}, without the unsaved text" if stale else summary)
    details = ""
    if launcher.sandbox and not access:
        details += ", outside the sandbox"
    if checkpoint.changed:
        details += f"; changed {count(len(checkpoint.changed), 'file')}: {', '.join(checkpoint.changed[:20])}"
    status = "\n".join([status, *notes, *checkpoint.notes])
    if stale:
        names = _names(workspace, stale)
        status += f"\nThe command saw the saved text of these files, not their unsaved changes: {names}"
    result = await command_result(task, process, status, summary + details, budget)
    return replace(
        result,
        is_error=not (exited or command.background),
        only_exit_code=exited and not command.background and not details,
        missed_unsaved=tuple(map(workspace.files.label, stale)),
    )


async def _guard_while_it_runs(launcher: Launcher, sandboxed: SandboxedCommand, process: Process) -> None:
    while True:
        exited = await process.wait(_FIRST_OUTPUT_WAIT)
        await launcher.guard(sandboxed, process, ())
        if exited:
            return


async def check_command(check: CommandCheck, task: Task, call_id: str, budget: int) -> ToolOutcome:
    command = task.background.get(check.number)
    if command is None:
        if 0 < check.number <= task.state.background_commands:
            raise ToolError(
                f"Background command {check.number} is over: it was of an earlier run or a rewound turn.",
                advice="Start it again if you need it.",
            )
        raise ToolError(
            f"There is no background command {check.number}.", advice="Start one with execute_command."
        )
    process = command.process
    await stream_output(task, call_id, process, check.wait, check.until)
    if check.stop and command.is_running:
        command.was_stopped = True
        command.user_knows_end = True  # The user sees this call.
        command.end_read_in_turn = task.owner.state.turns
        await process.stop()
    # It may end while the result is being made. That end is then news.
    exit_code = process.exit_code
    state = "was stopped" if command.was_stopped else _state(process, check.until)
    result = await command_result(task, process, f"It {state}.", state, budget)
    if exit_code is not None and command.end_read_in_turn is None:
        command.end_read_in_turn = task.owner.state.turns
    return replace(result, waiting=exit_code is None, exit_code=None if command.was_stopped else exit_code)


def _state(process: Process, until: str) -> str:
    """Describe a background command, in words that follow "It"."""
    if process.exit_code is not None:
        return f"ended with exit code {process.exit_code}"
    if until and not has_printed(process, until):
        return "is running, and `until` has not matched"
    return "is running"


def _names(workspace: Workspace, paths: Iterable[Path]) -> str:
    return ", ".join(one_line(workspace.files.label(path)) for path in paths)
