"""The parts of a task's state that are saved and restored, by a rewind or after a refused request.

A copy shares its records and messages with the original. They never change, and a provider knows a message
by its identity.
"""

from dataclasses import dataclass, field, replace
from pathlib import Path

from tenon.core.events import TurnEnded, UsageEvent
from tenon.core.messages import Block, Message
from tenon.models.tokens import tokens_of
from tenon.task.records import ContextReset, ReceivedFromModel, SentToModel
from tenon.task.seen_files import SeenText


@dataclass
class ModelContext:
    """What the model has been told since the last `ContextReset`."""

    setup: ContextReset | None = None
    messages: list[Message] = field(default_factory=list)
    tokens: int = 0  # in the next request
    last_reply: ReceivedFromModel | None = None
    unanswered: list[SentToModel] = field(default_factory=list)  # results and attachments since that reply
    sections: dict[str, str] = field(default_factory=dict)  # digests of the environment details and rules
    seen: dict[Path, SeenText] = field(default_factory=dict)

    def copy(self) -> "ModelContext":
        return replace(
            self,
            messages=list(self.messages),
            unanswered=list(self.unanswered),
            sections=dict(self.sections),
            seen=dict(self.seen),
        )

    def add_user_blocks(self, blocks: tuple[Block, ...]) -> None:
        """Add the blocks to the last message if that is the user's, and as a new message otherwise."""
        self.tokens += tokens_of(blocks)
        if self.messages and self.messages[-1].role == "user":
            blocks = self.messages.pop().blocks + blocks
        if blocks:
            self.messages.append(Message("user", blocks))


@dataclass
class Conversation:
    """What outlasts a `ContextReset`, but is taken back by a rewind."""

    user_messages: list[str] = field(default_factory=list)  # with the answers to the model's questions
    todos: str = ""
    touched: dict[Path, None] = field(default_factory=dict)  # the paths that calls and mentions named
    last_usage: UsageEvent | None = None
    last_ending: TurnEnded | None = None

    def copy(self) -> "Conversation":
        return replace(self, user_messages=list(self.user_messages), touched=dict(self.touched))
