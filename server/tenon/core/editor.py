"""What Tenon needs from an editor."""

import asyncio
import random
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Literal


@dataclass(frozen=True)
class Buffer:
    path: Path  # absolute, with links resolved
    text: str
    version: int
    unsaved: bool
    saved_at: float = 0.0  # when it last became the same as its file, by the wall clock
    unnamed: bool = False  # it has no file yet, and its path is made up
    file_time: int = 0  # of its file, in nanoseconds, when the editor last opened or saved that


@dataclass(frozen=True)
class SourceLocation:
    path: Path
    line: int  # from 1
    column: int = 0  # from 0, in UTF-16 code units


@dataclass(frozen=True)
class EditorDiagnostic:
    """A diagnostic from one of the user's own language servers."""

    path: Path
    line: int  # from 1
    severity: str
    message: str
    source: str


@dataclass(frozen=True)
class EditorView:
    visible: tuple[Path, ...] = ()
    tabs: tuple[Path, ...] = ()
    cursor: SourceLocation | None = None


@dataclass(frozen=True)
class Capabilities:
    buffers: bool = False  # it has open documents
    saves_edits: bool = False  # it saves an edit to a buffer that had nothing unsaved
    checks_encoding: bool = False  # it refuses text that the buffer's encoding cannot hold
    follows_moves: bool = False  # a buffer goes with its file, unsaved text and all
    language_servers: bool = False  # it passes on diagnostics, definitions, references and renames
    tells_when_asked: bool = False  # it reports no buffer of its own accord


class Editor:
    """As it stands, this is the terminal: no buffers and nothing to see. The language server extends it."""

    name = ""
    capabilities = Capabilities()
    keys: Mapping[tuple[str, str], str] = MappingProxyType({})  # from its secret storage, by provider and URL

    def buffer(self, path: Path) -> Buffer | None:
        return None

    def buffers(self) -> Sequence[Buffer]:
        return ()

    def view(self) -> EditorView:
        return EditorView()

    def folders(self) -> Mapping[str, Path]:
        """A workspace's folders by the names that the editor shows, if it has several."""
        return {}

    def uri(self, path: Path) -> str:
        return path.as_uri()

    async def load(self, path: Path) -> None:
        """Before a file is used: for an editor that tells of a buffer only when it is asked."""

    async def load_after_change(self, path: Path, earlier: str) -> None:
        """Like `load`, for a file that held this text until a command changed it."""

    async def sync(self) -> None:
        """Returns once the buffers here are as current as the editor can make them."""

    async def wait_until(self, condition: Callable[[], bool]) -> None:
        """Checks the condition whenever a buffer changes, is saved or is closed."""
        if not condition():
            await asyncio.Event().wait()

    async def reports_taken(self) -> None:
        """Returns once running commands' journals know of every save that the editor has reported."""

    async def await_pause(self, path: Path) -> None:
        """After an edit came too late: waits a short while, or until the user stops typing in this file."""
        await asyncio.sleep(random.uniform(0, 0.05))  # so that two Tenons do not collide again

    async def apply(self, buffer: Buffer, text: str) -> bool:
        """Changes the buffer to `text`. False, with nothing changed, if the user typed first."""
        raise NotImplementedError

    async def reload(self, paths: Sequence[Path]) -> None:
        """These files changed on disk under buffers that have no unsaved text."""

    async def move(self, source: Path, target: Path) -> None:
        """The file has moved on disk: its buffer follows, with any unsaved text."""

    def problems(self) -> dict[Path, list[EditorDiagnostic]]:
        """For each file that has been reported on, even if it has none."""
        return {}

    async def diagnose(self, path: Path) -> bool:
        """Has the editor's language servers look at a file. False if none will."""
        return False

    async def await_problems(self, paths: Collection[Path]) -> None:
        """Waits a short while for reports on these files as they are now."""

    async def navigate(
        self, kind: Literal["definition", "references"], place: SourceLocation
    ) -> list[SourceLocation] | None:
        """None if no language server can answer."""
        return None

    async def rename(self, place: SourceLocation, name: str) -> dict[Path, Callable[[str], str]] | None:
        """For each file, what the rename makes of its text. Changes nothing."""
        return None
