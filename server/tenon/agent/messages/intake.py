"""Takes a user's message into a task's log. From then on the model gets it, or the user gets it back."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tenon.config.settings import Settings
from tenon.core.editor import Editor
from tenon.core.errors import UsageError
from tenon.core.events import Notice, TurnStarted
from tenon.core.messages import Image
from tenon.core.user_message import Attachment, Selection, TextAttachment, UserMessage
from tenon.policy.action import Action
from tenon.policy.decide import Allow, Policy, decide
from tenon.policy.pending import PendingApprovals
from tenon.task.drafts import returned, selection_label
from tenon.task.records import MessageAccepted, MessageWithdrawn, ModeChanged
from tenon.task.task import Task
from tenon.text.display import one_line
from tenon.workspace.bounds import Bounds
from tenon.workspace.files import Files

LONGEST_MESSAGE = 10_000_000  # characters
LONGEST_TITLE = 200
_WITHHELD = "(not shown: this is a secret file)"


def require_sendable(message: UserMessage) -> None:
    attached = sum(len(part.text) for part in message.attachments if not isinstance(part, Image))
    if max(len(message.text), attached) > LONGEST_MESSAGE:
        raise UsageError(
            f"The message has over {LONGEST_MESSAGE:,} characters. Put the text in a file and name that."
        )
    if not message.text.strip():
        raise UsageError("The task is empty. Say what Tenon should do.")


async def with_editors_selection(message: UserMessage, editor: Editor) -> UserMessage:
    """Attach what is selected in the editor to a message from a client that has no editor of its own."""
    await editor.sync()  # An editor may report its selection only when it is asked.
    selection = editor.selection()
    if selection is None or selection in message.attachments or len(selection.text) > LONGEST_MESSAGE:
        return message
    return replace(message, attachments=(*message.attachments, selection))


def name_added_attachments(typed: UserMessage, sent: UserMessage, files: Files) -> list[Notice]:
    """Tell the user what went with their message that they did not attach themselves."""
    labels = [_label(attachment, files) for attachment in sent.attachments[len(typed.attachments) :]]
    return [Notice(f"Attached the editor's selection, {label}.", "info") for label in labels if label]


def without_secrets(
    message: UserMessage, files: Files, other_folders: Sequence[Path]
) -> tuple[UserMessage, list[Notice]]:
    """Withhold text that was attached from secret files, before the log gets it."""
    sources = set(map(_source, message.attachments)) - {""}
    if not sources:
        return message, []
    policy = Policy("act", Settings.model_construct(), Bounds(files.root, other_folders), files)
    refused = set()
    for source in sources:
        reading = Action("read", "", files.aliases(source), origin="selection")
        if decide(reading, policy) != Allow():
            refused.add(source)
    attachments = []
    for attachment in message.attachments:
        if not isinstance(attachment, Image) and _source(attachment) in refused:
            attachment = replace(attachment, text=_WITHHELD)
        attachments.append(attachment)
    names = sorted(one_line(files.label(files.entry(source))) for source in refused)
    notices = [Notice(f"Did not attach the text from {name}. It is a secret file.") for name in names]
    return replace(message, attachments=tuple(attachments)), notices


def open_turn(task: Task, message: UserMessage) -> list[TurnStarted | Notice]:
    """Log the message that begins a turn, and return the events that were logged with it."""
    state = task.state
    labels = _labels(message, task.workspace.files)
    if state.header is None:
        title = task.redactor.hide(message.text).strip().partition("\n")[0][:LONGEST_TITLE]
        task.write_header(title)
    events: list[TurnStarted | Notice] = [TurnStarted(message.text, message.mode or "act", labels)]
    if message.mode is None and state.mode == "plan":
        events.append(Notice("This task was left in plan mode. It now acts, and may change files."))
    # After a turn that ended before the model got its message, the user often sends the same again.
    if all(replace(waiting.message, mode=message.mode) != message for waiting in state.inbox):
        task.append(MessageAccepted(message, "task", labels))
    for event in events:
        task.append(event)
    return events


def return_opening_message(task: Task) -> None:
    """Give the user back the message of a turn that could not start, so that they can replace it.

    If other messages are queued behind it, they may depend on it, so all of them wait for the next turn.
    """
    inbox = task.state.inbox
    if task.is_subagent or not inbox:
        return
    newest = inbox[-1]
    if newest.role != "task" or newest.message.text != task.state.timeline[-1].message.text:
        return
    task.append(MessageWithdrawn(len(inbox) - 1))
    attached = f" and its attachments ({', '.join(newest.labels)})" if newest.labels else ""
    task.announce(Notice(f"The model did not get this message{attached}.", "info"))
    task.emit(returned(newest.message, task.workspace.files))


def add_to_turn(task: Task, message: UserMessage, pending: PendingApprovals) -> None:
    """Log a message as the answer to a waiting question, or else to go with the next tool results."""
    labels = _labels(message, task.workspace.files)
    if message.mode and message.mode != task.state.mode:
        task.append(ModeChanged(message.mode))
    question_id = pending.open_question(task.id)
    if question_id:
        task.append(MessageAccepted(message, "answer", labels))
        pending.reply(question_id, message.text)
        if labels:
            task.announce(Notice(f"Attached to your answer: {', '.join(labels)}", "info"))
    else:
        task.append(MessageAccepted(message, "addition", labels))
        task.emit(task.state.queued[-1])


def _source(attachment: Attachment) -> str:
    match attachment:
        case Selection(path=source) | TextAttachment(about=source):
            return source
    return ""


def _labels(message: UserMessage, files: Files) -> tuple[str, ...]:
    labels = [_label(attachment, files) for attachment in message.attachments]
    return tuple(filter(None, labels))


def _label(attachment: Attachment, files: Files) -> str:
    match attachment:
        case Selection(text=text) | TextAttachment(text) if text == _WITHHELD:
            return ""
        case Selection():
            return selection_label(attachment, files)
        case TextAttachment():
            return attachment.name
        case Image():
            return "image"
