"""What the user has written for each task but not sent: text set aside, and returned attachments."""

from tenon.core.drafts import NO_ATTACHMENTS, DraftAttachments
from tenon_cli.chat.input.line import InputLine


class TaskDrafts:
    def __init__(self, line: InputLine) -> None:
        self._line = line
        self._texts: dict[str | None, str] = {}  # of the tasks that are not on show
        self._attachments: dict[str | None, DraftAttachments] = {}

    def switch(self, left: str | None, entered: str | None) -> None:
        """Keep what was set aside with the task that is being left, and bring back that of the next."""
        if left:
            self._texts[left] = self._line.stashed
            self._line.stashed = ""
        self._line.stashed += self._texts.pop(entered, "")

    def keep_text(self, task_id: str, text: str) -> None:
        self._texts[task_id] = "\n".join(filter(None, [text, self._texts.get(task_id)]))

    def texts(self) -> list[str]:
        return [self._line.pastes.unfold(text) for text in self._texts.values() if text]

    def attachments(self, task_id: str | None) -> DraftAttachments:
        return self._attachments.get(task_id, NO_ATTACHMENTS)

    def keep_attachments(self, task_id: str | None, attachments: DraftAttachments) -> None:
        """Keep a returned message's attachments for the task's next message."""
        self._attachments[task_id] = attachments.joined(self.attachments(task_id))

    def drop_attachments(self, task_id: str | None) -> None:
        self._attachments.pop(task_id, None)
