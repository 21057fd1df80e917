"""What a merge, a handover of conflicts and a discard have in common."""

from tenon.agent.project import Project
from tenon.agent.worktrees.merge_plan import Contents, MergePlan
from tenon.agent.worktrees.unmerged import stored_changes
from tenon.core.approvals import ApprovalAnswer
from tenon.core.errors import UsageError
from tenon.task.records import WorktreeStepSettled
from tenon.task.task import Task
from tenon.text.display import one_line
from tenon.tools.actions.edits import prepare_edit
from tenon.tools.declaration import ToolContext
from tenon.workspace.bounds import Bounds
from tenon.workspace.workspace import Workspace
from tenon.workspace.worktrees.worktree import Worktree

_RESULT_BUDGET = 1000  # characters; no model reads the result


def worktree_of(task: Task) -> Worktree:
    worktree = task.worktree
    if worktree is None:
        raise UsageError(
            f"Task {task.id} has no worktree, so its changes are in your folder already. "
            "`tenon undo` takes them back."
        )
    return worktree


def target_of(project: Project, task: Task) -> Workspace:
    """Return what the task is merged into: the project, or the worktree of the task that it helps."""
    parent_id = task.state.header.parent if task.state.header else ""
    target = project.workspace_of(project.history.log(parent_id)) if parent_id else project.workspace()
    return project.workspace() if target.worktree and not target.worktree.exists else target


async def stop_commands(task: Task) -> list[str]:
    """Stop the task's background commands, and return lines for the user."""
    commands = task.running_commands()
    await task.stop_commands()
    return [
        f"Stopped background command {command.number}: {one_line(command.label, 100)}" for command in commands
    ]


async def perform(task: Task, plan: MergePlan, bounds: Bounds) -> None:
    """Make the plan's edit, whole or not at all. The model's view of the files stays as it is."""
    if not plan.writes:
        return
    context = ToolContext(task.workspace.files, bounds, task.seen.draft(), task.redactor, _RESULT_BUDGET)
    edit = await prepare_edit(plan.edit, task, context, diagnostics=None)
    await edit.apply(ApprovalAnswer("approve"))
    plan.remove_emptied_folders()


async def settle(
    task: Task,
    old_bases: Contents,
    new_bases: Contents,
    conflicts: tuple[str, ...] = (),
    *,
    kept: bool = False,
) -> None:
    """Log how the base is about to move, so that an undo can move it back even if the worktree has gone."""
    task.append(WorktreeStepSettled(await stored_changes(task, old_bases, new_bases), conflicts, kept))
