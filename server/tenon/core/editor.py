"""What Tenon needs from an editor."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Buffer:
    path: Path  # absolute, with links resolved
    text: str
    version: int
    unsaved: bool
    saved_at: float = 0.0  # when it last became the same as its file, by the wall clock
    unnamed: bool = False  # it has no file yet, and its path is made up


@dataclass(frozen=True)
class Selection:
    path: Path
    first_line: int  # from 1, both ends included
    last_line: int
    text: str


@dataclass(frozen=True)
class View:
    visible: tuple[Path, ...] = ()
    tabs: tuple[Path, ...] = ()


class Editor:
    """As it stands, this is the terminal: no buffers and nothing to see. The language server extends it."""

    name = ""
    has_plugin = False

    def buffer(self, path: Path) -> Buffer | None:
        return None

    def buffers(self) -> Sequence[Buffer]:
        return ()

    def view(self) -> View:
        return View()

    def uri(self, path: Path) -> str:
        return path.as_uri()

    async def sync(self) -> None:
        """Returns once the buffers here are as current as the editor can make them."""

    async def wait_until(self, condition: Callable[[], bool]) -> None:
        """Checks the condition whenever a buffer changes, is saved or is closed."""
        if not condition():
            await asyncio.Event().wait()

    async def apply(self, buffer: Buffer, text: str) -> bool:
        """Changes the buffer to `text`. False, with nothing changed, if the user typed first."""
        raise NotImplementedError

    async def reload(self, paths: Sequence[Path]) -> None:
        """These files changed on disk under buffers that have no unsaved text."""

    async def move(self, source: Path, target: Path) -> None:
        """The file has moved on disk: its buffer follows, with any unsaved text."""
