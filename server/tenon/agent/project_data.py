"""What Tenon stores for a project, as far as a front end needs it without loading the agent."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tenon.config.directories import project_dir
from tenon.config.store import require_writable
from tenon.core.reports import TaskSummary
from tenon.task.history import TaskHistory


def stored_tasks(root: Path) -> list[TaskSummary]:
    """Return the project's tasks, newest first. This reads the disk, so a server calls it in a thread."""
    history = TaskHistory(root)
    history.require_project()
    return history.summaries()


def input_history_file(root: Path) -> Path:
    """Return the file for the messages typed in this project. Its folder is made, and must be writable."""
    return require_writable(project_dir(root)) / "history"


@contextlib.contextmanager
def temporary_project(purpose: str, name: str = "project") -> Iterator[Path]:
    """Yield an empty folder of this name. Afterwards it is removed, with its parent and its stored tasks."""
    with tempfile.TemporaryDirectory(prefix=f"tenon-{purpose}-", ignore_cleanup_errors=True) as parent:
        root = Path(parent).resolve() / name
        root.mkdir()
        try:
            yield root
        finally:
            shutil.rmtree(project_dir(root), ignore_errors=True)
