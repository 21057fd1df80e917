"""What waits for the user in the task on show, and whether the input line may answer it.

A line answers only if it was begun under the prompt, and the prompt appears only over an empty line
that has been left alone for a moment.
"""

import time

from rich.text import Text

from tenon.core.approvals import Approval
from tenon.core.events import QuestionAsked
from tenon_cli.chat.connection import ChatConnection
from tenon_cli.chat.input.line import InputLine
from tenon_cli.chat.review import ApprovalReview
from tenon_cli.chat.task_switcher import TaskSwitcher
from tenon_cli.result_walk import ResultWalk
from tenon_cli.user_input.reader import QUIET_PERIOD
from tenon_cli.views.chat import ChatView


class PendingPrompts:
    def __init__(
        self, connection: ChatConnection, view: ChatView, tasks: TaskSwitcher, line: InputLine
    ) -> None:
        self._connection = connection
        self._view = view
        self._tasks = tasks
        self._line = line
        self.review: ApprovalReview | None = None
        self.question: QuestionAsked | None = None
        self.walk: ResultWalk | None = None  # the review of the task's result
        self.is_asking = False
        self._asked_id = ""
        self._asked_at = 0.0

    @property
    def asking_walk(self) -> ResultWalk | None:
        """The review of the result, if it takes the next line. An approval or a question comes first."""
        return self.walk if self.walk and not (self.walk.is_paused or self._asked_id) else None

    @property
    def label(self) -> str:
        if self.asking_walk:
            return self.asking_walk.label
        if not self.is_asking:
            return ""
        return self.review.label if self.review else "Your answer: "

    def refresh(self) -> bool:
        """Catch up with the task, and return whether something new waits."""
        waiting = self._tasks.waiting.values()
        approval = next((asked for asked in waiting if isinstance(asked, Approval)), None)
        question = next((asked for asked in waiting if isinstance(asked, QuestionAsked)), None)
        self.question = None if approval else question
        asked = approval or self.question
        asked_id = asked.id if asked else ""
        if asked_id == self._asked_id:
            return False
        if self.review:
            self.review.abandon()
        if self.is_asking and self._line.buffer.text:
            # It was answered elsewhere. What was typed under its prompt must not answer the next one.
            self._view.tell("  That no longer waits, so this line is no answer.", "yellow")
        self.review = ApprovalReview(self._connection, self._view, approval) if approval else None
        self._asked_id = asked_id
        self._asked_at = time.monotonic()
        self.is_asking = False
        if asked and self.walk:
            self.walk.is_paused = True  # A late answer to what waits must not be taken for a verdict.
        if approval:
            self._view.present(approval)
        elif not asked:
            self._line.restore_stash()
        return asked is not None

    def ask_if_quiet(self) -> None:
        is_quiet = time.monotonic() - max(self._asked_at, self._line.touched) >= QUIET_PERIOD
        if self._asked_id and is_quiet and not self._line.buffer.text:
            self.is_asking = True

    def rows(self) -> list[Text]:
        if self.asking_walk:
            return [Text(row) for row in self.asking_walk.choices()]
        if self.walk and not self._asked_id:
            return [Text("  The review goes on when this turn ends, or now with /changes.", "dim")]
        if self.is_asking and self.review:
            return [Text(row) for row in self.review.choices()]
        if self.is_asking and self.question and self.question.options:
            return [Text("  Give a number, or your own answer.")]
        if self._asked_id and not self.is_asking and self._line.buffer.text:
            return [Text("  This line is no answer. Finish it first, or set it aside with Ctrl-S.", "yellow")]
        return []
