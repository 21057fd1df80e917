"""The earlier states of a task that a rewind, or its redo, goes back to."""

from dataclasses import dataclass

from tenon.core.events import Event, Mode, UserMessageEvent
from tenon.core.user_message import UserMessage
from tenon.task.conversation import Conversation, ModelContext
from tenon.task.records import MessageAccepted


@dataclass(frozen=True, kw_only=True)
class RewindPoint:
    """The state just before the model got a message, to rewind to."""

    number: int  # of its turn among all turns, as the ledger counts
    message: UserMessage
    mode: Mode
    context: ModelContext
    conversation: Conversation
    queued: int = 0  # the number of a message that was sent during the turn
    change_count: int = 0  # how many of the turn's records of changes came before it
    command_count: int = 0  # how many background commands the task had started by then


@dataclass(frozen=True, kw_only=True)
class TurnMark(RewindPoint):
    """The point at which a turn began."""

    event_count: int  # how many events came before it


@dataclass(frozen=True)
class Rewind:
    """The state just before a rewind, which a redo brings back."""

    undid: bool  # whether the rewind undid changes to files too
    undo_count: int  # how many undos were in force after the rewind
    context: ModelContext
    conversation: Conversation
    events: list[Event]
    timeline: list[TurnMark]
    inbox: list[MessageAccepted]
    queued: list[UserMessageEvent]
    waiting_messages: dict[int, MessageAccepted]
