"""The twenty tasks, and their hidden tests, which run in Tenon's sandbox."""

import shlex
import sys
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from tenon.config.settings import Settings
from tenon.core.editor import Editor
from tenon.core.errors import TenonError
from tenon.workspace.bounds import Bounds
from tenon.workspace.checkpoints.command_line_files import CommandLineFiles
from tenon.workspace.shell.processes import start_command
from tenon.workspace.workspace import Workspace

TASK_FOLDER = Path(__file__).with_name("tasks")
LEVELS = ("easy", "medium", "hard")
TEST_SECONDS = 60
# An exit code of 0 would not do, since the code under test can exit before the test has ended.
PASSED = "The hidden test passed."
HELPERS = """
import subprocess, sys
def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
def raises(kind, function, *arguments):
    try:
        function(*arguments)
    except kind:
        return True
    return False
"""


@dataclass(frozen=True)
class Task:
    name: str
    level: str
    prompt: str
    test: str
    solution: list[tuple[str, str, str]]
    files: dict[str, str] = field(default_factory=dict)

    def write_files(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        for name, text in self.files.items():
            (folder / name).write_bytes(text.encode())


def load_tasks() -> list[Task]:
    """Return the tasks, easiest first."""
    tasks = []
    for level in LEVELS:
        tables = tomllib.loads((TASK_FOLDER / f"{level}.toml").read_text(encoding="utf-8"))
        tasks += [Task(name, level, **table) for name, table in tables.items()]
    return tasks


async def hidden_test_failure(task: Task, folder: Path) -> str | None:
    """Return how the hidden test fails in the folder, or None if it passes. It never runs unsandboxed."""
    workspace = Workspace(folder, Editor())
    bounds = Bounds(folder)
    try:
        backend = await workspace.sandbox.backend(bounds)
        if backend.problem:
            raise TenonError(f"The tasks need Tenon's sandbox. {backend.problem}")
        sandboxed = await workspace.sandbox.wrap(
            backend, Settings(), bounds, CommandLineFiles(), writes=True, writes_unsaved=False
        )
        process = await start_command(
            shlex.join([sys.executable, "-S", "-c", f"{HELPERS}{task.test}print({PASSED!r})"]),
            folder,
            workspace.groups,
            hidden=sandboxed.withheld,
            wrapper=sandboxed.arguments,
            more=sandboxed.environment | {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONOPTIMIZE": ""},
        )
        if not await process.wait(TEST_SECONDS):
            return f"The test took over {TEST_SECONDS} seconds."
        lines = process.output.take().decode(errors="replace").splitlines()
        if PASSED in lines:
            return None
        return lines[-1] if lines else "The test ended early."
    finally:
        await workspace.groups.close()
        await workspace.sandbox.close()
