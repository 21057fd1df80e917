"""Tells running commands' journals of writes that are not theirs, so that their undo leaves those alone."""

import asyncio
import contextlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from tenon.core.errors import TenonError, ToolError
from tenon.text.encoding import decode
from tenon.workspace import disk
from tenon.workspace.checkpoints.changes import FileVersion
from tenon.workspace.checkpoints.journals import Journal, Mark, open_journals
from tenon.workspace.checkpoints.store import CheckpointStore

Writes = Sequence[tuple[Path, FileVersion | None]]


async def note_writes(store: CheckpointStore, writes: Writes, *, excluding: Journal | None = None) -> None:
    """Note a task's own writes, whose versions are in this store, in every journal but `excluding`."""
    if writes:
        await _note_in([journal for journal in open_journals() if journal != excluding], store, writes)


async def note_for_later_commands(store: CheckpointStore, writes: Writes, earlier: list[Journal]) -> None:
    """Note finished writes for the commands that began during them, and so missed the note made beforehand.

    `earlier` is what `open_journals(late=True)` gave before that note.
    """
    await _note_in([journal for journal in open_journals(late=True) if journal not in earlier], store, writes)


async def _note_in(journals: list[Journal], store: CheckpointStore, writes: Writes) -> None:
    for journal in journals:
        for path, version in writes:
            if not journal.covers(path):
                continue
            if journal.root != store.root:
                content = await store.get(version)
                if content:
                    await _store_bytes(journal, content.data)
            journal.note(path, version.blob if version else None)


def note_buffer_edit(path: Path, version: FileVersion | None) -> None:
    """Note an edit to a buffer, which the editor may save at once without reporting that."""
    for journal in open_journals():
        if version and journal.covers(path):
            journal.expect(path, version.blob)


async def note_save(path: Path, text: str | None, *, late: bool = True) -> None:
    """Note that the user saved this text in an editor. By now the file may hold a later save."""
    journals = [journal for journal in open_journals(late=late) if journal.covers(path)]
    if not journals:
        return
    try:
        versions = await asyncio.to_thread(_as_saved, path, text)
    except (OSError, ToolError):
        versions = []
    for journal in journals:
        blobs = [await _store_bytes(journal, data) for data in versions]
        if blobs and all(blobs):
            for blob in blobs:
                journal.note(path, blob)
            journal.mark(path, "saved")
        else:
            journal.mark(path, "came")


async def note_unreported_save(path: Path, data: bytes) -> None:
    """Note that the file was seen to hold these bytes, unless an editor has reported a save of it."""
    for journal in open_journals():
        if not journal.covers(path):
            continue
        if journal.read().has(journal.name_of(path), "saved"):
            continue  # An editor's report is better evidence.
        blob = await _store_bytes(journal, data)
        if blob:
            journal.note(path, blob)
            journal.mark(path, "saved")


def note_marks(paths: Iterable[Path], mark: Mark, *, late: bool) -> None:
    """Note that files or folders were made, moved or deleted."""
    journals = open_journals(late=late)
    for path in paths:
        for journal in journals:
            if journal.covers(path):
                journal.mark(path, mark)


def _as_saved(path: Path, text: str | None) -> list[bytes]:
    """Return what the save may have written: the text in the file's encoding, and the file's bytes now."""
    data = disk.read_file(path)
    if data is None:
        return []
    if text is None:
        return [data]
    with contextlib.suppress(UnicodeError):
        _, codec = decode(data)
        encoded_text = codec.encode(text)
        if encoded_text != data:
            return [encoded_text, data]
    return [data]


async def _store_bytes(journal: Journal, data: bytes) -> str | None:
    """Store the bytes and return their blob. If the command changes the file further, undo needs them."""
    with contextlib.suppress(TenonError, OSError):
        return await CheckpointStore(journal.root).put_bytes(data)
    return None
