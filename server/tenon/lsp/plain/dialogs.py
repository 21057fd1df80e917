"""Shows a task in an editor with no plugin, through messages and message requests."""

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
TOO_LATE = "That no longer waits, so this answer was not used."


def choices(approval: Approval) -> dict[str, Decision]:
    """Return the decisions that the user can make, by their labels."""
    decisions: dict[str, Decision] = {"Approve": "approve"}
    if approval.always:
        decisions["Always"] = "always_task"
        decisions["Always in this folder"] = "always_folder"
    decisions["Reject"] = "reject"
    return decisions


def diff_lines(approval: Approval) -> list[str]:
    """Return the start of an approval's diff, short enough for a dialog or a diagnostic."""
    lines = approval.diff.replace("\r\n", "\n").split("\n")[2:-1]  # without the file names
    shown = [shorten(line, 200) for line in lines[:_DIFF_LINES]]
    if len(lines) > _DIFF_LINES:
        shown.append(f"… {len(lines) - _DIFF_LINES} more lines")
    return shown


def _in_one_line(approval: Approval) -> str:
    """Return an approval's title and its first changed lines, for a status line."""
    changed = [line for line in diff_lines(approval) if line.startswith(("-", "+"))]
    return "  ".join([approval.title, *(line[0] + line[1:].strip() for line in changed)])


class Dialogs:
    def __init__(
        self,
        client: LspClient,
        answer: Callable[[str, ApprovalAnswer], bool],
        reply: Callable[[str, str], bool],
    ) -> None:
        self._client = client
        self._answer = answer
        self._reply = reply
        self._waiting: set[str] = set()  # the ids of the approvals and questions that have a dialog

    def follow(self, event: Event, *, may_open: bool) -> None:
        match event:
            case ApprovalAsked(approval) if may_open:
                self._waiting.add(approval.id)
                self._client.spawn(self._approve(approval))
            case QuestionAsked() if may_open:
                self._waiting.add(event.id)
                self._client.spawn(self._ask(event))
            case ApprovalSettled() | QuestionSettled():
                self._waiting.discard(event.id)  # LSP cannot close a dialog, so it may yet be answered.

    def show_notice(self, notice: Notice) -> None:
        level = types.MessageType.Info if notice.level == "info" else types.MessageType.Warning
        self._client.show(notice.text, level)

    def show_ending(self, ending: TurnEnded) -> None:
        """Show the answer and the receipt as one message, since a status line keeps only the last."""
        parts = [ending.error or shorten(ending.answer, 2000), ending.text if ending.changed else ""]
        level = types.MessageType.Info
        if ending.error:
            level = types.MessageType.Error
        elif ending.has_failed_check:
            level = types.MessageType.Warning
        if any(parts):
            self._client.show(" ".join(filter(None, parts)), level)

    async def _approve(self, approval: Approval) -> None:
        lines = [approval.title, *approval.warnings, *diff_lines(approval)]
        if approval.always:
            lines.append(f"Always allows {approval.always}, for this task or in this folder.")
        decisions = choices(approval)
        label = await self._pick(approval.id, "\n".join(lines), decisions, _in_one_line(approval))
        if label and not self._answer(approval.id, ApprovalAnswer(decisions[label])):
            self._client.show(TOO_LATE, types.MessageType.Warning)

    async def _ask(self, question: QuestionAsked) -> None:
        if not question.options:
            self._client.show(
                f'{question.question}\nAnswer in the task\'s document (code action "Tenon: open the task").'
            )
            return
        option = await self._pick(question.id, question.question, question.options, question.question)
        if option and not self._reply(question.id, option):
            self._client.show(TOO_LATE, types.MessageType.Warning)

    async def _pick(self, waiting_id: str, message: str, labels: Collection[str], subject: str) -> str | None:
        """Return None if the dialog is dismissed or fails, which answers nothing."""
        picked = await self._client.choose(message, labels)
        if not picked and waiting_id in self._waiting:
            self._client.show(f"waiting for you; answer with a code action. {shorten(subject, 300)}")
        return picked
