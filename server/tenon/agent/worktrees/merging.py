"""Merges a task's worktree into its project, as one edit that one undo takes back."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from tenon.agent.client import Client
from tenon.agent.project import Project
from tenon.agent.worktrees.conflicts import hand_over, unresolved
from tenon.agent.worktrees.lifetime import remove_worktree
from tenon.agent.worktrees.merge_gate import MergeGate
from tenon.agent.worktrees.merge_plan import LeftOut, MergePlan, plan_merge
from tenon.agent.worktrees.steps import listed, perform, settle, stop_commands, worktree_of
from tenon.agent.worktrees.unmerged import bases_of, unmerged_work, work_and_left_out
from tenon.core.errors import TenonError, ToolError, UsageError
from tenon.core.reports import MergeReport
from tenon.task.lost_edits import describe_losses
from tenon.task.records import WorktreeStepBegan
from tenon.task.task import Task
from tenon.text.display import count, printable
from tenon.tools.proposals import Edit
from tenon.workspace.worktrees.changes import Change

_ATTEMPTS = 5  # against a user who changes the very lines that are being merged
_MOST_LISTED = 20


async def merge_task(
    project: Project, client: Client, task: Task, *, resolve: bool, protected: bool
) -> MergeReport:
    """Merge what can be merged. With `resolve`, hand the conflicts to the task. The task must be held."""
    worktree = worktree_of(task)
    if resolve and task.is_subagent:
        raise UsageError("A subagent takes no messages, so it cannot resolve conflicts. Ask its task to.")
    if not worktree.exists:
        lost = describe_losses(task)
        return MergeReport(f"Task {task.id} has nothing to merge. {lost}".strip(), complete=not lost)
    # This comes first, so that the merge has all that the commands wrote.
    notes = await stop_commands(task)
    gate = await asyncio.to_thread(MergeGate, project, client, task, takes_protected=protected)
    work, left_out = await work_and_left_out(task)

    # One merge at a time writes the project's files, so that each is planned against the other's result.
    async with project.workspace().store.locked("merge"):
        plan = await _merge(task, gate, work)
    conflicts = tuple(sorted(left.name for left in plan.left if left.users_files is not None))
    if work:
        await settle(task, bases_of(work), plan.bases, conflicts)

    lines = [_headline(task, plan), *notes, *_describe_left(plan.left)]
    remark = "" if plan.left else await _why_the_worktree_stays(task, work, left_out)
    complete = not (plan.left or remark)
    if complete:
        await remove_worktree(project, task)
        if left_out:
            remark = f"These are ignored by git or too large, and went with the worktree: {listed(left_out)}"
    else:
        await worktree.move_base(plan.bases)
    lines.append(remark)
    prompt = ""
    if conflicts and resolve:
        prompt = await hand_over(task, gate.root, conflicts)
        lines.append("The task has been given your version. Merge again when it has resolved the conflicts.")
    elif conflicts and task.is_subagent:
        lines.append(f"Your version stays, and the subagent's is kept in {worktree.folder}.")
    elif conflicts:
        lines.append(
            "Your version stays, and the task's is kept in its worktree. To have the task resolve that, run "
            f"`tenon merge {task.id} --resolve` (`/merge resolve` in a chat)."
        )
    if gate.protected:
        lines.append(
            f"Read the changes to {listed(gate.protected)} with `tenon diff {task.id}`. To merge them, run "
            f"`tenon merge {task.id} --protected` (`/merge protected` in a chat)."
        )
    message = printable("\n".join(filter(None, lines)))
    return MergeReport(message, complete, tuple(plan.names), tuple(gate.protected), conflicts, prompt)


async def _merge(task: Task, gate: MergeGate, work: Sequence[Change]) -> MergePlan:
    """Make the edit, and plan it again if a file has changed under it."""
    # A merge that follows a crash goes on with that step, so that one undo takes back both parts.
    if work and not task.state.worktree_steps.has_unfinished_merge(task.state.turns):
        task.append(WorktreeStepBegan("merge"))
    failed_edit: Edit | None = None
    failure = ""
    for _ in range(_ATTEMPTS):
        plan = await _permitted_plan(task, gate, work)
        if plan.edit == failed_edit:
            break
        try:
            await perform(task, plan, gate.bounds)
            return plan
        except ToolError as error:
            failed_edit = plan.edit
            failure = error.reason
    raise TenonError(f"The merge failed, and the task's work stays in its worktree. {printable(failure)}")


async def _permitted_plan(task: Task, gate: MergeGate, work: Sequence[Change]) -> MergePlan:
    async def plan_without(held: list[LeftOut]) -> MergePlan:
        names = {left.name for left in held}
        rest = [change for change in work if change.name not in names]
        plan = await plan_merge(task.workspace, gate.root, rest)
        return replace(plan, left=[*plan.left, *held])

    marked = unresolved(task, work)
    plan = await plan_without(marked)
    refused = await gate.held_back(plan)
    return await plan_without(marked + refused) if refused else plan


async def _why_the_worktree_stays(task: Task, merged: list[Change], left_out: list[str]) -> str:
    """Return what would be lost with a worktree that has been merged, or nothing if it can go."""
    worktree = worktree_of(task)
    outside = [name for name in left_out if name.startswith("../")]
    if outside:
        return (
            f"The task also changed {listed(outside)}, outside this project, which a merge does not reach. "
            f"Copy what you need from {worktree.folder}, and then run `tenon discard {task.id}`."
        )
    shelved = await worktree.shelved()
    if shelved:
        return (
            f"A merge takes only files, and the task has more work in git: {listed(shelved)}. "
            f"Have the task bring it into its files and merge again, or run `tenon discard {task.id}`."
        )
    # A merge may wait for a pause in the user's typing, which may be in the worktree's own files.
    is_open = any(buffer.path.is_relative_to(worktree.top) for buffer in task.workspace.editor.buffers())
    if is_open and await unmerged_work(task) != merged:
        return "The worktree has changed meanwhile. Merge again to bring that too."
    return ""


def _headline(task: Task, plan: MergePlan) -> str:
    if plan.writes:
        return f"Merged {count(len(plan.names), 'file')} from task {task.id}: {listed(plan.names)}"
    if plan.left:
        return ""
    return f"The project already has all the work of task {task.id}."


def _describe_left(left_out: Sequence[LeftOut]) -> list[str]:
    lines = []
    for left in left_out[:_MOST_LISTED]:
        label = "Not merged:" if left.users_files is None else "Conflict in"
        lines.append(f"{label} {left.describe()}")
    if len(left_out) > _MOST_LISTED:
        lines.append(f"Not merged either: {listed(left.name for left in left_out[_MOST_LISTED:])}")
    return lines
