"""What waits for the user in the task on show, and whether the input line may answer it.

A line answers only if it was begun under the prompt, and the prompt appears only over an empty line
that has been left alone for a moment.
"""

import time

from rich.text import Text

from tenon.agent.agent import Agent
from tenon.core.events import QuestionAsked
from tenon_cli.chat.input.line import InputLine
from tenon_cli.chat.review import ApprovalReview
from tenon_cli.chat.task_switcher import TaskSwitcher
from tenon_cli.user_input.reader import QUIET
from tenon_cli.views.chat import ChatView


class PendingPrompts:
    def __init__(self, agent: Agent, view: ChatView, tasks: TaskSwitcher, line: InputLine) -> None:
        self._agent, self._view, self._tasks, self._line = agent, view, tasks, line
        self.review: ApprovalReview | None = None
        self.question: QuestionAsked | None = None
        self.is_asking = False
        self._id, self._since = "", 0.0

    @property
    def label(self) -> str:
        if not self.is_asking:
            return ""
        return self.review.label if self.review else "Your answer: "

    def follow(self) -> bool:
        """Whether something new waits."""
        approval = next((one for owner, one in self._agent.approvals() if owner == self._tasks.shown), None)
        self.question = None if approval else self._tasks.question
        asked = approval or self.question
        if (now := asked.id if asked else "") == self._id:
            return False
        if self.review:
            self.review.abandon()
        self.review = ApprovalReview(self._agent, self._view, approval) if approval else None
        self._id, self._since, self.is_asking = now, time.monotonic(), False
        if approval:
            self._view.present(approval)
        elif not asked:
            self._line.bring_back()
        return asked is not None

    def ask_if_quiet(self) -> None:
        is_quiet = time.monotonic() - max(self._since, self._line.touched) >= QUIET
        if self._id and is_quiet and not self._line.buffer.text:
            self.is_asking = True

    def rows(self) -> list[Text]:
        if self.is_asking and self.review:
            return [Text(row) for row in self.review.choices()]
        if self.is_asking and self.question and self.question.options:
            return [Text("  Give a number, or your own answer.")]
        if self._id and not self.is_asking and self._line.buffer.text:
            return [Text("  This line is no answer. Finish it first, or set it aside with Ctrl-S.", "yellow")]
        return []
