"""The parts of a task's state that are saved and restored, by a rewind or after a refused request.

A copy shares its records and messages with the original. They never change, and a provider knows a message
by its identity.
"""

from dataclasses import dataclass, field, replace
from pathlib import Path

from tenon.core.events import Mode, TurnEnded, UsageEvent
from tenon.core.messages import Block, Image, Message, OpaqueBlock, Text, Thinking, ToolCall, ToolResult
from tenon.models.tokens import tokens_of
from tenon.task.records import ContextReset, ReceivedFromModel, SentToModel
from tenon.task.seen_files import SeenText
from tenon.workspace.text_version import TextVersion


@dataclass(frozen=True)
class AnsweredCall:
    """A call with its result, which is one `ToolResult` or, in the XML format, a `Text` and its images."""

    call: ToolCall
    sent: SentToModel

    @property
    def text(self) -> str:
        return "".join(block.text for block in self.sent.blocks if isinstance(block, Text | ToolResult))

    @property
    def images(self) -> tuple[Image, ...]:
        first, *others = self.sent.blocks
        if isinstance(first, ToolResult):
            return first.images
        return tuple(block for block in others if isinstance(block, Image))

    def replaced_by(self, note: str) -> Block:
        first = self.sent.blocks[0]
        if isinstance(first, ToolResult):
            return replace(first, text=note, images=())
        heading, _, _ = self.text.partition("\n")
        return Text(f"{heading}\n{note}")


@dataclass
class ModelContext:
    """What the model has been told since the last `ContextReset`."""

    setup: ContextReset | None = None
    messages: list[Message] = field(default_factory=list)
    tokens: int = 0  # in the next request
    last_reply: ReceivedFromModel | None = None
    unanswered: list[SentToModel] = field(default_factory=list)  # results and attachments since that reply
    results: dict[str, AnsweredCall] = field(default_factory=dict)  # those in `messages`, by call id
    sections: dict[str, str] = field(default_factory=dict)  # digests of the environment details and rules
    seen: dict[Path, SeenText] = field(default_factory=dict)

    def copy(self) -> "ModelContext":
        return replace(
            self,
            messages=list(self.messages),
            unanswered=list(self.unanswered),
            results=dict(self.results),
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

    def drop_results(self, notes: dict[str, str]) -> None:
        """Put each note in the place of its call's result."""
        # Two results may be equal, so blocks are told apart by their identity.
        replacements: dict[int, tuple[Block, ...]] = {}
        for call_id in notes.keys() & self.results.keys():
            result = self.results.pop(call_id)
            replacements |= {id(block): () for block in result.sent.blocks}
            replacements[id(result.sent.blocks[0])] = (result.replaced_by(notes[call_id]),)
        for index, message in enumerate(self.messages):
            blocks: list[Block] = []
            for block in message.blocks:
                if not _is_bound_to_history(block):
                    blocks += replacements.get(id(block), (block,))
            self.tokens += tokens_of(blocks) - tokens_of(message.blocks)
            self.messages[index] = Message(message.role, tuple(blocks))
        # The service's count may be below the estimate of what went.
        self.tokens = max(self.tokens, 0)


def _is_bound_to_history(block: Block) -> bool:
    """Return whether this is Claude's thinking, which is refused once anything before it has changed.

    Other models' reasoning is not bound in that way, and some services refuse a history without it.
    """
    if isinstance(block, OpaqueBlock):
        formats = (str(detail.get("format")) for detail in block.raw.get("reasoning_details") or ())
        return block.raw.get("type") == "redacted_thinking" or any("anthropic" in name for name in formats)
    return isinstance(block, Thinking) and bool(block.signature)


@dataclass
class Conversation:
    """What outlasts a `ContextReset`, but is taken back by a rewind."""

    user_messages: list[str] = field(default_factory=list)  # with the answers to the model's questions
    todos: str = ""
    touched: dict[Path, None] = field(default_factory=dict)  # the paths that calls and mentions named
    last_usage: UsageEvent | None = None
    last_ending: TurnEnded | None = None
    ended_in: Mode = "act"  # the task's mode at that ending
    checked_text: TextVersion | None = None  # of the newest receipt with checks, until that is stale

    def copy(self) -> "Conversation":
        return replace(self, user_messages=list(self.user_messages), touched=dict(self.touched))
