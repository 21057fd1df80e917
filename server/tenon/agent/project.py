"""A folder that the user works in, with all that its tasks and its clients share."""

import asyncio
from pathlib import Path

from tenon.agent.client import Client, call_safely
from tenon.config.settings import Settings, load_settings
from tenon.core.client_environment import use_environ
from tenon.core.reviews import Review
from tenon.mcp.hub import McpHub
from tenon.models.providers import ModelPool
from tenon.policy.pending import PendingApprovals
from tenon.task.history import TaskHistory
from tenon.workspace.editors.registry import EditorRegistry
from tenon.workspace.editors.routing import Editors
from tenon.workspace.workspace import Workspace


class Project:
    """The settings, trust, MCP servers and task logs of one folder. Clients come and go."""

    def __init__(self, root: Path, editors: EditorRegistry | None = None) -> None:
        self.root = root.resolve()
        self.history = TaskHistory(self.root)
        self.mcp = McpHub(self.root)
        self.models = ModelPool()
        self.pending = PendingApprovals(on_review=self._publish_review)
        self.editors = editors or EditorRegistry()
        self._clients: list[Client] = []
        self._workspaces: dict[Path, Workspace] = {}

    def workspace(self, folder: Path | None = None) -> Workspace:
        """Return the workspace of a folder that tasks work in, by default the project's own."""
        folder = folder or self.root
        if folder not in self._workspaces:
            editor = Editors(self.editors, folder, self.root)
            self._workspaces[folder] = Workspace(folder, editor, project_root=self.root)
        return self._workspaces[folder]

    @property
    def clients(self) -> list[Client]:
        return list(self._clients)

    @property
    def has_clients(self) -> bool:
        return any(not client.is_guest for client in self._clients)

    def is_attached(self, client: Client) -> bool:
        return client in self._clients

    def attach(self, client: Client) -> None:
        self._clients.append(client)
        if client.editor:
            self.editors.attach(client.editor, None if client.is_guest else self.root)

    def detach(self, client: Client) -> None:
        self._clients.remove(client)
        if client.editor:
            self.editors.detach(client.editor, None if client.is_guest else self.root)

    def settings_for(self, client: Client) -> tuple[Settings, list[str]]:
        """Return the settings that a client's turn would have, with warnings. This reads the disk."""
        return load_settings(self.root, client.editor_settings, client.flags)

    def models_for(self, client: Client) -> ModelPool:
        return self.models.with_keys(client.keys)

    async def connect_mcp(self, client: Client) -> list[str]:
        """Bring the MCP servers in line with their files, and return warnings for the user."""
        self.mcp.given = client.mcp_servers
        with use_environ(client.environment):
            return await self.mcp.prepare([self.root, *client.other_folders])

    async def close(self) -> None:
        """End every process and connection."""
        workspaces = [workspace.close() for workspace in self._workspaces.values()]
        await asyncio.gather(*workspaces, self.models.close(), self.mcp.close())

    def _publish_review(self, review: Review) -> None:
        for client in self.clients:
            call_safely(client.on_review, review)
