"""The agent's methods that show, undo, merge, commit and review what a task has changed."""

import asyncio
import contextlib
from pathlib import Path

from tenon.agent.api.tasks import TasksApi
from tenon.agent.client import call_safely
from tenon.agent.code_review.findings import remove_findings, stored_findings
from tenon.agent.commit.recording import CommitPlan, record_commit
from tenon.agent.commit.requests import draft_for, plan_for
from tenon.agent.worktrees import merge_undo
from tenon.agent.worktrees.discarding import discard_task
from tenon.agent.worktrees.merging import merge_task
from tenon.agent.worktrees.unmerged import has_unmerged_work, shown_changes
from tenon.core.cancellation import uninterrupted
from tenon.core.client_environment import use_environ
from tenon.core.errors import TenonError
from tenon.core.findings import Finding
from tenon.core.reports import (
    ChangedFile,
    CommitReport,
    MergeReport,
    RewindReport,
    UndoReport,
)
from tenon.core.reviews import DecideResult, Review, VerdictRequest
from tenon.task.changed_files import changed_files
from tenon.task.lost_edits import describe_losses
from tenon.workspace.checkpoints.changes import FileChange
from tenon.workspace.checkpoints.git_patch import git_patch
from tenon.workspace.checkpoints.patch import patch_of


class ChangesApi(TasksApi):
    # A task's changes

    async def changes(self, task_id: str | None) -> list[FileChange]:
        """Return the agent's changes that have not been undone. For a worktree, see `shown_changes`."""
        _, changes = await self._changes_in_folder(task_id)
        return changes

    async def _changes_in_folder(self, task_id: str | None) -> tuple[Path, list[FileChange]]:
        task = await self.runner.checked(task_id)
        if task.version_warning:
            raise TenonError(task.version_warning)
        ledger = task.state.ledger
        if task.state.unfinished or ledger.reverting:
            # Holding a task repairs what a crash left. That fails only if the task is still running.
            with contextlib.suppress(TenonError):
                async with self.runner.between_turns(task, self.client):
                    pass
        if task.worktree:
            return await shown_changes(task)
        return task.workspace.root, ledger.net_changes(ledger.standing_turns())

    async def lost_edits(self, task_id: str | None) -> str:
        """Return a note on the edits that went away with unsaved text, which `changes` leaves out."""
        return describe_losses(await self.runner.checked(task_id))

    async def changed_files(self, task_id: str | None) -> list[ChangedFile]:
        workspace = self.runner.task(task_id).workspace
        await workspace.editor.sync()
        folder, changes = await self._changes_in_folder(task_id)
        return await changed_files(workspace, changes, folder)

    async def diff(self, task_id: str | None) -> str:
        store = self.runner.task(task_id).workspace.store
        return "".join([await patch_of(store, change) for change in await self.changes(task_id)])

    async def git_patch(self, task_id: str | None) -> bytes:
        folder, changes = await self._changes_in_folder(task_id)
        return await git_patch(self.runner.task(task_id).workspace.store, changes, folder)

    async def undo(
        self,
        task_id: str | None,
        *,
        everything: bool = False,
        skip: bool = False,
        doubtful: bool = False,
        will_ask: bool = False,
    ) -> UndoReport:
        """Take back the last turn that changed files, or with `everything` all of them.

        With `skip`, what cannot be taken back is given up, so that the next undo goes further.
        With `doubtful`, changes that may be someone else's are taken back too. `will_ask` says that the
        front end asks about those itself, so the report need not say how to answer.
        """
        task = self.runner.task(task_id)
        async with self.runner.between_turns(task, self.client):
            return await uninterrupted(
                merge_undo.undo(task, everything=everything, skip=skip, doubtful=doubtful, will_ask=will_ask)
            )

    async def preview_undo(self, task_id: str | None, *, everything: bool = False) -> UndoReport:
        task = self.runner.task(task_id)
        async with self.runner.between_turns(task, self.client):
            return merge_undo.preview_undo(task, everything=everything)

    async def redo(self, task_id: str | None, *, skip: bool = False) -> UndoReport:
        task = self.runner.task(task_id)
        async with self.runner.between_turns(task, self.client):
            return await uninterrupted(merge_undo.redo(self.project, task, skip=skip))

    async def rewind(self, task_id: str | None, turn: int | str, *, keep_files: bool = False) -> RewindReport:
        """Return the task to just before a turn, counted from 1, or a message in mid-turn, such as "m2"."""
        task = self.runner.task(task_id)
        async with self.runner.between_turns(task, self.client):
            return await uninterrupted(merge_undo.rewind(task, turn, keep_files=keep_files))

    # A task's worktree

    async def find_unmerged(self, preferred: str | None = None) -> str:
        """Return the id of the task that a merge or a discard means if it names none.

        That is `preferred` if it has unmerged work, and otherwise the newest task that has.
        """
        summaries = await asyncio.to_thread(self.tasks)
        with_worktree = [summary.id for summary in summaries if summary.worktree]
        with_worktree.sort(key=lambda task_id: task_id != preferred)
        for task_id in with_worktree:
            worktree = self.runner.task(task_id).worktree
            if (
                worktree
                and worktree.folder.is_dir()
                and await has_unmerged_work(await self.runner.refreshed(task_id))
            ):
                return task_id
        return self.find(with_worktree[0] if with_worktree else preferred)

    async def merge(
        self, task_id: str | None, *, resolve: bool = False, protected: bool = False
    ) -> MergeReport:
        """Bring the work in a task's worktree into the project, with `protected` also Tenon's own files.

        With `resolve`, the conflicts go to the worktree, and the caller sends the task the report's `prompt`.
        """
        self.client.require_user("merge a task's work")
        task = self.runner.task(task_id or await self.find_unmerged())
        async with self.runner.between_turns(task, self.client):
            return await merge_task(self.project, self.client, task, resolve=resolve, protected=protected)

    async def discard(self, task_id: str | None) -> MergeReport:
        self.client.require_user("discard a task's work")
        task = self.runner.task(task_id or await self.find_unmerged())
        async with self.runner.between_turns(task, self.client):
            return await uninterrupted(discard_task(self.project, task))

    # Committing a task's lines. With `doubtful`, also the changes that may be someone else's.

    async def draft_commit(self, task_id: str | None, *, doubtful: bool = False) -> CommitReport:
        return await draft_for(self.runner, self.client, self.runner.task(task_id), doubtful=doubtful)

    async def plan_commit(self, task_id: str | None, *, doubtful: bool = False) -> CommitPlan:
        return await plan_for(self.runner, self.client, self.runner.task(task_id), doubtful=doubtful)

    async def commit(self, task_id: str | None, message: str, *, doubtful: bool = False) -> CommitReport:
        plan = await self.plan_commit(task_id, doubtful=doubtful)
        with use_environ(self.client.environment):
            return await record_commit(plan, message)

    # Reviewing a task's result

    async def open_review(self, task_id: str | None) -> Review:
        """Open the review of the task's changes, or bring it up to date. `on_review` then follows it."""
        await self.changes(task_id)  # This repairs what a crash left, and notices lost edits.
        return await self.runner.result_reviews.open(self.runner.task(task_id), self.client)

    async def findings(self) -> list[Finding]:
        """Return the findings of the project's last `/review`, on the lines that they had then."""
        return await asyncio.to_thread(stored_findings, self.root)

    async def dismiss_finding(self, finding_id: str) -> None:
        await asyncio.to_thread(remove_findings, self.root, {finding_id})
        for client in self.project.clients:
            call_safely(client.on_findings)

    def open_reviews(self) -> list[Review]:
        return self.runner.result_reviews.of(self.client)

    async def judge(self, review_id: str, request: VerdictRequest) -> DecideResult:
        """Keep or revert a hunk or a file of a result, or take that back."""
        self.client.require_user("keep or revert a change")
        return await self.runner.result_reviews.decide(review_id, request, self.client)

    async def comment(self, review_id: str, hunk_id: int, text: str) -> str:
        """Send the task back to a hunk of its result, and return the task's id."""
        self.client.require_user("comment on a change")
        reviews = self.runner.result_reviews
        task_id, message = await reviews.comment_as_message(review_id, hunk_id, text)
        await self.send(message, task_id)
        await reviews.note_comment(review_id, hunk_id, text)
        return task_id

    def close_review(self, review_id: str) -> None:
        self.runner.result_reviews.close(self.client, review_id)
