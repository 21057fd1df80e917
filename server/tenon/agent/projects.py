"""The projects that one process has open. Clients of the same folder share one."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable
from pathlib import Path

from tenon.agent.agent import Agent
from tenon.agent.client import Client, call_safely
from tenon.agent.project import Project
from tenon.agent.tasks.folder_sharing import FolderSharing
from tenon.agent.tasks.runner import TaskRunner
from tenon.core.errors import TenonError
from tenon.workspace.editors.registry import EditorRegistry, are_related

GetProjects = Callable[[], Awaitable["Projects"]]


class Projects:
    def __init__(self, *, outlives_clients: bool = False) -> None:
        self.outlives_clients = outlives_clients  # whether the process goes on when its clients have left
        self._sharing = FolderSharing()
        self._runners: dict[Path, TaskRunner] = {}
        self.editors = EditorRegistry()
        self._closing: set[asyncio.Task[None]] = set()
        self._is_closed = False

    def join(self, root: Path, client: Client) -> Agent:
        """Attach a client to the folder's project. The caller must `detach` the agent, and not close it."""
        if self._is_closed:
            raise TenonError("Tenon's server is ending. Try again.")
        root = root.resolve()
        if root not in self._runners:
            self._runners[root] = TaskRunner(Project(root, self.editors), self._sharing)
        agent = Agent(self._runners[root], client)
        if not client.is_guest:
            self._introduce_related_projects()
        return agent

    @property
    def is_busy(self) -> bool:
        """Whether a turn or a background command is running."""
        return any(runner.is_busy for runner in self._runners.values())

    @property
    def roots(self) -> list[Path]:
        return list(self._runners)

    def count_turns(self) -> int:
        return sum(len(runner.turns) for runner in self._runners.values())

    def count_background_commands(self) -> int:
        return sum(runner.count_background_commands() for runner in self._runners.values())

    def free_unused(self) -> None:
        """Close the projects that have no client and no work."""
        for root, runner in list(self._runners.items()):
            # A guest would lose an unseen task from its list before the user had looked at it.
            is_listed_by_guest = bool(runner.project.clients) and not runner.roster.is_empty
            is_in_use = runner.project.has_clients or runner.is_busy or runner.project.has_unsaved_edits
            if not (is_in_use or is_listed_by_guest):
                self._start_closing(root)

    async def close(self) -> None:
        """Cancel every turn, and end every process."""
        self._is_closed = True
        for root in list(self._runners):
            self._start_closing(root)
        await asyncio.gather(*self._closing)

    def _introduce_related_projects(self) -> None:
        """Tell each editor of the projects inside or around its own that it has not joined."""
        projects = [runner.project for runner in self._runners.values()]
        for own, other in itertools.permutations(projects, 2):
            if not are_related(own.root, other.root):
                continue
            for client in own.clients:
                has_joined = any(member.editor is client.editor for member in other.clients)
                if client.editor and not client.is_guest and not has_joined:
                    call_safely(client.on_related_project, other.root)

    def _start_closing(self, root: Path) -> None:
        for client in self._runners[root].project.clients:
            if client.is_guest and not self._is_closed:
                call_safely(client.on_project_closing, root)
        closing = asyncio.create_task(self._runners.pop(root).close())
        self._closing.add(closing)
        closing.add_done_callback(self._closing.discard)
