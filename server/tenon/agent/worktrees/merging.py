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
from tenon.agent.worktrees.steps import perform, settle, stop_commands, worktree_of
from tenon.agent.worktrees.unmerged import bases_of, unmerged_work, work_and_left_out
from tenon.core.errors import TenonError, ToolError, UsageError
from tenon.core.events import Notice
from tenon.core.reports import MergeReport
from tenon.task.history import mark_unmerged
from tenon.task.lost_edits import describe_losses
from tenon.task.records import WorktreeStepBegan
from tenon.task.task import Task
from tenon.text.display import count, listed, printable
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
        advice = lost or _how_to_merge_again(task)
        return MergeReport(f"Task {task.id} has nothing to merge. {advice}".strip(), complete=not lost)
    # This comes first, so that the merge has all that the commands wrote.
    notes = await stop_commands(task)
    gate = await asyncio.to_thread(MergeGate, project, client, task, takes_protected=protected)
    work, left_out = await work_and_left_out(task)

    # One merge at a time writes the project's files, so that each is planned against the other's result.
    async with project.workspace().store.locked("merge"):
        plan = await _merge(task, gate, work)
    conflicts = tuple(sorted(left.name for left in plan.left if left.users_files is not None))
    remaining = await _work_that_stays(task, left_out)
    if not (plan.left or remaining) and await _has_changed_meanwhile(task, work):
        remaining = ["The worktree has changed meanwhile. Merge again to bring that too."]
    complete = not (plan.left or remaining)
    is_kept = complete and bool(left_out)
    if is_kept and not work:
        task.append(WorktreeStepBegan("merge"))
    if work or is_kept:
        await settle(task, bases_of(work), plan.bases, conflicts, kept=is_kept)

    lines = [_headline(task, plan, complete), *notes, *_describe_left(plan.left), *remaining]
    if complete:
        lines.append(await remove_worktree(project, task, left_out))
    else:
        # Clients that hear of the merge list the tasks again, so the mark comes first.
        mark_unmerged(task.log_path, unmerged=True, conflicts=conflicts)
        await worktree.move_base(plan.bases)
    if plan.writes or conflicts:
        task.announce(Notice(_history_line(plan, conflicts), "info", topic="merge"))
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


async def _work_that_stays(task: Task, left_out: list[str]) -> list[str]:
    """Return lines on the work that no merge can bring, and that therefore keeps the worktree."""
    worktree = worktree_of(task)
    lines = []
    out_of_reach = await worktree.out_of_reach() if left_out else []
    if out_of_reach:
        lines.append(
            f"The task also changed {listed(out_of_reach)}. A merge takes no file that is "
            f"outside this project or too large. Copy what you need from {worktree.folder}, "
            f"and then run `tenon discard {task.id}`."
        )
    shelved = await worktree.shelved()
    if shelved:
        lines.append(
            f"A merge takes only files, and the task has more work in git: {listed(shelved)}. "
            f"Have the task bring it into its files and merge again, or run `tenon discard {task.id}`."
        )
    return lines


async def _has_changed_meanwhile(task: Task, merged: list[Change]) -> bool:
    """Tell whether the user has typed in the worktree's own files while the merge waited for a pause."""
    top = worktree_of(task).top
    is_open = any(buffer.path.is_relative_to(top) for buffer in task.workspace.editor.buffers())
    return is_open and await unmerged_work(task) != merged


def _how_to_merge_again(task: Task) -> str:
    steps = task.state.worktree_steps.standing()
    if not steps or steps[-1].kind != "merge":
        return ""
    return (
        f"If your files have lost its last merge, run `tenon undo {task.id} --skip` "
        "(`/undo skip` in a chat), and then merge again."
    )


def _headline(task: Task, plan: MergePlan, complete: bool) -> str:
    if plan.writes:
        return f"Merged {count(len(plan.names), 'file')} from task {task.id}: {listed(plan.names)}"
    return f"The project already has all the work of task {task.id}." if complete else ""


def _history_line(plan: MergePlan, conflicts: Sequence[str]) -> str:
    """Return what the task's history says of a merge, for the clients that do not get its report."""
    line = f"A merge brought {count(len(plan.names), 'file')} into the project"
    return f"{line}, and met conflicts in {listed(conflicts)}." if conflicts else f"{line}."


def _describe_left(left_out: Sequence[LeftOut]) -> list[str]:
    lines = []
    for left in left_out[:_MOST_LISTED]:
        label = "Not merged:" if left.users_files is None else "Conflict in"
        lines.append(f"{label} {left.describe()}")
    if len(left_out) > _MOST_LISTED:
        lines.append(f"Not merged either: {listed(left.name for left in left_out[_MOST_LISTED:])}")
    return lines
