"""Has a subagent that only reads review a diff, and gives its findings to the user and to the task."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from tenon.agent.code_review import target as targets
from tenon.agent.code_review.diff import ReviewDiff, review_diff
from tenon.agent.code_review.findings import place_findings, store_findings
from tenon.agent.worktrees.setup import WorktreeSetup
from tenon.core.errors import TenonError, UsageError
from tenon.core.events import Notice, StepStarted, TextDelta, ToolFinished, ToolStarted
from tenon.core.messages import Text
from tenon.core.results import ToolOutcome
from tenon.core.user_message import Attachment, TextAttachment
from tenon.task.context_window import ContextWindow
from tenon.task.records import SentToModel
from tenon.task.role import SubagentRole, subagent_id
from tenon.task.task import Task
from tenon.text.display import count, one_line
from tenon.tools.declaration import ToolContext
from tenon.tools.proposals import SubagentProposal
from tenon.workspace.git_status import GitReader

_ROLE = SubagentRole("", "", only_reads=True)
_LONGEST_DIFF = 100_000  # characters
_OTHER_BRANCH = "That branch is not checked out, so the files that you can read lack its changes."


@dataclass(frozen=True)
class ReviewJob:
    title: str
    proposal: SubagentProposal | None  # None if there is nothing to review
    texts: dict[Path, str]  # the changed files, as the diff has them


class CodeReviewer:
    def __init__(
        self,
        task: Task,
        window: ContextWindow,
        worktree_setup: WorktreeSetup,
        run_subagent: Callable[[SubagentProposal, str], Awaitable[ToolOutcome]],
    ) -> None:
        self._task = task
        self._window = window
        self._worktree_setup = worktree_setup
        self._run_subagent = run_subagent
        self.findings = ""  # of this turn's last review

    async def prepare(
        self, branch: str, instructions: str, attachments: tuple[Attachment, ...], context: ToolContext
    ) -> ReviewJob:
        """Gather the diff. This raises `UsageError` for a branch or a repository that is not there."""
        workspace = self._task.workspace
        await self._worktree_setup.finish()
        git = GitReader.around(workspace.root)
        if git is None:
            raise UsageError("/review needs a git repository. Here, say in words what to review.")
        await workspace.editor.sync()
        await workspace.secrets.refresh()
        # A message's attachments share a quarter of the window, and a token has two characters or more.
        room = min(_LONGEST_DIFF, self._window.tokens // 2 // (len(attachments) + 1))

        target = await targets.named_branch(git, branch) if branch else await targets.uncommitted(git)
        diff = await review_diff(git, target, context, room)
        if not (branch or diff.text or diff.withheld):
            whole_branch = await targets.current_branch(git)
            if whole_branch and whole_branch.base != target.base:
                target = whole_branch
                diff = await review_diff(git, target, context, room)
        self._tell_of_gaps(diff)
        if not diff.text:
            return ReviewJob(target.title, None, {})
        request = f"Review {target.title}. {_OTHER_BRANCH if target.tip else ''}".strip()
        attachments = (*attachments, TextAttachment(diff.text, "diff"))
        proposal = SubagentProposal(f"{request}\n\n{instructions}", "review", False, _ROLE, attachments)
        return ReviewJob(target.title, proposal, diff.new_texts)

    async def run(self, job: ReviewJob, context: ToolContext) -> None:
        task = self._task
        if job.proposal is None:
            await self._place("", job, context)
            self._show(f"There is nothing to review in {job.title}.")
            return
        call_id = f"review_{secrets.token_hex(4)}"
        child_id = subagent_id(task.id, call_id)
        task.announce(ToolStarted(call_id, "run_subagent", f"Review {job.title}", "subagent", (), child_id))
        outcome = await self._run_subagent(job.proposal, call_id)
        if not outcome.is_error:
            await self._place(outcome.text, job, context)  # Editors look for findings when the call ends.
        task.announce(ToolFinished(call_id, ok=not outcome.is_error, summary=one_line(outcome.summary)))
        if outcome.is_error:
            raise TenonError(f"The review did not finish ({outcome.summary}). Send /review to try again.")
        heading = f"The user had {job.title} reviewed apart from this conversation, and has read this:"
        task.append(SentToModel((Text(f"<review>\n{heading}\n\n{outcome.text}\n</review>"),), keep=True))
        self._show(outcome.text)

    async def _place(self, answer: str, job: ReviewJob, context: ToolContext) -> None:
        """Store the answer's findings for the editors, in place of those of the last review."""
        task = self._task
        texts = {buffer.path: buffer.text for buffer in context.files.unsaved()} | job.texts
        findings = await asyncio.to_thread(place_findings, answer, task.id, texts, context)
        try:
            await asyncio.to_thread(store_findings, task.workspace.project_root, findings)
        except OSError as error:
            task.announce(Notice(f"Editors will not show the findings, which could not be stored: {error}."))

    def _show(self, findings: str) -> None:
        self.findings = findings
        self._task.emit(StepStarted())
        self._task.announce(TextDelta(findings))

    def _tell_of_gaps(self, diff: ReviewDiff) -> None:
        if diff.withheld:
            names = one_line(", ".join(diff.withheld))
            self._task.announce(Notice(f"The review leaves out secret files: {names}."))
        if diff.incomplete:
            files = count(len(diff.incomplete), "file")
            self._task.announce(Notice(f"The diff is too long to attach whole, so it is cut for {files}."))
