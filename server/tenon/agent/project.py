"""A folder that the user works in, with all that its tasks and its clients share."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from weakref import WeakValueDictionary

from tenon.agent.client import Client, call_safely
from tenon.agent.task_settings import settings_of
from tenon.config.settings import Settings
from tenon.core.client_environment import use_environ
from tenon.core.editor import Buffer
from tenon.core.reviews import Review
from tenon.mcp.hub import McpHub
from tenon.mcp.pool import McpServerPool
from tenon.models.providers import ModelPool
from tenon.policy.pending import PendingApprovals
from tenon.task.history import TaskHistory, place_of
from tenon.task.records import SettingsChosen
from tenon.task.task import Task
from tenon.workspace.editors.registry import EditorRegistry
from tenon.workspace.editors.routing import Editors
from tenon.workspace.workspace import Workspace
from tenon.workspace.worktrees.worktree import Worktree, sweep


class Project:
    """The settings, trust, MCP servers and task logs of one folder. Clients come and go."""

    def __init__(self, root: Path, editors: EditorRegistry | None = None) -> None:
        self.root = root.resolve()
        self.history = TaskHistory(self.root)
        self.models = ModelPool()
        self.pending = PendingApprovals(on_review=self._publish_review)
        self.editors = editors or EditorRegistry()
        self._clients: list[Client] = []
        self._mcp_servers = McpServerPool()
        self._mcp_hubs: dict[Client, McpHub] = {}  # They keep each client's servers between its turns.
        self._own = Workspace(self.root, Editors(self.editors, self.root, self.root))
        self._workspaces = WeakValueDictionary({self.root: self._own})
        self._in_use = {self._own}  # These may have processes. Any other lives as long as its tasks do.
        self._sweeps: set[asyncio.Task[None]] = set()

    def workspace(self, worktree: Worktree | None = None) -> Workspace:
        """Return the workspace of a worktree, or else that of the project's own folder."""
        if worktree is None:
            return self._own
        workspace = self._workspaces.get(worktree.folder)
        if workspace is None:
            editor = Editors(self.editors, worktree.folder, self.root)
            workspace = Workspace(worktree.folder, editor, original=self._own, worktree=worktree)
            self._workspaces[worktree.folder] = workspace
        return workspace

    def workspace_of(self, log: Path) -> Workspace:
        """Return the workspace that a stored task works in."""
        place = place_of(log)
        if not place.folder:
            return self._own
        source = self.workspace_of(self.history.log(place.parent)) if place.parent else self._own
        if place.parent and log.stem not in Path(place.folder).parts:
            return source  # The subagent shares its parent's worktree.
        return self.workspace(Worktree(source.root, log.stem, self.root))

    def keep_open(self, workspace: Workspace) -> None:
        """Keep a workspace in which a turn is to run, until it or the project is closed."""
        self._in_use.add(workspace)

    async def close_workspace(self, workspace: Workspace) -> None:
        """End the processes in a worktree, and forget its workspace."""
        self._in_use.discard(workspace)
        self._workspaces.pop(workspace.root, None)
        await workspace.close()

    def sweep_worktrees(self) -> None:
        """Delete the files of removed worktrees in the background."""
        job = asyncio.create_task(sweep(self.root))
        self._sweeps.add(job)
        job.add_done_callback(self._sweeps.discard)

    def note_closed(self, buffers: Sequence[Buffer]) -> None:
        for workspace in self._workspaces.values():
            workspace.note_closed(buffers)

    @property
    def has_unsaved_edits(self) -> bool:
        """Whether an edit of the agent's is only in a buffer, whose loss somebody must notice."""
        return any(workspace.unsaved_edits() for workspace in self._workspaces.values())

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
        self._mcp_hubs[client] = self.new_mcp_hub()
        if client.editor:
            self.editors.attach(client.editor, None if client.is_guest else self.root)

    def detach(self, client: Client) -> None:
        self._clients.remove(client)
        self._mcp_hubs.pop(client).release()
        if client.editor:
            self.editors.detach(client.editor, None if client.is_guest else self.root)

    def settings_for(self, client: Client, task: Task | None = None) -> tuple[Settings, list[str]]:
        """Return the settings that a client's turn would have, with warnings. This reads the disk."""
        return settings_of(self.root, client, task.state.choices if task else SettingsChosen())

    def models_for(self, client: Client) -> ModelPool:
        return self.models.with_keys(client.keys)

    def mcp_of(self, client: Client) -> McpHub:
        """Return the servers that the client has last connected to."""
        return self._mcp_hubs.get(client) or self.new_mcp_hub()

    def new_mcp_hub(self) -> McpHub:
        """Return a hub with no servers yet. The caller must `release` it."""
        return McpHub(self.root, self._mcp_servers)

    async def connect_mcp(self, client: Client, hub: McpHub) -> list[str]:
        """Give the hub the servers that the files and the client name, and return warnings for the user."""
        with use_environ(client.environment):
            warnings = await hub.prepare([self.root, *client.other_folders], client.mcp_servers)
        if client in self._mcp_hubs:
            self._mcp_hubs[client].take_servers_of(hub)
        return warnings

    async def close(self) -> None:
        """End every process and connection."""
        workspaces = [workspace.close() for workspace in self._workspaces.values()]
        await asyncio.gather(*workspaces, *self._sweeps, self.models.close(), self._mcp_servers.close())

    def _publish_review(self, review: Review) -> None:
        for client in self.clients:
            call_safely(client.on_review, review)
