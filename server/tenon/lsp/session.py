"""The agents of one editor, one for each workspace folder, and where their events go."""

import asyncio
import contextlib
from collections.abc import Callable
from pathlib import Path

from tenon.agent.agent import Agent, Listener
from tenon.agent.desk import Desk
from tenon.core.errors import UsageError
from tenon.core.events import Event, TurnStarted, to_wire
from tenon.lsp.buffers import Buffers
from tenon.lsp.client import Client, path_of
from tenon.lsp.configuration import Configuration
from tenon.lsp.dialogs import Dialogs
from tenon.lsp.progress import Progress


class Session:
    def __init__(
        self, client: Client, editor: Buffers, configuration: Configuration, folders: Callable[[], list[Path]]
    ) -> None:
        self.client = client
        self.editor = editor
        self.desk = Desk(staffed=True)
        self.progress = Progress(client)
        self.agents: dict[Path, Agent] = {}
        self._configuration = configuration
        self._folders = folders
        self._newest: Agent | None = None
        front_end = self._forward if client.has_plugin else Dialogs(client, self.desk).follow
        self._listeners: list[Listener] = [front_end, self.progress.follow]

    async def agent_for(self, uri: str | None = None) -> Agent:
        """The agent of the folder that holds this file, or else the visible one."""
        folders = self._folders()
        files = [path for path in (path_of(uri or ""), *self.editor.view().visible) if path]
        homes = (
            max(holding, key=lambda f: len(f.parts))
            for path in files
            if (holding := [f for f in folders if path.is_relative_to(f)])
        )
        return await self._agent(
            next(homes, None) or next(iter(folders), None) or (files[0].parent if files else Path.cwd())
        )

    async def agent_of(self, task_id: str | None) -> Agent:
        """The agent that has this task; without an id, the one with the newest."""
        if task_id in (None, "last"):
            return await self._agent(self._newest.workspace.root) if self._newest else await self.agent_for()
        for root in dict.fromkeys([*self.agents, *self._folders()]):
            agent = await self._agent(root)
            with contextlib.suppress(UsageError):
                agent.task(task_id)
                return agent
        return await self.agent_for()

    def cancel(self, task_id: str | None) -> bool:
        agents = [*filter(None, [self._newest]), *self.agents.values()]
        return any(agent.cancel(task_id) for agent in agents)

    async def note_save(self, uri: str) -> None:
        """Any Tenon's command may be running in the file's folder, so this is told even without a task."""
        if path := path_of(uri):
            await (await self.agent_for(uri)).workspace.note_save(path)

    async def close(self) -> None:
        await asyncio.gather(*(agent.close() for agent in self.agents.values()))

    async def _agent(self, root: Path) -> Agent:
        settings = await self._configuration.current()
        if root not in self.agents:
            self.agents[root] = Agent(
                root, lambda task_id, event: self._hear(root, task_id, event), self.desk, self.editor
            )
        agent = self.agents[root]
        agent.editor_settings = settings
        agent.other_folders = [folder for folder in self._folders() if folder != root]
        return agent

    def _hear(self, root: Path, task_id: str, event: Event) -> None:
        if isinstance(event, TurnStarted):
            self._newest = self.agents[root]
        for listener in self._listeners:
            listener(task_id, event)

    def _forward(self, task_id: str, event: Event) -> None:
        self.client.notify("tenon/event", {"taskId": task_id, **to_wire(event)})
