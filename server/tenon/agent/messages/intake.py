"""Takes a user's message into a task's log. From then on the model gets it, or the user gets it back."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tenon.config.settings import Settings
from tenon.core.errors import UsageError
from tenon.core.events import MessageReturned, Notice, TurnStarted
from tenon.core.messages import Image
from tenon.core.user_message import Attachment, Selection, TextAttachment, UserMessage
from tenon.policy.action import Action
from tenon.policy.decide import Allow, Policy, decide
from tenon.policy.pending import PendingApprovals
from tenon.task.records import MessageAccepted, MessageWithdrawn, ModeChanged
from tenon.task.task import Task
from tenon.text.display import one_line
from tenon.workspace.bounds import Bounds
from tenon.workspace.files import Files

LONGEST_MESSAGE = 10_000_000  # characters
_WITHHELD = "(not shown: this is a secret file)"


def require_sendable(message: UserMessage) -> None:
    attached = sum(len(one.text) for one in message.attachments if not isinstance(one, Image))
    if max(len(message.text), attached) > LONGEST_MESSAGE:
        raise UsageError(
            f"The message has over {LONGEST_MESSAGE:,} characters. Put the text in a file and name that."
        )
    if not message.text.strip():
        raise UsageError("The task is empty. Say what Tenon should do.")


def without_secrets(
    message: UserMessage, files: Files, other_folders: Sequence[Path]
) -> tuple[UserMessage, list[Notice]]:
    """Before the log gets it, since a secret does not belong there either."""
    sources = {source for one in message.attachments if (source := _source(one))}
    if not sources:
        return message, []
    policy = Policy("act", Settings.model_construct(), Bounds(files.root, other_folders), files)
    refused = {
        source
        for source in sources
        if decide(Action("read", "", files.aliases(source), origin="selection"), policy) != Allow()
    }
    attachments = tuple(
        replace(one, text=_WITHHELD) if not isinstance(one, Image) and _source(one) in refused else one
        for one in message.attachments
    )
    names = sorted(one_line(files.label(files.entry(source))) for source in refused)
    notices = [Notice(f"Did not attach the text from {name}. It is a secret file.") for name in names]
    return replace(message, attachments=attachments), notices


def open_turn(task: Task, message: UserMessage) -> list[TurnStarted | Notice]:
    """Gives the events that it has logged."""
    state, labels = task.state, _labels(message, task.workspace.files)
    if state.header is None:
        title = task.redactor.hide(message.text).strip().partition("\n")[0][:200]
        task.write_header(title)
    events: list[TurnStarted | Notice] = [TurnStarted(message.text, message.mode or "act", labels)]
    if message.mode is None and state.mode == "plan":
        events.append(Notice("This task was left in plan mode. It now acts, and may change files."))
    # After a turn that ended before the model got its message, the user often sends the same again.
    if all(replace(one.message, mode=message.mode) != message for one in state.inbox):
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
    if newest.role != "task" or newest.message.text != task.state.timeline[-1].started.prompt:
        return
    task.append(MessageWithdrawn(len(inbox) - 1))
    attached = f" and its attachments ({', '.join(newest.labels)})" if newest.labels else ""
    task.announce(Notice(f"The model did not get this message{attached}.", "info"))
    task.emit(MessageReturned(newest.message.text))


def add_to_turn(task: Task, message: UserMessage, pending: PendingApprovals) -> None:
    """It answers the task's question if one waits, and else goes to the model with the next results."""
    labels = _labels(message, task.workspace.files)
    if message.mode and message.mode != task.state.mode:
        task.append(ModeChanged(message.mode))
    if question := pending.open_question(task.id):
        task.append(MessageAccepted(message, "answer", labels))
        pending.reply(question, message.text)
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
    return tuple(filter(None, (_label(one, files) for one in message.attachments)))


def _label(attachment: Attachment, files: Files) -> str:
    match attachment:
        case Selection(text=text) | TextAttachment(text) if text == _WITHHELD:
            return ""
        case Selection(path, first, last):
            return one_line(files.label(files.entry(path))) + (
                f":{first}" if first == last else f":{first}-{last}"
            )
        case TextAttachment():
            return attachment.name
        case Image():
            return "image"
