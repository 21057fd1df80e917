"""What Tenon needs from an editor."""

import asyncio
import random
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType

from tenon.core.errors import ToolError
from tenon.core.language_servers import LanguageServers, SourceLocation
from tenon.core.user_message import Selection


class UnconfirmedEditError(ToolError):
    """Tenon has stopped waiting for an editor, which may still make the change."""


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
class EditorView:
    visible: tuple[Path, ...] = ()
    tabs: tuple[Path, ...] = ()
    cursor: SourceLocation | None = None


@dataclass(frozen=True)
class UserEdit:
    """The user has made the `old` lines into the `new` ones, which now begin at `line`, counted from 1."""

    path: Path
    line: int
    old: tuple[str, ...]
    new: tuple[str, ...]


@dataclass(frozen=True)
class Capabilities:
    buffers: bool = False  # it has open documents
    saves_edits: bool = False  # it saves an edit to a buffer that had nothing unsaved
    checks_encoding: bool = False  # it refuses text that the buffer's encoding cannot hold
    follows_moves: bool = False  # a buffer goes with its file, unsaved text and all
    tells_when_asked: bool = False  # it reports no buffer of its own accord


class Editor:
    """This base class stands for having no editor: no buffers and nothing to see. Front ends extend it."""

    name = ""
    process_id: int | None = None
    relay_id = 0  # the process of `tenon serve`, which lives as long as the editor does, if there is one
    used_at = 0.0  # when its user last did something in it, by the wall clock
    on_close: Callable[[Sequence[Buffer]], None] | None = None  # which the server sets
    capabilities = Capabilities()
    language_servers = LanguageServers()
    keys: Mapping[tuple[str, str], str] = MappingProxyType({})  # from its secret storage, by provider and URL

    def capabilities_for(self, path: Path) -> Capabilities:
        """Return what can be done with this file's buffer. It varies where several editors act as one."""
        return self.capabilities

    def buffer(self, path: Path) -> Buffer | None:
        return None

    def buffers(self) -> Sequence[Buffer]:
        return ()

    def view(self) -> EditorView:
        return EditorView()

    def selection(self) -> Selection | None:
        return None

    def user_edits(self) -> Sequence[UserEdit]:
        """Return the user's last edits in the open buffers, oldest first."""
        return ()

    def folders(self) -> Mapping[str, Path]:
        """Return the open folders by the names that the editor shows, if it has several."""
        return {}

    def uri(self, path: Path) -> str:
        return path.as_uri()

    def require_one_text(self, path: Path) -> None:
        """Raise `ToolError` if several editors act as one, and hold different unsaved text of this file."""

    def holder_id(self, path: Path) -> int:
        """Return the `relay_id` of the editor that holds this file."""
        return self.relay_id

    def has_closed(self, path: Path, holder_id: int) -> bool:
        """Tell whether that editor is known to have ended, or to have this file open no longer."""
        return False

    def announce_use(self) -> None:
        """Tell a user who has no editor of their own which editors their turn uses, once for each."""

    async def load(self, path: Path) -> None:
        """Fetch a file's buffer before it is used, from an editor that tells of one only when asked."""

    async def load_after_change(self, path: Path, earlier: str) -> None:
        """Do what `load` does, for a file that held the text `earlier` until a command changed it."""

    async def sync(self) -> None:
        """Return once the buffers here are as current as the editor can make them."""

    async def sync_files(self, paths: Collection[Path]) -> None:
        """Sync before these files are changed. Whichever editor holds one is waited for, even a slow one."""
        await self.sync()

    async def wait_until(self, condition: Callable[[], bool]) -> None:
        """Return once the condition holds. It is checked whenever a buffer changes, is saved or is closed."""
        if not condition():
            await asyncio.Event().wait()

    async def reports_taken(self) -> None:
        """Return once the journals of running commands know of every save that the editor has reported."""

    async def await_pause(self, path: Path) -> None:
        """Wait a short while, or until the user stops typing in this file, before an edit is tried again."""
        # The wait is random, so that two Tenons do not collide again.
        await asyncio.sleep(random.uniform(0, 0.05))

    async def apply(self, buffer: Buffer, text: str) -> bool:
        """Change the buffer to `text`. Return False, with nothing changed, if the user typed first."""
        raise NotImplementedError

    async def reload(self, paths: Sequence[Path]) -> None:
        """Reload these files, which changed on disk under buffers that have no unsaved text."""

    async def prepare_move(self, source: Path) -> None:
        """Wait for a running save of this file, which is about to move."""

    async def move(self, source: Path, target: Path) -> None:
        """Have a buffer, with any unsaved text, follow its file, which has moved on disk."""
