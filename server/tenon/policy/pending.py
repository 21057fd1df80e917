"""Approvals and questions that wait for the user. Any front end may answer, and the first answer wins."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Generic, Literal, TypeVar

from tenon.core.approvals import Answer, Approval, Decision, ProposedText
from tenon.core.errors import UsageError
from tenon.core.events import ApprovalAsked, ApprovalSettled, QuestionAsked, QuestionSettled
from tenon.task.task import Task
from tenon.text.display import one_line
from tenon.workspace.readers.notebooks import as_cells, is_notebook

Asked = TypeVar("Asked")
Given = TypeVar("Given")


@dataclass(frozen=True)
class Waiting(Generic[Asked, Given]):
    task_id: str
    asked: Asked
    given: asyncio.Future[Given]
    texts: tuple[ProposedText, ...] = ()  # of an edit; too large to go with the event

    def give(self, value: Given) -> bool:
        if self.given.done():
            return False
        self.given.set_result(value)
        return True


class PendingApprovals:
    def __init__(self, *, attended: bool) -> None:
        self.attended = attended  # whether there is anybody to ask
        self.approvals: dict[str, Waiting[Approval, Answer | None]] = {}
        self.questions: dict[str, Waiting[QuestionAsked, str]] = {}

    def answer(self, approval_id: str, answer: Answer) -> bool:
        """False if the approval no longer waits."""
        if (waiting := self.approvals.get(approval_id)) is None:
            return False
        for one in answer.changed:
            if one.path not in (text.path for text in waiting.texts):
                raise UsageError(f"{one_line(one.path)} is not a file of that edit. It still waits.")
            if is_notebook(PurePath(one.path)) and as_cells(one.text) is None:
                raise UsageError(f"{one_line(one.path)} would no longer open. Mend its JSON: it still waits.")
        return waiting.give(answer)

    def reply(self, question_id: str, text: str) -> bool:
        """False if the question no longer waits."""
        return question_id in self.questions and self.questions[question_id].give(text)

    def awaited_by(self, task_id: str) -> tuple[Literal["approval", "question"] | None, str]:
        """What the task waits for, and what that is about."""
        for approval in self.approvals.values():
            if approval.task_id == task_id:
                return "approval", approval.asked.title
        question = self.open_question(task_id)
        return ("question", self.questions[question].asked.question) if question else (None, "")

    def open_question(self, task_id: str) -> str | None:
        """The id of the oldest one."""
        waiting = (one for one in self.questions.values() if one.task_id == task_id and not one.given.done())
        return next((one.asked.id for one in waiting), None)

    async def approve(
        self,
        task: Task,
        approval: Approval,
        until_needless: Callable[[], Awaitable[None]] | None,
        texts: tuple[ProposedText, ...],
    ) -> Answer | None:
        """None if `until_needless` returns before the user answers."""
        approval = replace(approval, id=_new_id("a"))
        if task.role:  # The user watches the task that it works for.
            approval = replace(
                approval, title=f"{task.role.label}: {approval.title}", call_id=task.role.call_id
            )
            task = task.owner
        waiting = Waiting(task.id, approval, asyncio.Future[Answer | None](), texts)
        self.approvals[approval.id] = waiting

        async def lapse() -> None:
            if until_needless:
                await until_needless()
                waiting.give(None)

        watcher = asyncio.create_task(lapse())
        decision: Decision | Literal["withdrawn"] = "withdrawn"
        try:
            task.emit(ApprovalAsked(approval))
            answer = await waiting.given
            decision = answer.decision if answer else "approve"
            return answer
        finally:
            watcher.cancel()
            del self.approvals[approval.id]
            task.emit(ApprovalSettled(approval.id, decision))

    async def ask(self, task: Task, text: str, options: tuple[str, ...]) -> str:
        if task.role:
            text, task = f"{task.role.label}: {text}", task.owner
        question = QuestionAsked(_new_id("q"), text, options)
        waiting = self.questions[question.id] = Waiting(task.id, question, asyncio.Future[str]())
        reply = None
        try:
            task.announce(question)
            reply = await waiting.given
            return reply
        finally:
            del self.questions[question.id]
            task.announce(QuestionSettled(question.id, reply))


def _new_id(kind: str) -> str:
    """Not a count, so that an answer meant for a server that has crashed fits nothing in the next."""
    return kind + secrets.token_hex(4)
