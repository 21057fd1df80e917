"""What every provider offers, and the ways in which a request can fail."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from tenon.core.errors import EDIT_TOOL, Fix, TenonError
from tenon.core.events import Emit
from tenon.core.messages import Block, Message, Text, ToolCall, ToolSpec, Usage
from tenon.models.web_search import SearchFindings

Stop = Literal["end", "length", "refusal"]

CUT_OFF = "Your reply reached the output limit in the middle of this call, so it did not run."
CUT_OFF_ADVICE = (
    f"Send less at a time: create the file with its first part, then add the rest with {EDIT_TOOL}."
)


@dataclass(frozen=True)
class ModelRequest:
    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    max_tokens: int | None = None  # for the answer, without thinking; None: what the model sensibly allows
    quick: bool = False  # asked once and waited for: no thinking where that can be turned off, and no caching
    keeps_effort: bool = False  # although it is quick, the service's `effort` applies if one is set
    searches_web: bool = False  # The service gets its own search tool, and no other.


@dataclass(frozen=True)
class ModelReply:
    blocks: tuple[Block, ...]
    stop: Stop = "end"
    usage: Usage = field(default_factory=Usage)
    cost: float | None = None  # in US dollars, where the service says
    explanation: str = ""  # of a refusal
    restated: bool = False  # some of what streamed as text turned out to be thinking
    is_commentary: bool = False  # the model marked its last text as a remark on the way, and no answer
    limit_raised: bool = False  # it was cut off, and the next request will have more room
    findings: SearchFindings = field(default_factory=SearchFindings)
    searches: int = 0  # those that the service charges for
    paused: tuple[Block, ...] = ()  # If the service paused its search, it goes on once it gets these back.

    @property
    def is_cut_while_thinking(self) -> bool:
        has_text = any(isinstance(block, Text) and block.text.strip() for block in self.blocks)
        has_call = any(isinstance(block, ToolCall) for block in self.blocks)
        return self.stop == "length" and not (has_text or has_call)


@dataclass(frozen=True)
class TokenLimits:
    """A model's limits in tokens. A limit is None where the service does not tell it."""

    window: int | None = None
    output: int | None = None


class Model(Protocol):
    name: str

    async def limits(self) -> TokenLimits:
        """Return the limits, asking the service until it has answered. This never fails."""

    async def names(self) -> tuple[str, ...]:
        """Return the names of the models that the service lists. This never fails."""

    async def reply(self, request: ModelRequest, emit: Emit) -> ModelReply:
        """Make one attempt, emitting text, thinking and call progress as they stream. Cancelling hangs up."""

    async def close(self) -> None: ...


class ContextOverflowError(TenonError):
    """The request does not fit the model's window."""

    fixes: tuple[Fix, ...] = ("choose_model", "new_task")

    def __init__(self, reason: str, window: int | None = None) -> None:
        super().__init__(reason)
        self.window = window  # where the refusal tells it


class RequestRejectedError(TenonError):
    """The service will not take this request. The cause may lie in the history."""

    # Some services refuse an unknown model in this way too.
    fixes: tuple[Fix, ...] = ("choose_model", "open_settings", "continue")

    def __init__(self, reason: str) -> None:
        super().__init__(f"{reason} Check the settings and your account.")
        self.reason = reason


class TransientModelError(TenonError):
    """The same request may well succeed later."""

    fixes: tuple[Fix, ...] = ("continue", "choose_model")

    def __init__(
        self, reason: str, advice: str = "", *, wait: float | None = None, attempts: int = 8
    ) -> None:
        super().__init__(reason)
        self.advice = advice
        self.wait = wait  # as the service asked, in seconds
        self.attempts = attempts
