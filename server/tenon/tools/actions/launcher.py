"""How this turn's commands run: in the sandbox, or with approval."""

import asyncio
import time
from collections.abc import Collection
from dataclasses import dataclass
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

_OFFER = "Commands can run unasked in a sandbox here: /sandbox, or the setting `sandbox`, turns it on."


@dataclass(frozen=True)
class Launcher:
    task: Task
    settings: Settings
    bounds: Bounds
    sandbox: SandboxBackend | None  # only if it is chosen and has passed its probe

    async def offer(self) -> tuple[str, ...]:
        """For the approval of a task's first command."""
        owner = self.task.owner
        if self.settings.sandbox or "command" in self.settings.auto_approve or owner.was_offered_a_sandbox:
            return ()
        return () if (await owner.workspace.sandbox.mechanism(self.bounds)).problem else (_OFFER,)

    async def enclose(self, named: CommandLineFiles, *, writes: bool, waits: bool) -> SandboxedCommand:
        """`waits` is false for a background command, whose writes to unsaved text nobody would collect."""
        assert self.sandbox
        try:
            return await self.task.workspace.sandbox.enclose(
                self.sandbox,
                self.settings,
                self.bounds,
                named,
                writes=writes,
                writes_unsaved=writes and waits,
            )
        except OSError as error:
            raise ToolError(f"The command did not run: its sandbox could not be made ({error}).") from None

    async def start(self, line: str, enclosure: SandboxedCommand | None) -> Process:
        workspace, hidden = self.task.workspace, secret_variables(self.settings, self.settings.suggest)
        self.task.owner.was_offered_a_sandbox = True
        preamble = self.task.owner.command_preamble
        if enclosure is None:
            return await start_command(
                line, workspace.root, workspace.groups, hidden=hidden, preamble=preamble
            )
        process = await start_command(
            line,
            workspace.root,
            workspace.groups,
            hidden=hidden | enclosure.withheld,
            wrapper=enclosure.arguments,
            more=enclosure.environment,
            preamble=preamble,
        )

        def explain_output(output: str) -> list[str]:
            walls = enclosure.walls
            workspace.sandbox.show_saved_once(not_replaced(walls, line, output))
            return explain(walls, line, output, workspace.files.label, failed=process.exit_code != 0)

        process.explain = explain_output
        return process

    async def guard(
        self, enclosure: SandboxedCommand, process: Process, theirs: Collection[Path]
    ) -> list[str]:
        """Deal with guarded files that have appeared, and return what the model is to hear.

        `theirs` are files that someone else is known to have written meanwhile.
        """
        task = self.task.owner
        workspace = task.workspace
        records = task.state.ledger.changed.values()
        edits = (record for turn in records for record in turn if not record.journal)
        changes = (change for record in edits for change in record.changes)
        edited = (workspace.root / change.path for change in changes)
        open_files = (buffer.path for buffer in workspace.editor.buffers())
        was_brief = is_brief(time.monotonic_ns() - process.started)
        found = await asyncio.to_thread(
            enclosure.guard.check, process.line, [*theirs, *edited, *open_files], was_brief=was_brief
        )
        notes = []
        for path, place in found.items():
            appeared = f"{one_line(workspace.files.label(path))} appeared during a sandboxed command"
            if place:
                notes.append(f"{appeared}, and could make programs run. It was moved to {place}.")
                task.emit(Notice(f"{notes[-1]} If it is yours, move it back."))
            else:
                task.emit(
                    Notice(f"{appeared}. It can make programs run, so look at it if you did not make it.")
                )
        return notes

    async def merge_unsaved(self, enclosure: SandboxedCommand) -> list[str]:
        """Carry what the command wrote to its copies of unsaved text into the editor."""
        notes = []
        for path, old, new in await asyncio.to_thread(enclosure.drafts.collect):
            notes += await merge_draft(self.task.owner, path, old, new)
        return notes
