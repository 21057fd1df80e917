"""Drops a task's worktree. Its work goes to the checkpoints first, so that an undo brings it back."""

import time
from dataclasses import replace

from tenon.agent.project import Project
from tenon.agent.worktrees.lifetime import remove_worktree
from tenon.agent.worktrees.steps import settle, stop_commands, worktree_of
from tenon.agent.worktrees.unmerged import bases_of, stored_changes, work_and_left_out
from tenon.core.events import Notice
from tenon.core.reports import MergeReport
from tenon.task.records import FilesChanged, WorktreeStepBegan
from tenon.task.task import Task
from tenon.text.display import count, listed, printable
from tenon.workspace import disk


async def discard_task(project: Project, task: Task) -> MergeReport:
    """Remove the worktree with its unmerged work. The task must be held."""
    worktree = worktree_of(task)
    if not worktree.exists:
        return MergeReport(f"Task {task.id} has nothing to discard.", complete=True)
    notes = await stop_commands(task)
    if not worktree.top.is_dir():
        await remove_worktree(project, task)
        return MergeReport(f"Removed what was left of the deleted worktree of task {task.id}.", complete=True)
    work, left_out = await work_and_left_out(task)
    names = tuple(change.name for change in work)

    is_kept = bool(left_out or await worktree.shelved())
    if not (work or is_kept):
        await remove_worktree(project, task)
        removal = f"Removed the worktree of task {task.id}, which had no unmerged work."
        return MergeReport("\n".join([removal, *notes]), complete=True)

    # The log has it as an edit that takes the work out, which is how an undo knows to put it back.
    bases = bases_of(work)
    files = dict.fromkeys(bases) | {change.name: change.after for change in work}
    changes = tuple(
        replace(change, made_folders=disk.missing_folders(worktree.folder / change.path))
        for change in await stored_changes(task, files, bases)
    )
    task.append(WorktreeStepBegan("discard"))
    task.append(FilesChanged(changes, time.time()))
    await settle(task, bases, bases, kept=is_kept)
    remark = await remove_worktree(project, task, left_out)
    task.announce(Notice("The worktree was discarded.", "info"))

    headline = f"Discarded the worktree of task {task.id}."
    if work:
        headline = f"Discarded the changes of task {task.id} to {count(len(names), 'file')}: {listed(names)}"
    lines = [headline, remark, f"`tenon undo {task.id}` (`/undo` in a chat) brings the work back."]
    return MergeReport(printable("\n".join(filter(None, [*lines, *notes]))), complete=True, files=names)
