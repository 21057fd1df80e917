"""The agent as a terminal uses it, be that in the server or in the terminal's own process."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass

from tenon.agent import slash_commands
from tenon.agent.agent import Agent
from tenon.agent.projects import Projects
from tenon.agent.turns.running_turn import RunningTurn
from tenon.core.chat_input import SlashCompletion, SubmitResult
from tenon.core.process_groups import processes_owned_by
from tenon.core.user_message import UserMessage
from tenon.task.task import Task


@dataclass(frozen=True)
class _OwnedTurn:
    task: Task
    turn: RunningTurn
    older_commands: set[int]  # the background commands that the task had before

    async def end(self, owner: object) -> None:
        self.turn.cancel()
        await self.turn.ended.wait()
        begun = self.task.background.keys() - self.older_commands
        await asyncio.gather(*map(self.task.stop_commands, begun))
        # A command that has returned may have left a process behind, as `server &` does.
        await self.task.workspace.groups.end_all_of(owner)


class TerminalAgent(Agent):
    """A terminal may call these methods from another process, so their values must be fit to pickle."""

    is_remote = False  # whether the terminal is in another process, so that turns can outlive it

    def __init__(self, agent: Agent, *, owns_turns: bool, own_projects: Projects | None = None) -> None:
        """Take the place of an agent that has just joined. `own_projects` are closed with this one."""
        vars(self).update(vars(agent))
        self._owns_turns = owns_turns
        self._owned_turns: list[_OwnedTurn] = []
        self._own_projects = own_projects
        self._closing: asyncio.Task[None] | None = None

    async def close(self) -> None:
        """Leave the project. The turns that this client owns end, and so do their background commands."""
        # A terminal that is killed while it waits for this must not leave it half done.
        self._closing = self._closing or asyncio.create_task(self._leave())
        await asyncio.shield(self._closing)

    async def _leave(self) -> None:
        try:
            if self._own_projects:
                await self._own_projects.close()
            else:
                await asyncio.gather(*(owned.end(self.client) for owned in self._owned_turns))
        finally:
            self.detach()

    async def send(self, message: UserMessage, task_id: str | None = None) -> str:
        task = self.runner.task(task_id or self.reserve())
        older_turn = self.runner.turns.get(task.id)
        older_commands = set(task.background)
        with processes_owned_by(self.client):
            await super().send(message, task.id)
        turn = self.runner.turns.get(task.id)
        if self._owns_turns and turn and turn is not older_turn:
            self._owned_turns.append(_OwnedTurn(task, turn, older_commands))
        return task.id

    # The slash commands

    async def submit(
        self, message: UserMessage, task_id: str | None, handles: Collection[str] = ()
    ) -> SubmitResult:
        return await slash_commands.submit(self, message, task_id, handles)

    async def offers(self, handles: Collection[str]) -> list[SlashCompletion]:
        return await slash_commands.offers(self, handles)

    async def listing(self, handles: Collection[str]) -> str:
        return await slash_commands.listing(self, handles)

    async def is_for_the_chat(self, text: str) -> bool:
        return await slash_commands.is_for_the_chat(self, text)

    def command_in(self, text: str) -> str:
        return slash_commands.command_in(text)
