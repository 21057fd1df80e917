"""Approvals and questions that wait for the user. Any front end may answer, and the first answer wins."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Generic, Literal, TypeVar

from tenon.core.approvals import Approval, ApprovalAnswer, Decision, ProposedText
from tenon.core.errors import UsageError
from tenon.core.events import ApprovalAsked, ApprovalSettled, QuestionAsked, QuestionSettled
from tenon.core.reviews import DecideResult, Review, VerdictRequest
from tenon.policy.review.edit_review import EditReview
from tenon.task.task import Task
from tenon.text.display import one_line
from tenon.workspace.readers.notebooks import as_cells, is_notebook

Asked = TypeVar("Asked")
Given = TypeVar("Given")


@dataclass(frozen=True)
class PendingRequest(Generic[Asked, Given]):
    task_id: str  # of the task that the user started
    asker_id: str  # the same, or that of its subagent
    asked: Asked
    as_asked: Asked  # as the subagent's own view shows it
    given: asyncio.Future[Given]
    review: EditReview | None = None  # of an approval that has hunks

    def give(self, value: Given) -> bool:
        if self.given.done():
            return False
        self.given.set_result(value)
        return True


class PendingApprovals:
    def __init__(self, *, on_review: Callable[[Review], None]) -> None:
        self.approvals: dict[str, PendingRequest[Approval, ApprovalAnswer | None]] = {}
        self.questions: dict[str, PendingRequest[QuestionAsked, str]] = {}
        self._on_review = on_review

    def answer(self, approval_id: str, answer: ApprovalAnswer) -> bool:
        """Settle an approval. Return False if it no longer waits."""
        waiting = self.approvals.get(approval_id)
        if waiting is None or waiting.given.done():
            return False
        if waiting.review:
            answer = waiting.review.with_verdicts(answer)
        _check_own_versions(waiting.asked, answer)
        waiting.give(answer)
        if waiting.review:
            waiting.review.settle(answer)
        return True

    def reviews(self, task_id: str | None = None) -> list[Review]:
        """Return the state of each edit that waits, oldest first, or of those that one task waits for."""
        ids = [
            approval_id
            for approval_id, waiting in self.approvals.items()
            if task_id in (None, waiting.task_id, waiting.asker_id)
        ]
        return [review.state() for review in map(self._review, ids) if review]

    def proposal(self, approval_id: str) -> tuple[ProposedText, ...]:
        review = self._review(approval_id)
        return review.proposal() if review else ()

    def decide(self, approval_id: str, request: VerdictRequest) -> DecideResult:
        """Record a verdict on a part of an edit. The last verdict answers the approval."""
        review = self._review(approval_id)
        if review is None:
            return DecideResult(accepted=False)
        next_hunk = review.decide(request)
        if next_hunk is None and not request.hold:
            self.answer(approval_id, ApprovalAnswer("approve"))
        return DecideResult(accepted=True, next=next_hunk)

    def revise(self, approval_id: str, path: str, text: str) -> bool:
        """Take the user's own version of a proposed file. Return False if the edit no longer waits."""
        review = self._review(approval_id)
        if review:
            review.revise(path, text)
        return review is not None

    def reply(self, question_id: str, text: str) -> bool:
        """Answer a question. Return False if it no longer waits."""
        return question_id in self.questions and self.questions[question_id].give(text)

    def awaited_by(self, task_id: str) -> tuple[Literal["approval", "question"] | None, str]:
        """Return what the task waits for, and what that is about."""
        for approval in self.approvals.values():
            if task_id in (approval.task_id, approval.asker_id):
                return "approval", approval.asked.title
        question_id = self.open_question(task_id)
        if question_id:
            return "question", self.questions[question_id].asked.question
        return None, ""

    def waiting_events(self, task_id: str) -> list[ApprovalAsked | QuestionAsked]:
        """Return what the task waits for and its log lacks. A question is logged, but only by the parent."""
        events: list[ApprovalAsked | QuestionAsked] = []
        for approval in self.approvals.values():
            if approval.task_id == task_id:
                events.append(ApprovalAsked(approval.asked))
            elif approval.asker_id == task_id:
                events.append(ApprovalAsked(approval.as_asked))
        for question in self.questions.values():
            if question.asker_id == task_id and question.task_id != task_id:
                events.append(question.as_asked)
        return events

    def open_question(self, task_id: str) -> str | None:
        """Return the id of the task's oldest unanswered question."""
        for question_id, waiting in self.questions.items():
            if task_id in (waiting.task_id, waiting.asker_id) and not waiting.given.done():
                return question_id
        return None

    async def approve(
        self,
        task: Task,
        approval: Approval,
        until_needless: Callable[[], Awaitable[None]] | None,
        texts: tuple[ProposedText, ...],
    ) -> ApprovalAnswer | None:
        """Ask the user. Return None if `until_needless` returns before they answer."""
        approval = replace(approval, id=_new_id("a"))
        files = task.workspace.files
        own = approval
        if task.role:  # The user watches the task that the subagent works for, or the subagent itself.
            title = f"{task.role.label}: {approval.title}"
            approval = replace(approval, title=title, call_id=task.role.call_id)
        owner_id = task.owner.id
        review = None
        if approval.files or approval.deleted:
            review = await asyncio.to_thread(EditReview, owner_id, approval, texts, files, self._on_review)
            await review.place_hunks()
        waiting = PendingRequest(
            owner_id, task.id, approval, own, asyncio.Future[ApprovalAnswer | None](), review
        )
        self.approvals[approval.id] = waiting

        async def lapse() -> None:
            if until_needless:
                await until_needless()
                waiting.give(None)

        watchers = [asyncio.create_task(lapse())]
        decision: Decision | Literal["withdrawn"] = "withdrawn"
        try:
            if review:
                watchers.append(asyncio.create_task(review.follow_typing()))
                review.publish()
            task.owner.emit(ApprovalAsked(approval))
            if task.parent:
                task.emit(ApprovalAsked(own))
            answer = await waiting.given
            decision = answer.decision if answer else "approve"
            return answer
        finally:
            for watcher in watchers:
                watcher.cancel()
            del self.approvals[approval.id]
            if review:
                review.withdraw()
            task.owner.emit(ApprovalSettled(approval.id, decision))
            if task.parent:
                task.emit(ApprovalSettled(approval.id, decision))

    async def ask(self, task: Task, text: str, options: tuple[str, ...]) -> str:
        own = QuestionAsked(_new_id("q"), text, options)
        question = replace(own, question=f"{task.role.label}: {text}") if task.role else own
        async with task.owner.asking_lock:
            waiting = PendingRequest(task.owner.id, task.id, question, own, asyncio.Future[str]())
            self.questions[question.id] = waiting
            reply = None
            try:
                task.owner.announce(question)
                if task.parent:
                    task.emit(own)
                reply = await waiting.given
                return reply
            finally:
                del self.questions[question.id]
                task.owner.announce(QuestionSettled(question.id, reply))
                if task.parent:
                    task.emit(QuestionSettled(question.id, reply))

    def _review(self, approval_id: str) -> EditReview | None:
        waiting = self.approvals.get(approval_id)
        return waiting.review if waiting and not waiting.given.done() else None


def _check_own_versions(approval: Approval, answer: ApprovalAnswer) -> None:
    paths = {file.path for file in approval.files}
    for own in answer.changed:
        if own.path not in paths:
            raise UsageError(f"{one_line(own.path)} is not a file of that edit. It still waits.")
        if is_notebook(PurePath(own.path)) and as_cells(own.text) is None:
            raise UsageError(f"{one_line(own.path)} would no longer open. Mend its JSON: it still waits.")


def _new_id(kind: str) -> str:
    """Make a random id, so that an answer meant for a server that has crashed fits nothing in the next."""
    return kind + secrets.token_hex(4)
