"""What suggestions need from an editor's front end."""

import asyncio
from collections.abc import Coroutine, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeVar

from tenon.agent.agent import Agent
from tenon.text.recent_edits import RecentEdit

T = TypeVar("T")


class OpenBuffer(Protocol):
    """A buffer in the editor. The same object changes as the user types."""

    uri: str
    path: Path  # with links resolved
    language: str
    version: int
    touched: float  # when it last changed, by the monotonic clock
    is_task: bool  # a document of Tenon's own

    @property
    def text(self) -> str: ...
    @property
    def line_count(self) -> int: ...
    def lines(self) -> list[str]: ...


class SuggestionHost(Protocol):
    def buffers(self) -> Mapping[str, OpenBuffer]:
        """Return the open buffers by URI."""

    def recent_edits(self) -> Sequence[RecentEdit]: ...

    def cells_above(self, uri: str) -> Sequence[OpenBuffer]:
        """Return the cells before this one in its notebook. A file has none."""

    def opened_as(self, uri: str) -> Path | None:
        """Return the path by which the editor opened a file, which may be a link."""

    def diagnostics(self, uri: str, lines: range) -> list[tuple[str, str]]:
        """Return the diagnostics in these lines, each as the text of its line and its message."""

    async def agent_for(self, uri: str) -> Agent: ...
    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]: ...
    def show(self, message: str) -> None: ...
    def warn(self, message: str) -> None: ...
