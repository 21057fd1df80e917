"""The conversation, in a shape that belongs to no provider. The task log stores these as they are."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Text:
    text: str
    type: Literal["text"] = "text"


@dataclass(frozen=True)
class Image:
    media_type: str
    data: str  # base64
    type: Literal["image"] = "image"


@dataclass(frozen=True)
class Thinking:
    text: str
    signature: str = ""
    type: Literal["thinking"] = "thinking"


@dataclass(frozen=True)
class OpaqueBlock:
    """A block that only its provider understands, such as redacted thinking. It is replayed unchanged."""

    raw: dict[str, Any]
    type: Literal["opaque"] = "opaque"


@dataclass(frozen=True)
class ToolCall:
    """One call, whether it came natively or as XML."""

    id: str
    name: str
    arguments: dict[str, Any]
    fault: str = ""  # why it must not run: it was cut off, or its arguments were not JSON
    fault_advice: str = ""  # what the model can do about that
    type: Literal["call"] = "call"


@dataclass(frozen=True)
class ToolResult:
    call_id: str
    text: str
    is_error: bool = False
    images: tuple[Image, ...] = ()
    type: Literal["result"] = "result"


Block = Text | Image | Thinking | OpaqueBlock | ToolCall | ToolResult


@dataclass(frozen=True, eq=False)
class Message:
    """One message. It is compared by identity, so that a provider can remember its encoding."""

    role: Literal["user", "assistant"]
    blocks: tuple[Block, ...]


@dataclass(frozen=True)
class ToolSpec:
    """A tool as the model is told of it. Both tool formats are made from this."""

    name: str
    description: str
    parameters: dict[str, Any] = field(default_factory=dict)  # a JSON Schema of an object
    # This is kept with the task, since signed thinking is bound to the tools as they were sent.
    streams: bool = False


@dataclass(frozen=True)
class Usage:
    """Tokens. `input` leaves out those read from or written to the cache."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input + other.input,
            self.output + other.output,
            self.cache_read + other.cache_read,
            self.cache_write + other.cache_write,
        )

    @property
    def total(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write
