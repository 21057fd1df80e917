"""The one way to read and write a project's files: the editor owns open text, the disk owns the rest."""

import asyncio
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath
from typing import TypeVar
from weakref import WeakValueDictionary

from tenon.config.directories import data_dir
from tenon.core.editor import Buffer, Editor
from tenon.core.errors import ToolError
from tenon.core.language_servers import LanguageServers
from tenon.text.encoding import (
    Codec,
    EncodedText,
    decode,
    is_binary,
    is_plain_utf8_of,
    is_unsure,
    new_words_beyond_ascii,
)
from tenon.text.line_ends import same_lines
from tenon.workspace import disk
from tenon.workspace.confusable_names import as_spelt_on_disk, looks_like

T = TypeVar("T")

_LATIN1 = Codec("latin-1")
UNSURE_ENCODING = (
    "is not valid UTF-8, and Tenon is not sure of its encoding, so characters beyond ASCII may be misread "
    "and cannot be added."
)


class BinaryFileError(ToolError):
    pass


@dataclass(frozen=True)
class Snapshot:
    """A text file at one moment."""

    path: Path
    text: str | None  # None if there is no such file
    buffer: Buffer | None  # set when the text is a buffer's, which then takes any edit
    data: bytes | None  # what the disk holds
    codec: Codec
    lossless: bool  # whether the disk's text encodes back to `data`
    maybe_latin1: bool = False  # whether the editor may save it so, whatever `codec` could hold
    is_unsure: bool = False  # whether `codec` is a doubtful guess, so that only ASCII is safe to add


class Files:
    def __init__(self, root: Path, editor: Editor, *, project_root: Path | None = None) -> None:
        self.root = root
        self._project_root = project_root or root  # It differs if `root` is a worktree.
        self.editor = editor
        self.language_servers: LanguageServers = editor.language_servers  # A workspace adds Tenon's own.
        self._in_use = WeakValueDictionary[Path, Snapshot]()  # the newest, while anything holds it

    def resolve(self, name: str) -> Path:
        """Return the file that a name given by the model or the user leads to, through any links."""
        return Path(os.path.realpath(self._absolute(name)))

    def new_entry(self, name: str) -> Path:
        """Return the path for a name that is to be given to a file, and so counts as it is spelt."""
        meant = self.entry(name)
        spelt = PurePath(name).name
        if meant.name != spelt and looks_like(meant.name, spelt):
            return meant.with_name(spelt)
        return meant

    def entry(self, name: str) -> Path:
        """Resolve a name for moving or deleting, where a link stays a link."""
        path = self._absolute(name)
        return Path(os.path.realpath(path.parent), path.name) if path.is_symlink() else self.resolve(name)

    def aliases(self, name: str) -> tuple[Path, ...]:
        """Return the path as it was named, and where its links lead. Each may be secret or out of bounds."""
        named = Path(os.path.normpath(self._absolute(name)))
        inside = [named] if named.is_relative_to(self.root) else []
        return tuple(dict.fromkeys([*inside, self.entry(name), self.resolve(name)]))

    def label(self, path: Path) -> str:
        """Return the name by which the model and the user know the file."""
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()

    def is_unsaved(self, path: Path) -> bool:
        buffer = self.editor.buffer(path)
        return buffer is not None and buffer.unsaved

    def unsaved(self) -> list[Buffer]:
        return [buffer for buffer in self.editor.buffers() if buffer.unsaved]

    def stale_on_disk(self) -> list[Buffer]:
        """Return the buffers whose files a command would see in an older state."""
        return [buffer for buffer in self.unsaved() if not buffer.unnamed]

    async def read(self, path: Path, *, likely_text: str | None = None) -> Snapshot:
        """Read a file that may not exist yet.

        What it has in common with `likely_text`, or with a snapshot that is in use, takes no more memory.
        """
        snapshot = await self._read(path, likely_text)
        self._in_use[path] = snapshot
        return snapshot

    async def _read(self, path: Path, likely_text: str | None) -> Snapshot:
        await self.editor.load(path)
        on_disk = await self._reading(path, partial(_on_disk, path, self._in_use.get(path), likely_text))
        buffer = self.editor.buffer(path)
        if on_disk.data is not None and on_disk.text is None:
            if not (buffer and buffer.unsaved):
                size = len(on_disk.data)
                raise BinaryFileError(f"{self.label(path)} is a binary file of {size:,} bytes, not text.")
            return Snapshot(path, buffer.text, buffer, on_disk.data, on_disk.codec, on_disk.lossless)
        if buffer and (buffer.unsaved or self._mirrors(buffer, on_disk.text)):
            return await self._in_buffer(buffer, on_disk)
        if buffer and self.editor.capabilities_for(path).saves_edits:
            # The user's own save can reach the disk before their keys reach Tenon.
            await self.editor.sync_files([path])
            synced = self.editor.buffer(path)
            if synced and synced.version != buffer.version:
                return await self.read(path)
        return on_disk

    async def _in_buffer(self, buffer: Buffer, on_disk: Snapshot) -> Snapshot:
        path = on_disk.path
        codec = on_disk.codec
        fits = codec == Codec() or await asyncio.to_thread(_holds, codec, buffer.text)
        # Neovim reads all that is not Unicode as Latin-1, and saves other characters as "¿".
        is_safe = self.editor.capabilities_for(path).checks_encoding or codec.name.startswith("utf")
        maybe_latin1 = not is_safe and await asyncio.to_thread(_holds, _LATIN1, buffer.text)
        if not (on_disk.lossless and fits):
            # The editor reads the file in another way, and saving is its matter.
            codec = Codec()
        return Snapshot(
            path, buffer.text, buffer, on_disk.data, codec, lossless=True, maybe_latin1=maybe_latin1
        )

    async def text(self, path: Path) -> str:
        """Return the text of a file that must exist."""
        text = (await self.read(path)).text
        if text is None:
            raise self.missing(path)
        return text

    async def read_bytes(self, path: Path) -> bytes | None:
        """Return what the disk holds, for formats that no buffer stands for."""
        return await self._reading(path, partial(disk.read_file, path))

    async def _reading(self, path: Path, work: Callable[[], T]) -> T:
        try:
            return await asyncio.to_thread(work)
        except OSError as error:
            raise ToolError(f"Cannot read {self.label(path)}: {error.strerror}.") from None

    def missing(self, path: Path) -> ToolError:
        return ToolError(
            f"{self.label(path)} does not exist.", advice="To find it, use list_files with a pattern."
        )

    def encode(self, snapshot: Snapshot, text: str) -> bytes:
        """Return the bytes that the file would hold, and refuse whatever would damage it."""
        return self.encode_in_pieces(snapshot, text).codec.encode(text)

    def encode_in_pieces(self, snapshot: Snapshot, text: str) -> EncodedText:
        """Do as `encode`, but never hold all the bytes at once."""
        encoded = EncodedText(text, snapshot.codec)
        name = self.label(snapshot.path)
        encoding = snapshot.codec.name
        if not snapshot.lossless:
            raise ToolError(
                f"{name} was not changed: it is not valid {encoding} throughout, so an edit would damage "
                "other bytes.",
                advice="Ask the user to save it in one encoding.",
            )
        added = new_words_beyond_ascii(snapshot.text or "", text) if snapshot.is_unsure else None
        if added:
            cause = f"{name} {UNSURE_ENCODING}"
            raise ToolError(
                f"This edit failed, since the edit adds {min(added)!r}. {cause} "
                "Use an escape, or ask the user to convert the file to UTF-8.",
                for_user=f"Not changed: {cause} Convert it to UTF-8.",
            )
        try:
            if snapshot.maybe_latin1:
                _LATIN1.encode(text)
            for _ in encoded:  # Making the pieces finds a character that the codec lacks.
                pass
        except UnicodeEncodeError as error:
            encoding = "Latin-1" if snapshot.maybe_latin1 else encoding
            character = error.object[error.start]
            raise ToolError(
                f"{name} was not changed: its encoding, {encoding}, cannot hold {character!r}.",
                advice="Use an escape or another character, or ask the user to convert the file.",
            ) from None
        return encoded

    async def write(self, snapshot: Snapshot, text: str) -> bool:
        """Write the text. Return False, with nothing changed, if the file has moved on since the snapshot."""
        data = self.encode_in_pieces(snapshot, text)
        if snapshot.buffer:
            return await self.editor.apply(snapshot.buffer, text)
        path = snapshot.path
        if self.is_unsaved(path):
            return False
        try:
            written = await asyncio.to_thread(disk.replace_file, path, snapshot.data, data)
        except OSError as error:
            raise ToolError(f"Cannot write {self.label(path)}: {error.strerror}. It is unchanged.") from None
        if written:
            await self.editor.reload([path])
        return written

    def _absolute(self, name: str) -> Path:
        if "\0" in name:
            raise ToolError("A path cannot hold a NUL character.")
        try:
            os.fsencode(name)
        except UnicodeEncodeError as error:
            raise ToolError(
                f"{name!a} is no file name in this system's encoding, {error.encoding}.",
                advice="If the name is right, ask the user to start Tenon in a UTF-8 locale.",
            ) from None
        path = self.root / os.path.expanduser(name) if name.startswith("~/") else self.root / name
        first, _, rest = name.partition("/")
        folder = self.editor.folders().get(first)
        if folder and not os.path.lexists(self.root / first):
            path = folder / rest
        path = self.in_worktree(path)
        return path if self.editor.buffer(path) else as_spelt_on_disk(path)

    def in_worktree(self, path: Path) -> Path:
        """Take a path into the user's own folder to mean the worktree's file. Output often shows such."""
        if self.root == self._project_root:
            return path
        named = Path(os.path.normpath(path))
        if named.is_relative_to(data_dir()):  # That has the worktrees, and may lie in the project.
            return path
        # The project's folder may be reached through a link, as /tmp is on macOS.
        for spelling in (
            named,
            Path(os.path.realpath(named.parent), named.name),
            Path(os.path.realpath(named)),
        ):
            if spelling.is_relative_to(self._project_root):
                return self.root / spelling.relative_to(self._project_root)
        return path

    def _mirrors(self, buffer: Buffer, on_disk: str | None) -> bool:
        # Saving the edit would also save whatever the editor changed on loading the file.
        if on_disk is None or self.editor.capabilities_for(buffer.path).saves_edits:
            return buffer.text == on_disk
        return same_lines(buffer.text, on_disk)


def _holds(codec: Codec, text: str) -> bool:
    return text.encode(codec.name, "replace").decode(codec.name, "replace") == text


def _on_disk(path: Path, earlier: Snapshot | None, likely_text: str | None) -> Snapshot:
    """Read a file from the disk, so call this in a thread. A binary file has data but no text."""
    if earlier and not disk.holds(path, earlier.data):
        earlier = None
    if earlier and not earlier.buffer:
        return earlier
    data = earlier.data if earlier else disk.read_file(path)
    if data is None or is_binary(data):
        return Snapshot(path, None, None, data, Codec(), lossless=True)
    if likely_text is not None and is_plain_utf8_of(data, likely_text):
        return Snapshot(path, likely_text, None, data, Codec(), lossless=True)
    text, codec = decode(data)
    if text == likely_text:
        text = likely_text
    is_sound_utf8 = codec == Codec() and "\ufffd" not in text
    lossless = is_sound_utf8 or codec.bom + text.encode(codec.name, "replace") == data
    return Snapshot(path, text, None, data, codec, lossless, is_unsure=is_unsure(data, codec))
