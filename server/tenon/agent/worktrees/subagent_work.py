"""Brings the work of a subagent with its own worktree to its parent, or keeps it for the user."""

import asyncio
import contextlib
import os
from collections.abc import Awaitable, Sequence
from dataclasses import replace

from tenon.agent.project import Project
from tenon.agent.worktrees.lifetime import remove_worktree
from tenon.agent.worktrees.merge_plan import MergePlan, names_of, plan_merge
from tenon.agent.worktrees.steps import worktree_of
from tenon.agent.worktrees.unmerged import unmerged_work
from tenon.core.cancellation import uninterrupted
from tenon.core.errors import NotAllowed, TenonError, ToolError, UsageError
from tenon.core.events import Notice
from tenon.core.results import ToolOutcome
from tenon.policy.gate import Permit, with_users_reason
from tenon.task.history import mark_unmerged
from tenon.task.task import Task
from tenon.text.display import count, listed
from tenon.tools.actions.edits import combine_results, prepare_edit
from tenon.tools.declaration import ToolContext
from tenon.tools.proposals import Change as EditChange
from tenon.tools.proposals import ContentChange, Edit, TextChange
from tenon.workspace.bounds import Bounds
from tenon.workspace.checkpoints.changes import decoded
from tenon.workspace.checkpoints.patch import describe_change
from tenon.workspace.workspace import NEW_FILE_MODE, Workspace
from tenon.workspace.worktrees.changes import Change
from tenon.workspace.worktrees.worktree import Worktree, require_possible

_RESULT_BUDGET = 8000  # characters


async def isolated_workspace(project: Project, parent: Task, child_id: str) -> Workspace:
    """Return the workspace of a copy of the parent's, which the subagent's turn will make."""
    try:
        await require_possible(parent.workspace.root)
    except UsageError as error:
        raise ToolError(
            str(error), advice="Use a subagent without a worktree, or do the job yourself."
        ) from None
    return project.workspace(Worktree(parent.workspace.root, child_id, project.root))


class SubagentWork:
    def __init__(self, project: Project, child: Task, bounds: Bounds, permit: Permit) -> None:
        """`bounds` and `permit` are the parent's."""
        self._project = project
        self._child = child
        self._parent = child.owner
        self._worktree = worktree_of(child)
        self._bounds = bounds
        self._permit = permit
        self._unmerged: list[str] | None = None  # None until a merge has said what it left

    async def after(self, run: Awaitable[ToolOutcome]) -> ToolOutcome:
        """Await the subagent, and merge its work if it has finished. However this ends, no work is lost."""
        try:
            outcome = replace(await run, diff="")
            notes = await self._stop_commands()
            if not outcome.is_error:
                outcome = _joined(outcome, await self._merge())
        finally:
            fate = await uninterrupted(self._remove_or_keep())
        return replace(outcome, text="\n".join(filter(None, [outcome.text, *notes, fate])))

    async def _merge(self) -> ToolOutcome:
        try:
            await self._child.acquire()  # The user must not merge or discard the same work meanwhile.
            try:
                work = await unmerged_work(self._child)
                async with self._parent.subagent_lock:
                    return await self._apply(work)
            finally:
                self._child.release()
        except (ToolError, TenonError) as error:
            return ToolOutcome(
                f"Its changes were not merged. {error}",
                "not merged",
                is_error=True,
                not_model_error=True,
                refused=isinstance(error, NotAllowed),
            )

    async def _apply(self, work: Sequence[Change]) -> ToolOutcome:
        """Take the work through the parent's gate as one edit."""
        workspace = self._parent.workspace
        plan = await plan_merge(workspace, workspace.root, work)
        outcome = ToolOutcome("" if work else "It changed no files.")
        has_rejections = False
        if plan.writes:
            outcome, has_rejections = await self._perform(plan)
        if has_rejections:
            # The base stays, since a later merge finds the accepted part there already.
            self._unmerged = [change.name for change in work]
        else:
            self._unmerged = [left.name for left in plan.left]
            if plan.left:
                await uninterrupted(self._worktree.move_base(plan.bases))
        if not plan.left:
            return outcome
        conflicts = await asyncio.to_thread(self._describe_left, plan)
        return _joined(outcome, ToolOutcome(conflicts, "not all merged", is_error=True, not_model_error=True))

    async def _perform(self, plan: MergePlan) -> tuple[ToolOutcome, bool]:
        """Return the edit's result, and whether the user rejected a part of it."""
        parent = self._parent
        files = parent.workspace.files
        # The parent's model has not read these texts, so its view of them stays as it is.
        context = ToolContext(files, self._bounds, parent.seen.draft(), parent.redactor, _RESULT_BUDGET)
        changes = [await self._as_reviewable(change, plan) for change in plan.edit.changes]
        edit = await prepare_edit(Edit(tuple(changes)), parent, context, diagnostics=None)
        action = edit.action()
        assert self._child.role
        title = f"{self._child.role.label}: {action.title}"
        answer = await self._permit(replace(action, title=title, ends_a_call=True))
        results = await edit.apply(answer)
        plan.remove_emptied_folders()
        text = f"Its changes came here as one edit:\n{combine_results(results, '').text}"
        diff = "".join(change.diff for change in edit.changes)
        has_rejections = any(result.has_rejections for result in results)
        summary = "partly merged" if has_rejections else f"merged {count(len(plan.names), 'file')}"
        return with_users_reason(ToolOutcome(text, summary, diff=diff), answer), has_rejections

    async def _as_reviewable(self, change: EditChange, plan: MergePlan) -> EditChange:
        """Return a change of text where that writes the same, since only those have hunks and meet typing."""
        if not isinstance(change, ContentChange) or change.after is None:
            return change
        old = decoded(change.before)
        new = decoded(change.after)
        is_new_file = not os.path.lexists(change.path) and plan.freed.isdisjoint(change.path.parents)
        old_mode = change.before.mode if change.before else NEW_FILE_MODE
        if new is None or not (old or is_new_file) or change.after.mode != old_mode:
            return change
        files = self._parent.workspace.files
        with contextlib.suppress(ToolError):
            snapshot = await files.read(change.path)
            if not snapshot.buffer and files.encode(snapshot, new.text) == change.after.data:
                return TextChange(change.path, old.text if old else None, new.text, whole=False)
        return change

    def _describe_left(self, plan: MergePlan) -> str:
        """Show the model what is left, so that it can make those changes itself."""
        lines = ["These changes were not merged, or only in part. Make them yourself if they are needed."]
        lines += [left.describe() for left in plan.left]
        for left in plan.left:
            change = left.change
            if not any(self._bounds.is_secret(plan.root / name) for name in names_of(change)):
                lines.append(describe_change(change.name, change.before, change.after))
        return "\n".join(lines)

    async def _stop_commands(self) -> list[str]:
        """End the subagent's background commands, which would go on changing files that nobody merges."""
        child = self._child
        running = child.running_commands()
        for command in child.background.values():
            command.user_knows_end = True
            command.end_read_in_turn = self._parent.state.turns
        await child.stop_commands()
        child.background.clear()
        return [f"Its background command {command.number} was stopped." for command in running]

    async def _remove_or_keep(self) -> str:
        """Remove the worktree unless it holds work. Tell the user, and return the same for the model."""
        child = self._child
        assert child.role
        label = child.role.label
        await self._stop_commands()
        # From now on it is only a stored task, which the user may merge while its parent is idle.
        child.parent = None
        child.role = None
        unmerged = self._unmerged
        left_out = []
        try:
            if unmerged is None:
                unmerged = [change.name for change in await unmerged_work(child)]
            if self._worktree.exists:
                left_out = await self._worktree.left_out()
                unmerged = [*unmerged, *await self._worktree.shelved(), *await self._worktree.out_of_reach()]
        except TenonError:
            unmerged = ["files that could not be compared"]
        if unmerged:
            mark_unmerged(child.log_path, unmerged=True)
            fate = (
                f"Its work on {listed(unmerged)} is not all merged, and is kept as task {child.id}. "
                f"Open it with `tenon attach {child.id}` (`/resume {child.id}` in a chat) "
                "to merge or discard it."
            )
        else:
            fate = await remove_worktree(self._project, child, left_out)
            if not fate:
                return ""
        self._parent.announce(Notice(f"{label}: {fate}", "warning" if unmerged else "info"))
        return fate


def _joined(first: ToolOutcome, second: ToolOutcome) -> ToolOutcome:
    return replace(
        second,
        text="\n".join(filter(None, [first.text, second.text])),
        summary="; ".join(filter(None, [first.summary, second.summary])),
        diff=first.diff + second.diff,
        output=first.output,
    )
