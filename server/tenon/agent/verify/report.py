"""Draws the verdict from the two runs of `/verify`, and puts it into words. No I/O."""

from dataclasses import dataclass

from tenon.agent.verify.reversal import Reversal
from tenon.core.events import VerifyVerdict
from tenon.task.turn_stats import short_list
from tenon.text.display import one_line
from tenon.tools.actions.checks import CheckRun

_MOST_NAMED = 30  # files
_LINES_OF_FAILURE = 5
_CANNOT_RUN = (126, 127)  # the shell's exit codes for a program that is not executable, or not found
_HEADLINES: dict[VerifyVerdict, str] = {
    "verified": "Verified: failed before, passes now.",
    "passes_without": "The tests pass without the change, so they do not test it.",
    "fails_with": "The tests fail with the change.",
    "no_tests": "The task changed no tests, so there is nothing to verify. Tests are told by their names.",
    "inconclusive": "There is no verdict, since the two runs cannot be compared.",
}


@dataclass(frozen=True)
class Run:
    """The checks in one scratch worktree."""

    checks: tuple[CheckRun, ...]
    has_setup_failed: bool = False

    def has(self, status: str) -> bool:
        return any(check.result.status == status for check in self.checks)


@dataclass(frozen=True)
class Report:
    verdict: VerifyVerdict
    lines: tuple[str, ...]
    outputs: tuple[str, ...] = ()  # of the failed checks, for the model

    @property
    def text(self) -> str:
        return "\n\n".join(self.lines)


def no_tests(changed: list[str]) -> Report:
    details = f"It changed: {short_list(changed, _MOST_NAMED)}." if changed else "It changed no other file."
    return Report("no_tests", (_HEADLINES["no_tests"], details))


def compare(before: Run, after: Run, reversal: Reversal, missing: str) -> Report:
    """`missing` says what the scratch worktrees lack, which may be why a check fails."""
    for first, second in zip(before.checks, after.checks, strict=True):
        if first.exit_code in _CANNOT_RUN and second.exit_code in _CANNOT_RUN:
            return _cannot_run(second, missing)
    verdict = _verdict(before, after, reversal)
    lines = [_HEADLINES[verdict]]
    outputs = []
    for title, run in (("Without the change", before), ("With the change", after)):
        results = ", ".join(map(_describe, run.checks))
        lines.append(f"{title}: {results}.{' `worktree_setup` failed.' if run.has_setup_failed else ''}")
        for check in run.checks:
            if check.result.status == "failed":
                outputs.append(f"{title}, `{check.result.command}` gave:\n{check.report}")
    lines.append(f"Taken for tests: {short_list(reversal.tests, _MOST_NAMED)}.")
    if reversal.reverted:
        lines.append(f"Taken for the change: {short_list(reversal.reverted, _MOST_NAMED)}.")
    elif not reversal.kept:
        lines.append("The task changed nothing else, so the checks ran only once.")
    if reversal.kept:
        lines.append(
            "Changes to these files were in both runs, since they cannot be told from yours or lie outside "
            f"the project: {short_list(reversal.kept, _MOST_NAMED)}."
        )
    if verdict == "fails_with":
        lines += filter(None, [*map(_last_lines, after.checks), missing])
    return Report(verdict, tuple(lines), tuple(outputs))


def _cannot_run(check: CheckRun, missing: str) -> Report:
    command = one_line(check.result.command, 200)
    cause = f"`{command}` needs a program that is missing or cannot be run, so there is no verdict."
    return Report("inconclusive", tuple(filter(None, [cause, _last_lines(check), missing])))


def _verdict(before: Run, after: Run, reversal: Reversal) -> VerifyVerdict:
    if after.has("failed"):
        return "fails_with"
    if before.has("not_run") or after.has("not_run"):
        return "inconclusive"
    if before.has("failed"):
        # The checks may then have failed only for want of what the setup installs.
        return "inconclusive" if before.has_setup_failed and not after.has_setup_failed else "verified"
    return "inconclusive" if reversal.kept else "passes_without"


def _last_lines(check: CheckRun) -> str:
    """Return the end of a failed check's output, indented so that Markdown shows it as it is."""
    lines = check.output.splitlines()[-_LINES_OF_FAILURE:] if check.result.status == "failed" else []
    return "\n".join(f"    {one_line(line, 200)}" for line in lines)


def _describe(check: CheckRun) -> str:
    result = check.result
    status = "did not run" if result.status == "not_run" else result.status
    reason = f" ({one_line(result.reason, 300)})" if result.reason else ""
    return f"`{one_line(result.command, 200)}` {status}{reason}"
