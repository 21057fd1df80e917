"""What a server offers and gives back, free of the `mcp` package's types."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from tenon.core.messages import Image


@dataclass(frozen=True)
class McpTool:
    description: str
    schema: Mapping[str, Any]
    runs_as_task: bool = False  # The server takes a call only as an MCP task.


@dataclass(frozen=True)
class McpPrompt:
    description: str
    arguments: Mapping[str, bool]  # whether each is required


@dataclass(frozen=True)
class ServerFeatures:
    instructions: str = ""
    tools: Mapping[str, McpTool] = field(default_factory=dict)
    resources: Mapping[str, str] = field(default_factory=dict)  # descriptions by URI or URI template
    prompts: Mapping[str, McpPrompt] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()  # about entries that were left out


@dataclass(frozen=True)
class McpResult:
    text: str
    images: tuple[Image, ...] = ()
    is_error: bool = False
    left_out: tuple[str, ...] = ()  # what the text says in place of each part that no model takes


Ask = Callable[[str, tuple[str, ...]], Awaitable[str]]


@dataclass(frozen=True)
class RequestCallbacks:
    """How a server reaches the user during a request."""

    progress: Callable[[str], None] | None = None
    ask: Ask | None = None  # None if nobody is there
