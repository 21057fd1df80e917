"""Shows a task in an editor with no plugin, through messages and message requests."""

import asyncio
from collections.abc import Callable, Collection

from lsprotocol import types

from tenon.core.approvals import Approval, ApprovalAnswer, Decision
from tenon.core.events import (
    ApprovalAsked,
    ApprovalSettled,
    Event,
    Notice,
    QuestionAsked,
    QuestionSettled,
    TurnEnded,
)
from tenon.lsp.client import LspClient
from tenon.text.display import shorten

_DIFF_LINES = 20


def choices(approval: Approval) -> dict[str, Decision]:
    """Return the decisions that the user can make, by their labels."""
    decisions: dict[str, Decision] = {"Approve": "approve"}
    if approval.always:
        decisions["Always"] = "always_task"
        decisions["Always in this folder"] = "always_folder"
    decisions["Reject"] = "reject"
    return decisions


class Dialogs:
    def __init__(
        self,
        client: LspClient,
        answer: Callable[[str, ApprovalAnswer], bool],
        reply: Callable[[str, str], bool],
        on_screen: Callable[[str], bool],
    ) -> None:
        """`on_screen` tells whether a task's document is open, which then shows the answer."""
        self._on_screen = on_screen
        self._client = client
        self._answer = answer
        self._reply = reply
        self._open: dict[str, asyncio.Task[None]] = {}

    def follow(self, task_id: str, event: Event) -> None:
        match event:
            case ApprovalAsked(approval):
                self._open[approval.id] = self._client.spawn(self._approve(approval))
            case QuestionAsked():
                self._open[event.id] = self._client.spawn(self._ask(event))
            case ApprovalSettled() | QuestionSettled():
                dialog = self._open.pop(event.id, None)
                if dialog:
                    dialog.cancel()
            case Notice():
                level = types.MessageType.Info if event.level == "info" else types.MessageType.Warning
                self._client.show(event.text, level)
            case TurnEnded() if event.error:
                self._client.show(event.error, types.MessageType.Error)
            case TurnEnded() if event.answer and not self._on_screen(task_id):
                self._client.show(shorten(event.answer, 2000))

    async def _approve(self, approval: Approval) -> None:
        diff_lines = approval.diff.replace("\r\n", "\n").split("\n")[2:-1]  # without the file names
        lines = [approval.title, *approval.warnings]
        lines += [shorten(line, 200) for line in diff_lines[:_DIFF_LINES]]
        if len(diff_lines) > _DIFF_LINES:
            lines.append(f"… {len(diff_lines) - _DIFF_LINES} more lines")
        if approval.always:
            lines.append(f"Always allows {approval.always}, for this task or in this folder.")
        decisions = choices(approval)
        label = await self._pick("\n".join(lines), decisions, approval.title)
        if label:
            self._answer(approval.id, ApprovalAnswer(decisions[label]))

    async def _ask(self, question: QuestionAsked) -> None:
        if not question.options:
            self._client.show(
                f'{question.question}\nAnswer in the task\'s document (code action "Tenon: open the task").'
            )
            return
        option = await self._pick(question.question, question.options, question.question)
        if option:
            self._reply(question.id, option)

    async def _pick(self, message: str, labels: Collection[str], subject: str) -> str | None:
        picked = await self._client.choose(message, labels)
        if not picked:
            self._client.show(f"waiting for you; answer with a code action. {shorten(subject, 300)}")
        return picked
