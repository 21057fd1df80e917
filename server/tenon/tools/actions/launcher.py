"""Starts a turn's commands, in the sandbox if there is one."""

import asyncio
import time
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from tenon.config.keys import secret_variables
from tenon.config.settings import Settings
from tenon.core.errors import ToolError
from tenon.core.events import Notice
from tenon.task.buffer_merge import merge_draft
from tenon.task.task import Task
from tenon.text.display import one_line
from tenon.workspace.bounds import Bounds
from tenon.workspace.checkpoints.attribution import is_brief
from tenon.workspace.checkpoints.command_line_files import CommandLineFiles
from tenon.workspace.sandbox.failure_hints import explain, not_replaced
from tenon.workspace.sandbox.probe import SandboxBackend
from tenon.workspace.sandbox.sandbox import SandboxedCommand
from tenon.workspace.shell.processes import Process, start_command
from tenon.workspace.workspace import Workspace

_SANDBOX_TIP = (
    "Commands can run unasked in a sandbox here: `/sandbox`, or the setting `sandbox`, turns it on."
)


@dataclass(frozen=True)
class Launcher:
    task: Task
    settings: Settings
    bounds: Bounds
    sandbox: SandboxBackend | None  # only if it is chosen and has passed its probe
    scratch: Workspace | None = None  # a throwaway copy, in which commands run instead
    variables: Mapping[str, str] = field(default_factory=dict)  # which each command gets as well

    @property
    def workspace(self) -> Workspace:
        return self.scratch or self.task.workspace

    def in_scratch(self, workspace: Workspace) -> "Launcher":
        """Return a launcher whose commands run in this workspace, where nothing needs a checkpoint."""
        return replace(self, bounds=workspace.bounds(), scratch=workspace)

    async def sandbox_tip(self) -> tuple[str, ...]:
        """Return a tip on the sandbox, for the approval of a task's first command."""
        owner = self.task.owner
        if self.settings.sandbox or "command" in self.settings.auto_approve or owner.was_offered_a_sandbox:
            return ()
        owner.was_offered_a_sandbox = True
        backend = await owner.workspace.sandbox.backend(self.bounds)
        return () if backend.problem else (_SANDBOX_TIP,)

    async def prepare_sandbox(
        self, named: CommandLineFiles, *, writes: bool, waits: bool, borrows: bool = True
    ) -> SandboxedCommand:
        """Make the sandbox for one command.

        `waits` is false for a background command, whose writes to unsaved text nobody would collect.
        `borrows` is false for a worktree's setup, which must be free to install packages of its own.
        """
        assert self.sandbox
        try:
            return await self.workspace.sandbox.wrap(
                self.sandbox,
                self.settings,
                self.bounds,
                named,
                writes=writes,
                writes_unsaved=writes and waits,
                borrows=borrows,
            )
        except OSError as error:
            raise ToolError(f"The command did not run: its sandbox could not be made ({error}).") from None

    async def start(self, line: str, sandboxed: SandboxedCommand | None) -> Process:
        workspace = self.workspace
        hidden = secret_variables(self.settings, self.settings.suggest)
        self.task.owner.was_offered_a_sandbox = True
        preamble = self.task.owner.command_preamble
        if sandboxed is None:
            process = await start_command(
                line, workspace.root, workspace.groups, hidden=hidden, more=self.variables, preamble=preamble
            )
            # A sandbox always ends with Tenon, and a subagent's own worktree with its job.
            if self.task.run_options.leaves_processes and workspace.root == self.task.owner.workspace.root:
                self.task.owner.processes_to_leave.append(process)
            return process
        process = await start_command(
            line,
            workspace.root,
            workspace.groups,
            hidden=hidden | sandboxed.withheld,
            wrapper=sandboxed.arguments,
            more={**sandboxed.environment, **self.variables},
            preamble=preamble,
        )

        def explain_output(output: str) -> list[str]:
            policy = sandboxed.policy
            workspace.sandbox.show_saved_once(not_replaced(policy, line, output))
            return explain(policy, line, output, workspace.files.label, failed=process.exit_code != 0)

        process.explain = explain_output
        return process

    async def guard(
        self, sandboxed: SandboxedCommand, process: Process, written_by_others: Collection[Path]
    ) -> list[str]:
        """Deal with guarded files that have appeared, and return what the model is to hear.

        `written_by_others` are files that someone else is known to have written meanwhile.
        """
        task = self.task.ledger_owner
        workspace = self.workspace
        open_files = [buffer.path for buffer in workspace.editor.buffers()]
        not_by_command = [*written_by_others, *_edited_paths(task), *open_files]
        was_brief = is_brief(time.monotonic_ns() - process.started)
        found = await asyncio.to_thread(
            sandboxed.protected_files.check, process.line, not_by_command, was_brief=was_brief
        )
        notes = []
        for path, moved_to in found.items():
            appeared = f"{one_line(workspace.files.label(path))} appeared during a sandboxed command"
            if moved_to:
                notes.append(f"{appeared}, and could make programs run. It was moved to {moved_to}.")
                task.emit(Notice(f"{notes[-1]} If it is yours, move it back."))
            else:
                warning = f"{appeared}. It can make programs run, so look at it if you did not make it."
                task.emit(Notice(warning))
        return notes

    async def merge_unsaved(self, sandboxed: SandboxedCommand) -> list[str]:
        """Carry what the command wrote to its copies of unsaved text into the editor."""
        notes = []
        for path, old, new in await asyncio.to_thread(sandboxed.buffer_copies.collect):
            notes += await merge_draft(self.task.ledger_owner, path, old, new)
        return notes


def _edited_paths(task: Task) -> Iterator[Path]:
    """Yield the files that the task's edits changed, and not its commands."""
    for records in task.state.ledger.changed.values():
        for record in records:
            if not record.journal:
                yield from (task.workspace.root / change.path for change in record.changes)
