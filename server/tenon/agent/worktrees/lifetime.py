"""Gives a task a worktree, makes it for the turns that need it, and removes it."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from tenon.agent.project import Project
from tenon.agent.worktrees.unmerged import has_unmerged_work
from tenon.core.cancellation import uninterrupted
from tenon.core.errors import TenonError, UsageError
from tenon.core.user_message import UserMessage
from tenon.task.history import mark_unmerged
from tenon.task.task import Task
from tenon.text.display import listed
from tenon.workspace.workspace import Workspace
from tenon.workspace.worktrees.checkpoint_seed import seed_checkpoints
from tenon.workspace.worktrees.worktree import Worktree, require_possible, unsaved_bytes


async def settle_workspace(project: Project, task: Task, message: UserMessage) -> None:
    """Decide where a message's turn will work, or refuse the message. The caller holds the task."""
    project.history.require_project()
    require_same_workspace(task, message)
    header = task.state.header
    has_worktree = bool(header.folder) if header else message.worktree
    workspace = project.workspace(Worktree(project.root, task.id) if has_worktree else None)
    worktree = workspace.worktree
    if worktree and worktree.exists and not worktree.top.is_dir():
        await worktree.retire()  # Somebody has deleted its files.
    if worktree and not worktree.exists:
        await require_possible(worktree.root)
        task.starting_texts = await _unsaved_texts(workspace.original)
    task.move_to(workspace)


def require_same_workspace(task: Task, message: UserMessage) -> None:
    header = task.state.header
    if message.worktree and header and not header.folder:
        raise UsageError(
            f"Task {task.id} has begun in the project's own folder, so it cannot have a worktree. "
            "Start a new task for that."
        )


@contextlib.asynccontextmanager
async def worktree_for_turn(task: Task) -> AsyncIterator[None]:
    """Make the task's worktree in the background, while its turn begins."""
    worktree = task.worktree
    if worktree is None:
        yield
        return
    if not worktree.exists:
        texts = await _unsaved_texts(task.parent.workspace) if task.parent else task.starting_texts
        task.checkout = asyncio.create_task(_create(worktree, task.workspace, texts))
    task.starting_texts = {}
    try:
        yield
    finally:
        await uninterrupted(_end_turn(task, worktree))


async def ensure_worktree(task: Task) -> None:
    """Make the task's worktree from what the user sees now, unless it exists. Its next turn sets it up."""
    worktree = task.worktree
    if worktree and not worktree.exists:
        await _create(worktree, task.workspace, await _unsaved_texts(task.workspace.original))


async def remove_worktree(project: Project, task: Task, left_out: Sequence[str] = ()) -> str:
    """End the task's commands and remove its worktree. The caller holds the task.

    If it has files that are `left_out`, or work in git, it is kept aside. Return a line that says so.
    """
    worktree = task.worktree
    assert worktree
    await task.stop_commands()
    await project.close_workspace(task.workspace)
    task.move_to(project.workspace(worktree))
    remark = ""
    unique = [*left_out, *await worktree.shelved()]
    if unique:
        steps = task.state.worktree_steps.standing()
        folder = await worktree.keep_aside(steps[-1].turn if steps else 0, list(left_out))
        remark = f"Not merged, and kept for 30 days in {folder}: {listed(unique)}"
    else:
        await worktree.retire()
    mark_unmerged(task.log_path, unmerged=False)
    project.sweep_worktrees()
    return remark


async def note_unmerged(task: Task) -> None:
    """Store whether the task's worktree holds work, so that lists of tasks need not compare any files."""
    worktree = task.worktree
    if worktree:
        with contextlib.suppress(TenonError):  # A merge will say what is wrong.
            has_work = await has_unmerged_work(task)
            mark_unmerged(task.log_path, unmerged=has_work, conflicts=task.state.worktree_steps.conflicts())


async def _create(worktree: Worktree, workspace: Workspace, texts: dict[Path, bytes]) -> None:
    await worktree.create(texts)
    await seed_checkpoints(worktree, workspace.store)


async def _end_turn(task: Task, worktree: Worktree) -> None:
    if task.checkout:
        # No tool has used the worktree, so the next turn can start from what the user sees by then.
        task.checkout.cancel()
        await asyncio.gather(task.checkout, return_exceptions=True)
        task.checkout = None
        with contextlib.suppress(TenonError):
            await worktree.remove()
    await note_unmerged(task)


async def _unsaved_texts(source: Workspace) -> dict[Path, bytes]:
    await source.editor.sync()
    return await unsaved_bytes(source.files)
