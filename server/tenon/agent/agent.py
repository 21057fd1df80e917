"""The API of every front end. It gives ids and values, and never a task itself."""

import asyncio
import contextlib
from pathlib import Path
from typing import Self

from tenon.agent.api.changes import ChangesApi
from tenon.agent.api.setup import SetupApi
from tenon.agent.client import Client
from tenon.agent.project import Project
from tenon.agent.tasks.runner import TaskRunner


class Agent(ChangesApi, SetupApi):
    """One client's way into one project. It keeps no state: that is in the project and its tasks.

    A task's id may be shortened to a prefix. None or "last" means the newest task, except in `send`.
    Its methods are in `api/`, by subject.
    """

    def __init__(self, runner: TaskRunner, client: Client) -> None:
        """Attach a client to a project that is open already."""
        if client.editor is None:  # An editor's buffers count even in a worktree.
            runner.project.history.require_project()
        self.client = client
        self.root = runner.project.root
        self.runner = runner
        self.project = runner.project
        self.project.attach(client)
        # The front end gets its first roster once it has this agent. Without a loop, it asks `roster`.
        with contextlib.suppress(RuntimeError):
            asyncio.get_running_loop().call_soon(runner.roster.publish)

    @classmethod
    def open(cls, root: Path, client: Client | None = None) -> Self:
        """Open a project for this client. The caller must `close` it."""
        return cls(TaskRunner(Project(root)), client or Client())

    def detach(self) -> None:
        """Leave the project with the client's buffers. Its turns go on."""
        self.runner.result_reviews.close(self.client)
        self.project.detach(self.client)
        self.view()

    async def close(self) -> None:
        """Close the project: cancel every turn, and end every process."""
        await self.runner.close()
