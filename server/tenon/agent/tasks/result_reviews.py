"""The open reviews of a project's results. A task has one, which all the clients that opened it share."""

import asyncio
import contextlib
import logging
from dataclasses import dataclass, field, replace
from typing import Protocol

from tenon.agent.client import Client, call_safely
from tenon.agent.project import Project
from tenon.core.cancellation import uninterrupted
from tenon.core.errors import TenonError, ToolError, UsageError
from tenon.core.reviews import DecideResult, Review, VerdictRequest, next_undecided
from tenon.core.user_message import TextAttachment, UserMessage
from tenon.policy.review.result_review import ResultReview
from tenon.task.task import Task
from tenon.text.display import one_line

_TYPING_PAUSE = 0.05  # seconds between two reports of where the hunks are, so that fast typing makes few
_POLL_INTERVAL = 0.3  # seconds; other programs and other Tenons change files and logs without a word

logger = logging.getLogger(__name__)


class Tasks(Protocol):
    """What this module needs of the `TaskRunner`."""

    project: Project

    def turn_of(self, task_id: str) -> object | None: ...
    async def refreshed(self, task_id: str | None) -> Task: ...
    def holding(self, task: Task, client: Client) -> contextlib.AbstractAsyncContextManager[None]: ...


@dataclass
class _OpenReview:
    review: ResultReview
    clients: set[Client] = field(default_factory=set)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    state: Review | None = None  # as it was last sent
    follower: asyncio.Task[None] | None = None


class ResultReviews:
    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self._open: dict[str, _OpenReview] = {}  # by task

    def of(self, client: Client) -> list[Review]:
        return [opened.state for opened in self._open.values() if opened.state and client in opened.clients]

    async def open(self, task: Task, client: Client) -> Review:
        """Open the task's review for a client, or bring it up to date."""
        opened = self._open.setdefault(task.id, _OpenReview(ResultReview(task)))
        try:
            await task.workspace.editor.sync()
            async with opened.lock:
                state = await self._refresh(opened)
            if not state.files and client not in opened.clients:
                raise UsageError(f"Task {task.id} has no changes to review.")
            opened.clients.add(client)
            self._open[task.id] = opened
        finally:
            self._end_if_unused(opened)
        opened.follower = opened.follower or asyncio.create_task(self._follow(opened))
        call_safely(client.on_review, state)
        return state

    def close(self, client: Client, review_id: str | None = None) -> None:
        """Close one review for a client, or all of them."""
        for opened in list(self._open.values()):
            if client in opened.clients and opened.state and review_id in (None, opened.review.id):
                opened.clients.remove(client)
                self._end_if_unused(opened)
                call_safely(client.on_review, replace(opened.state, status="closed"))

    def close_task(self, task_id: str) -> None:
        """Close a task's review for every client."""
        opened = self._open.get(task_id)
        if opened:
            for client in list(opened.clients):
                self.close(client, opened.review.id)

    async def decide(self, review_id: str, request: VerdictRequest, client: Client) -> DecideResult:
        opened = self._find(review_id)
        if opened is None:
            return DecideResult(accepted=False)
        review = opened.review
        problems = []
        async with opened.lock:
            await self._refresh(opened)
            hunk_ids = review.chosen_by(request)
            async with self._tasks.holding(review.task, client):
                for hunk_id in hunk_ids:
                    try:
                        await uninterrupted(review.judge(hunk_id, request.verdict, request.reason))
                    except UsageError as error:
                        problems.append(str(error))
            state = await self._refresh(opened)
        if problems:
            raise UsageError("\n".join(problems))
        return DecideResult(accepted=True, next=next_undecided(state, hunk_ids[0]))

    async def comment_as_message(self, review_id: str, hunk_id: int, text: str) -> tuple[str, UserMessage]:
        """Return the id of the review's task, and the message that sends it back to a hunk."""
        opened = self._find(review_id)
        if opened is None:
            raise UsageError("That review has been closed, so the comment was not sent. Open it again.")
        if not text.strip():
            raise UsageError("The comment is empty. Say what Tenon should do about this hunk.")
        task_id = opened.review.task.id
        if self._tasks.project.pending.open_question(task_id):
            raise UsageError("The task has asked a question. Answer that first, and then comment.")
        async with opened.lock:
            await self._refresh(opened)
            name, hunk = opened.review.find(hunk_id)
        place = f"{one_line(name, 1000)}:{hunk.line}"
        status = "which the user has reverted" if hunk.verdict == "rejected" else "as it stands"
        parts = [f"The user is reviewing your changes. This is your hunk at {place}, {status}:"]
        parts += filter(None, [hunk.note, hunk.diff])
        attachment = TextAttachment("\n".join(parts), name="hunk", about=name)
        return task_id, UserMessage(f"About {place}: {text.strip()}", attachments=(attachment,))

    async def note_comment(self, review_id: str, hunk_id: int, text: str) -> None:
        opened = self._find(review_id)
        if opened:
            async with opened.lock:
                opened.review.comments[hunk_id] = text.strip()
                await self._refresh(opened)

    def _find(self, review_id: str) -> _OpenReview | None:
        return next((opened for opened in self._open.values() if opened.review.id == review_id), None)

    def _end_if_unused(self, opened: _OpenReview) -> None:
        if not opened.clients:
            self._open.pop(opened.review.task.id, None)
            if opened.follower:
                opened.follower.cancel()
                opened.follower = None

    async def _refresh(self, opened: _OpenReview) -> Review:
        """Bring the review up to date, and send it if that has changed it. The caller holds its lock."""
        review = opened.review
        task = review.task
        if task.may_be_stale:
            await self._tasks.refreshed(task.id)
        # This is read first, so that a review which says that the turn has ended has all of its changes.
        is_running = self._tasks.turn_of(task.id) is not None or task.runs_elsewhere
        await review.refresh()
        if not is_running:
            review.comments.clear()
        state = review.state(running=is_running)
        if state != opened.state:
            opened.state = state
            for client in list(opened.clients):
                call_safely(client.on_review, state)
        return state

    async def _follow(self, opened: _OpenReview) -> None:
        while True:
            await asyncio.sleep(_TYPING_PAUSE)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(opened.review.until_typed(), _POLL_INTERVAL)
            try:
                async with opened.lock:
                    await self._refresh(opened)
            except (TenonError, ToolError, OSError):
                await asyncio.sleep(_POLL_INTERVAL)  # The next verdict says what is wrong.
            except Exception:
                logger.exception("A review could not be brought up to date")
                opened.follower = None
                return
