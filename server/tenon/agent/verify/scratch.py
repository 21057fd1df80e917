"""The scratch worktrees in which `/verify` runs the checks. Each run has its own, so they share no builds."""

import asyncio
import contextlib
import json
import os
import re
from collections.abc import AsyncIterator, Mapping
from dataclasses import replace
from pathlib import Path

from tenon.agent.project import Project
from tenon.config.directories import project_dir
from tenon.core.cancellation import uninterrupted
from tenon.core.client_environment import environ
from tenon.task.history import is_held
from tenon.tools.actions.launcher import Launcher
from tenon.workspace.workspace import Workspace
from tenon.workspace.worktrees import folders
from tenon.workspace.worktrees.worktree import Worktree, worktree_ids

_PYTHON_STARTUP = Path(__file__).with_name("python_startup")
_SCRATCH_ID = re.compile(r"verify-\w+-(.+)")  # The group is the task's id.


@contextlib.asynccontextmanager
async def scratch_copy(
    project: Project, launcher: Launcher, source: Workspace, run: str, unsaved: Mapping[Path, bytes]
) -> AsyncIterator[Launcher]:
    """Copy the source with its unsaved text, and give a launcher whose commands run in that copy."""
    worktree = Worktree(source.root, f"verify-{run}-{launcher.task.id}", project.root)
    await _remove(worktree)  # A crash may have left it.
    workspace = project.workspace(worktree)
    try:
        await worktree.create(unsaved)
        in_copy = launcher.in_scratch(workspace)
        # Bytecode in a shared cache could stand in for the other run's source.
        variables = {"PYTHONDONTWRITEBYTECODE": "1"}
        if not is_mounted(launcher):
            variables |= _import_redirection(in_copy, worktree)
        yield replace(in_copy, variables=variables)
    finally:
        await uninterrupted(_close(project, workspace, worktree))


async def remove_leftovers(project: Project) -> None:
    """Remove the scratch worktrees that a crash has left in other tasks."""
    for worktree_id in await asyncio.to_thread(worktree_ids, project.root):
        scratch = _SCRATCH_ID.fullmatch(worktree_id)
        if scratch and not is_held(project.history.log(scratch[1])):
            await _remove(Worktree(project.root, worktree_id))


def is_mounted(launcher: Launcher) -> bool:
    """Tell whether the sandbox shows a worktree at the project's own path."""
    return bool(launcher.sandbox and launcher.sandbox.mounts)


def names_original(command: str, copy: Workspace) -> bool:
    """Tell whether a command names the original of something in the copy. A program in `.venv` is none."""
    assert copy.worktree
    roots = "|".join(re.escape(root.as_posix()) for root in (copy.worktree.root, copy.project_root))
    entries = re.findall(rf"(?:{roots})(?![\w.-])/?([^\s/\"';&|:]*)", command.replace(os.sep, "/"))
    return any(os.path.lexists(copy.root / entry) for entry in entries)


def _import_redirection(launcher: Launcher, worktree: Worktree) -> dict[str, str]:
    """Return the variables with which `python_startup/sitecustomize.py` does its work."""
    tops = [worktree.top.resolve(), worktree.source_top, launcher.bounds.original.project[0]]
    search_path = [str(_PYTHON_STARTUP), environ().get("PYTHONPATH")]
    return {
        "TENON_SCRATCH_FOLDERS": json.dumps([str(top) for top in tops]),
        "PYTHONPATH": os.pathsep.join(filter(None, search_path)),
    }


async def _close(project: Project, workspace: Workspace, worktree: Worktree) -> None:
    await project.close_workspace(workspace)
    await _remove(worktree)


async def _remove(worktree: Worktree) -> None:
    await folders.delete(project_dir(worktree.folder))  # Its commands have left their markers there.
    await worktree.remove()
