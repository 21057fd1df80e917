"""Runs `check_commands` before a turn that changed files ends, and knows which text each result is for."""

from dataclasses import dataclass, replace

from tenon.core.approvals import ApprovalAnswer
from tenon.core.events import Notice
from tenon.core.messages import Text
from tenon.core.results import ToolOutcome
from tenon.policy.action import PreparedAction
from tenon.task.records import SentToModel, TextChecked
from tenon.task.turn_stats import CheckResult, changed_files, short_list
from tenon.tools.actions.checks import CheckRun, as_check_run, not_run, run_check
from tenon.tools.actions.launcher import Launcher
from tenon.tools.proposals import CommandProposal
from tenon.workspace.search.git_queries import ignored_within
from tenon.workspace.text_version import TextVersion, current_version, differences

MOST_RETURNS = 3  # of the model, in one turn
_MOST_ROUNDS = 3  # through the checks, while they or the user keep changing files
_FIX_THEM = (
    "Tenon ran the project's checks on your changes. Fix the cause of each failure, without weakening a "
    "check. If your changes are not the cause, or you cannot fix it, say so in your answer."
)


@dataclass
class _Evidence:
    """The newest run of one check."""

    run: CheckRun
    version: TextVersion  # as the run left the text
    changed_meanwhile: tuple[str, ...]  # If there are any, the run did not see that text.
    keeps_changing: bool = False  # The run before it changed the same files.
    was_sent: bool = False  # to the model, as a failure

    @property
    def result(self) -> CheckResult:
        result = self.run.result
        if result.status == "passed" and self.changed_meanwhile:
            reason = f"{short_list(self.changed_meanwhile)} changed while it ran"
            return CheckResult(result.command, "not_run", reason)
        return result

    @property
    def is_final(self) -> bool:
        """Whether another run on the same text would tell nothing new."""
        return self.run.result.status != "not_run" and (self.keeps_changing or not self.changed_meanwhile)


class TurnChecks:
    """A subagent runs no checks, since its changes become those of its parent's turn."""

    def __init__(self, launcher: Launcher) -> None:
        self._launcher = launcher
        self._task = launcher.task
        self._commands = () if self._task.parent else launcher.settings.check_commands
        self._evidence: dict[str, _Evidence] = {}
        self._by_products: set[str] = set()  # the files that checks have made, such as reports
        self._last_checked: TextVersion | None = None
        self._last_command = self._task.last_command
        self._returns = 0

    def observing(self, proposal: CommandProposal, prepared: PreparedAction) -> PreparedAction:
        """Have the model's own run of a check count, so that Tenon need not repeat it."""
        command = proposal.line.strip()
        if command not in self._commands or proposal.background or self._task.mode == "plan":
            return prepared
        if self._imports_other_code(command):
            return prepared

        async def perform(answer: ApprovalAnswer) -> ToolOutcome:
            before = await self._current_version()
            outcome = await prepared.perform(answer)
            if not outcome.is_error:  # The model's time limit is not that of a check.
                await self._record(as_check_run(command, outcome), before)
            return outcome

        return replace(prepared, perform=perform)

    async def send_back(self) -> bool:
        """Run the checks that have no result for this text. Return whether the model must go on working."""
        task = self._task
        if not self._commands or task.mode == "plan" or not changed_files(task.state):
            return False
        await self._run_checks()
        failures = [
            evidence
            for evidence in self._evidence.values()
            if evidence.result.status == "failed" and not evidence.was_sent
        ]
        if not failures or self._returns == MOST_RETURNS:
            return False
        self._returns += 1
        reports = [_FIX_THEM]
        for evidence in failures:
            evidence.was_sent = True
            reports.append(f"`{evidence.result.command}` failed:\n{evidence.run.report}")
        names = short_list([evidence.result.command for evidence in failures])
        task.announce(Notice(f"A failed check sent the model back: {names}", "info"))
        task.append(SentToModel((Text("\n\n".join(reports)),), keep=True))
        return True

    async def conclude(self) -> tuple[CheckResult, ...]:
        """Return how each check stands on the final text, and log that text. This runs no check."""
        task = self._task
        if not self._commands or not changed_files(task.state):
            return ()
        reason = "the task is in plan mode" if task.mode == "plan" else "the turn ended first"
        results = {command: CheckResult(command, "not_run", reason) for command in self._commands}
        version = await self._current_version() if self._evidence else None
        for command, evidence in self._evidence.items():
            changed = await self._changed_since(evidence, version) if version else ""
            if changed and evidence.run.result.status != "not_run":
                results[command] = CheckResult(command, "not_run", f"{changed} changed after it ran")
            else:
                results[command] = evidence.result
        has_result = any(result.status != "not_run" for result in results.values())
        task.append(TextChecked(version if has_result else None))
        return tuple(
            replace(result, command=task.redactor.hide(result.command)) for result in results.values()
        )

    async def _run_checks(self) -> None:
        version = await self._current_version()
        if version == self._last_checked:
            return
        for _ in range(_MOST_ROUNDS):
            version_before_round = version
            for command in self._commands:
                evidence = self._evidence.get(command)
                if evidence and evidence.is_final and not await self._changed_since(evidence, version):
                    continue
                version = await self._record(await self._run(command, version), version)
            if version == version_before_round:
                break
        self._last_checked = version

    async def _run(self, command: str, version: TextVersion) -> CheckRun:
        if self._imports_other_code(command):
            return not_run(command, "Python would import your own folder's code, not the worktree's")
        sandbox = self._launcher.sandbox
        if version.unsaved and not (sandbox and sandbox.mounts):
            return _blind_to(command, version.unsaved)
        return await run_check(self._launcher, command)

    def _imports_other_code(self, command: str) -> bool:
        return bool(self._task.workspace.import_warning) and "PYTHONPATH=" not in command

    async def _record(self, run: CheckRun, before: TextVersion) -> TextVersion:
        """Tie a run to the text that it left, and return that text's version."""
        command = run.result.command
        missed = tuple(name for name in run.missed if name in before.unsaved)
        if missed:
            run = _blind_to(command, missed)
        self._last_command = self._task.last_command
        after = await self._current_version()

        workspace = self._task.workspace
        changes = await differences(workspace, before, after)
        # The task's own files and the user's unsaved ones are never by-products.
        others = [change for change in changes if change.name not in after.blobs]
        names = [change.name for change in others]
        harmless = self._by_products.intersection(names) | await ignored_within(workspace.root, names)
        if all(change.name in harmless for change in changes):
            for evidence in self._evidence.values():
                if not await self._changed_since(evidence, before):
                    evidence.version = after
        # A new file may matter to the other checks, but the check that made it is not run again for it.
        made = {change.name for change in others if change.is_new_file}
        self._by_products |= made
        changed = tuple(change.name for change in changes if change.name not in harmless | made)

        earlier = self._evidence.get(command)
        is_repeat = earlier is not None and earlier.version == before and earlier.changed_meanwhile == changed
        self._evidence[command] = _Evidence(run, after, changed, keeps_changing=is_repeat)
        return after

    async def _changed_since(self, evidence: _Evidence, version: TextVersion) -> str:
        """Name the files that have changed since a run, or return nothing if its result still holds."""
        changes = await differences(self._task.workspace, evidence.version, version)
        return short_list([change.name for change in changes])

    async def _current_version(self) -> TextVersion:
        task = self._task
        named: set[str] = set()
        for record in task.state.ledger.changed.get(task.state.turns, ()):
            is_in_tree = record.journal and not record.folder
            if not is_in_tree:
                named.update(change.path for change in record.changes if not change.git)
        version = await current_version(task.workspace, named)
        if not version.is_complete and task.last_command is not self._last_command:
            # In a folder that is too large to record, any command may have changed anything.
            self._last_command = task.last_command
            self._last_checked = None
            self._evidence.clear()
        return version


def _blind_to(command: str, unsaved: tuple[str, ...]) -> CheckRun:
    return not_run(command, f"it cannot see the unsaved text of {short_list(unsaved)}")
