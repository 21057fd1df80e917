"""Carries out `/verify` as a turn of its own, which needs no model."""

import asyncio
import contextlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from tenon.agent.client import Client
from tenon.agent.messages.own_commands import has_new_message, is_replaced, withdraw_opening_message
from tenon.agent.project import Project
from tenon.agent.verify import report
from tenon.agent.verify.reversal import revert_all_but_tests, steps_of
from tenon.agent.verify.scratch import is_mounted, names_original, remove_leftovers, scratch_copy
from tenon.agent.worktrees.setup import HOW_TO_FILL, describe_missing, run_setup
from tenon.core.errors import TenonError, UsageError
from tenon.core.events import Notice, StepStarted, TextDelta, TurnEnded
from tenon.core.messages import Text
from tenon.task.records import SentToModel
from tenon.task.task import Task
from tenon.tools.actions.checks import not_run, run_check
from tenon.tools.actions.launcher import Launcher
from tenon.workspace.worktrees.worktree import require_possible, unsaved_bytes

_COMMAND = re.compile(r"\s*/verify(?!\S)(.*)", re.DOTALL)
_NO_CHECKS = (
    "/verify has no checks to run. Write /verify COMMAND, or set `check_commands` in .tenon/config.toml, "
    'as in `check_commands = ["pytest -q"]`, and run `tenon trust`.'
)
_NAMES_ORIGINAL = "it names your own folder, so it would not test the copy. Use a relative path"


async def verify_argument(text: str, task: Task) -> str | None:
    """Return what follows `/verify`, or None if the message is no such command."""
    command = _COMMAND.fullmatch(text)
    if command is None or await is_replaced("verify", task):
        return None
    return command[1].strip()


async def verify_as_turn(
    project: Project, client: Client, task: Task, text: str, line: str
) -> TurnEnded | None:
    """Run a turn that `/verify` began. Return None if a message came meanwhile, which needs the model."""
    withdraw_opening_message(task, text)
    launcher = await _launcher(project, client, task)
    commands = [line] if line else launcher.settings.check_commands
    if not commands:
        raise TenonError(_NO_CHECKS)
    result = await _verify(project, launcher, commands)

    heading = "The user had Tenon run the checks without your change and with it, and has read the verdict:"
    for_model = "\n\n".join([heading, result.text, *result.outputs])
    task.append(SentToModel((Text(f"<verify>\n{for_model}\n</verify>"),), keep=True))
    answer = task.redactor.hide(result.text)
    task.emit(StepStarted())
    task.announce(TextDelta(answer))
    return None if has_new_message(task) else TurnEnded("done", answer, verdict=result.verdict)


async def _launcher(project: Project, client: Client, task: Task) -> Launcher:
    settings, warnings = await asyncio.to_thread(project.settings_for, client, task)
    task.enter_environment()
    bounds = task.workspace.bounds(client.other_folders)
    task.workspace.secrets.cover(bounds)
    sandbox = await task.workspace.sandbox.backend(bounds) if settings.sandbox else None
    if sandbox and sandbox.problem:
        warnings.append(f"The sandbox is off, so the checks run outside it. {sandbox.problem}")
        sandbox = None
    for warning in warnings:
        task.announce(Notice(warning))
    return Launcher(task, settings, bounds, sandbox)


async def _verify(project: Project, launcher: Launcher, commands: Sequence[str]) -> report.Report:
    task = launcher.task
    # After a merge the worktree has gone, and the task's work is in the project's own folder.
    is_in_worktree = task.worktree is not None and task.checkout is None
    source = task.workspace if is_in_worktree else task.workspace.original
    try:
        await require_possible(source.root, instead="and send /verify again")
    except UsageError as error:
        raise TenonError(f"/verify works in a scratch worktree. {error}") from None
    task.announce(Notice("Copying the project to scratch worktrees.", "info"))
    await remove_leftovers(project)
    await source.editor.sync()
    steps = await steps_of(task, with_unmerged=is_in_worktree)
    unsaved = await unsaved_bytes(source.files)

    # Both copies are made first, so that what the user does during a run reaches neither.
    async with (
        scratch_copy(project, launcher, source, "before", unsaved) as without_change,
        scratch_copy(project, launcher, source, "after", unsaved) as with_change,
    ):
        reversal = await revert_all_but_tests(steps, without_change.workspace.root, source.root)
        if not reversal.tests:
            return report.no_tests(sorted({*reversal.reverted, *reversal.kept}))
        before = None
        if reversal.reverted:
            before = await _run(without_change, commands, "Without the change")
            await asyncio.to_thread(_touch, with_change.workspace.root, reversal.reverted)
        after = await _run(with_change, commands, "With the change")
        worktree = with_change.workspace.worktree
        assert worktree
        missing = await asyncio.to_thread(describe_missing, worktree, is_mounted(launcher))
    return report.compare(before or after, after, reversal, f"{missing} {HOW_TO_FILL}" if missing else "")


async def _run(launcher: Launcher, commands: Sequence[str], title: str) -> report.Run:
    """Set a copy up, and run every check in it. The setup may build the code, so each copy has its own."""
    has_setup_failed = False
    if launcher.settings.worktree_setup.strip():
        setup = await run_setup(launcher)
        has_setup_failed = setup.exit_code != 0
    checks = []
    for command in commands:
        if not is_mounted(launcher) and names_original(command, launcher.workspace):
            checks.append(not_run(command, _NAMES_ORIGINAL))
        else:
            checks.append(await run_check(launcher, command, title=title))
    return report.Run(tuple(checks), has_setup_failed)


def _touch(root: Path, names: Sequence[str]) -> None:
    """Date the changed files after the first run, whose output a shared build folder would otherwise keep."""
    for name in names:
        with contextlib.suppress(OSError):
            if not (root / name).is_symlink():
                os.utime(root / name)
