"""Deletes a task for good, with its subagents and their worktrees."""

import asyncio
import contextlib
from collections.abc import Iterator
from pathlib import Path

import filelock

from tenon.agent.code_review.findings import remove_findings_of
from tenon.agent.editor_disk import remove_task_document
from tenon.agent.tasks.runner import TaskRunner
from tenon.agent.worktrees.unmerged import has_unmerged_work
from tenon.config.directories import project_dir
from tenon.core.errors import TenonError, UsageError
from tenon.core.reports import DeleteReport
from tenon.task.erasure import erase
from tenon.task.history import TaskHistory, place_of
from tenon.task.task import Task
from tenon.text.display import one_line
from tenon.workspace.worktrees import folders, kept


async def delete_task(runner: TaskRunner, task: Task, *, discard: bool) -> DeleteReport:
    """Delete the task, unless it has unmerged work and the user has not agreed to `discard` that."""
    project = runner.project
    async with task.input_lock:
        _require_deletable(runner, task)
        with _locked(task.log_path):
            subagent_logs = await asyncio.to_thread(_subagent_logs, project.history, task.id)
            # The task itself comes last, so that it stays listed until all else has gone.
            family = [*map(runner.open, subagent_logs), task]
            for member in family:
                problem = "" if discard else await _unmerged_work_of(member)
                if problem:
                    return DeleteReport(deleted=False, unmerged=True, message=problem)
            for member in family:
                await _remove_worktree(runner, member)
            await asyncio.to_thread(remove_findings_of, project.root, task.id)
            await erase(project.root, [member.log_path for member in family])
        for member in family:
            runner.forget(member.id)
            remove_task_document(project.root, member.id)
            with contextlib.suppress(OSError):
                member.log_path.with_suffix(".lock").unlink()
    message = f'Deleted "{one_line(task.title, 40)}", with its log and checkpoints.'
    return DeleteReport(deleted=True, unmerged=False, message=message)


def _require_deletable(runner: TaskRunner, task: Task) -> None:
    if not task.log_path.exists():
        raise UsageError(f"Task {task.id} has not begun, or was deleted already.")
    parent = place_of(task.log_path).parent
    if parent and runner.project.history.log(parent).exists():
        raise UsageError(f"This is a subagent, which is deleted together with its task, {parent}.")
    if runner.turn_of(task.id):
        raise UsageError(f"Task {task.id} is still working. Stop it, and then delete it.")
    if task.running_commands():
        raise UsageError(f"Task {task.id} has a background command running. End that with `/stop` first.")


@contextlib.contextmanager
def _locked(log: Path) -> Iterator[None]:
    """Keep other processes out of the log. It is not read, so that a damaged task can be deleted too."""
    lock = filelock.FileLock(log.with_suffix(".lock"), thread_local=False)
    try:
        lock.acquire(timeout=0.05, poll_interval=0.005)  # Another Tenon may only be probing the lock.
    except filelock.Timeout:
        raise UsageError(f"Task {log.stem} is busy in another Tenon. Stop it, and then delete it.") from None
    try:
        yield
    finally:
        lock.release()


def _subagent_logs(history: TaskHistory, task_id: str) -> list[Path]:
    logs = [log for log in history.all_logs() if log == history.subagent_log(log.stem)]
    return [log for log in logs if place_of(log).parent == task_id]


async def _unmerged_work_of(task: Task) -> str:
    """Return a sentence on the work that would be lost with the task, if there is any."""
    worktree = task.worktree
    if worktree is None:
        return ""
    name = f"The task's subagent {task.id}" if task.is_subagent else f"Task {task.id}"
    if worktree.exists and worktree.top.is_dir():
        try:
            await task.refresh()
            has_work = await has_unmerged_work(task)
        except TenonError:
            has_work = True  # Its log or its worktree is damaged, so nobody can tell.
        if has_work:
            return f"{name} has unmerged work in its worktree, which would be lost. Nothing was deleted."
    places = kept.places_of(worktree.home)
    if places:
        return f"{name} has unmerged files in {places[0]}, which would be lost. Nothing was deleted."
    return ""


async def _remove_worktree(runner: TaskRunner, task: Task) -> None:
    """Remove the task's worktree, whatever was kept aside of it, and its own checkpoints."""
    worktree = task.worktree
    if worktree is None:
        return
    checkpoints = project_dir(worktree.folder)
    await runner.project.close_workspace(task.workspace)
    await worktree.remove()
    for folder in (*kept.places_of(worktree.home), checkpoints):
        await folders.delete(folder)
