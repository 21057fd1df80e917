"""What every part of the agent's API works with."""

from pathlib import Path

from tenon.agent.client import Client
from tenon.agent.project import Project
from tenon.agent.tasks.runner import TaskRunner


class AgentBase:
    client: Client
    root: Path
    # Other parts of the server may use these two. A test keeps front ends from doing so.
    runner: TaskRunner
    project: Project
