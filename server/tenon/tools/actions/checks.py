"""Runs one of `check_commands`. It takes the path of any command, but needs no approval."""

import asyncio
import secrets
from dataclasses import dataclass

from tenon.core.errors import ToolError
from tenon.core.events import ToolFinished, ToolStarted
from tenon.core.results import ToolOutcome
from tenon.policy.action import Action, SandboxAccess
from tenon.policy.decide import Policy, Refuse, decide
from tenon.task.turn_stats import CheckResult
from tenon.text.display import literal, one_line
from tenon.tools.actions.commands import run_command
from tenon.tools.actions.launcher import Launcher
from tenon.tools.proposals import CommandProposal

_OUTPUT_BUDGET = 8000  # characters


@dataclass(frozen=True)
class CheckRun:
    result: CheckResult
    report: str = ""  # for the model: the output, abridged, and how the command ended
    output: str = ""  # the end of the output, for the user
    missed: tuple[str, ...] = ()  # the files whose unsaved text the command did not see
    exit_code: int | None = None


def not_run(command: str, reason: str) -> CheckRun:
    return CheckRun(CheckResult(command, "not_run", reason))


def as_check_run(command: str, outcome: ToolOutcome) -> CheckRun:
    """Read a command's outcome as that of a check. One that ran out of time has failed."""
    result = CheckResult(command, "passed")
    if outcome.is_error:
        result = CheckResult(command, "failed", outcome.summary.partition(";")[0])
    elif outcome.exit_code != 0:
        result = CheckResult(command, "failed", f"exit code {outcome.exit_code}")
    return CheckRun(result, outcome.text, outcome.output, outcome.missed_unsaved, outcome.exit_code)


async def run_check(launcher: Launcher, command: str, *, title: str = "Check") -> CheckRun:
    """Run a check in the launcher's workspace, and show it as a call of the launcher's task."""
    task = launcher.task
    policy = Policy("act", launcher.settings, launcher.bounds, launcher.workspace.files)
    verdict = await asyncio.to_thread(decide, Action("command", title, command=command), policy)
    if isinstance(verdict, Refuse):
        return not_run(command, verdict.reason.removesuffix("."))

    call_id = f"check-{secrets.token_hex(4)}"
    shown = task.redactor.hide(f"{title}: {literal(command)}")
    task.announce(ToolStarted(call_id, "check_commands", one_line(shown, 1000), "command"))
    timeout = launcher.settings.check_timeout
    proposal = CommandProposal(command, timeout, background=False, requires_approval=False)
    access: SandboxAccess = "writes" if launcher.sandbox else ""
    try:
        outcome = await run_command(proposal, launcher, access, call_id, _OUTPUT_BUDGET)
    except (ToolError, OSError) as error:
        reason = one_line(error.for_user if isinstance(error, ToolError) else str(error))
        task.announce(ToolFinished(call_id, ok=False, summary=reason))
        return not_run(command, reason.removesuffix("."))
    finished = ToolFinished(
        call_id,
        ok=not outcome.is_error,
        summary=one_line(outcome.summary),
        output=outcome.output,
        exit_code=outcome.exit_code,
        only_exit_code=outcome.only_exit_code,
    )
    task.announce(finished)
    return as_check_run(command, outcome)
