"""How this turn's commands run: in the sandbox, or with approval."""

import asyncio
from dataclasses import dataclass

from tenon.config.keys import secret_variables
from tenon.config.settings import Settings
from tenon.core.errors import ToolError
from tenon.core.events import Notice
from tenon.task.task import Task
from tenon.text.display import one_line
from tenon.workspace.bounds import Bounds
from tenon.workspace.sandbox.explaining import explain
from tenon.workspace.sandbox.probe import Mechanism
from tenon.workspace.sandbox.sandbox import Enclosure
from tenon.workspace.shell.processes import Process, start_command

_OFFER = "Commands can run unasked in a sandbox here: /sandbox, or the setting `sandbox`, turns it on."


@dataclass(frozen=True)
class Launcher:
    task: Task
    settings: Settings
    bounds: Bounds
    sandbox: Mechanism | None  # only if it is chosen and has passed its probe

    async def offer(self) -> tuple[str, ...]:
        """For the approval of a task's first command."""
        owner = self.task.owner
        if self.settings.sandbox or "command" in self.settings.auto_approve or owner.was_offered_a_sandbox:
            return ()
        return () if (await owner.workspace.sandbox.mechanism(self.bounds)).problem else (_OFFER,)

    async def enclose(self, *, writes: bool) -> Enclosure:
        assert self.sandbox
        try:
            return await self.task.workspace.sandbox.enclose(
                self.sandbox, self.settings, self.bounds, writes=writes
            )
        except OSError as error:
            raise ToolError(f"The command did not run: its sandbox could not be made ({error}).") from None

    async def start(self, line: str, enclosure: Enclosure | None) -> Process:
        workspace, hidden = self.task.workspace, secret_variables(self.settings, self.settings.suggest)
        self.task.owner.was_offered_a_sandbox = True
        if enclosure is None:
            return await start_command(line, workspace.root, workspace.groups, hidden=hidden)
        process = await start_command(
            line,
            workspace.root,
            workspace.groups,
            hidden=hidden | enclosure.withheld,
            wrapper=enclosure.arguments,
            more=enclosure.environment,
        )
        walls, label = enclosure.walls, workspace.files.label
        process.explain = lambda output: explain(walls, line, output, label, failed=process.exit_code != 0)
        return process

    async def guard(self, enclosure: Enclosure | None) -> list[str]:
        """Tells the user what the command made that it must not, and gives the same for the model."""
        notes = [
            f"{one_line(self.task.workspace.files.label(path))} appeared during a sandboxed command, "
            f"and could make programs run. It was moved to {place}."
            for path, place in (await asyncio.to_thread(enclosure.guard) if enclosure else ())
        ]
        for note in notes:
            self.task.owner.emit(Notice(f"{note} If it is yours, move it back once the command has ended."))
        return notes
