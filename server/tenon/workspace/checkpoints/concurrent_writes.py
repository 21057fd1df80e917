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


async def note_writes(
    store: CheckpointStore, writes: Sequence[tuple[Path, FileVersion | None]], but: Journal | None = None
) -> None:
    """A task's own. The versions are in this store."""
    for journal in open_journals() if writes else ():
        for path, version in writes if journal != but else ():
            if journal.covers(path):
                if journal.root != store.root and (content := await store.get(version)):
                    await _keep(journal, content.data)
                journal.note(path, version.blob if version else None)


def note_buffer_edit(path: Path, version: FileVersion | None) -> None:
    """The editor may save it at once, and not report that."""
    for journal in open_journals():
        if version and journal.covers(path):
            journal.expect(path, version.blob)


async def note_save(path: Path, text: str | None, *, late: bool = True) -> None:
    """The user saved this text in an editor. By now the file may hold a later save."""
    journals = [journal for journal in open_journals(late=late) if journal.covers(path)]
    if not journals:
        return
    try:
        versions = await asyncio.to_thread(_as_saved, path, text)
    except (OSError, ToolError):
        versions = []
    for journal in journals:
        blobs = [await _keep(journal, data) for data in versions]
        if blobs and all(blobs):
            for blob in blobs:
                journal.note(path, blob)
            journal.mark(path, "saved")
        else:
            journal.mark(path, "came")


async def note_unreported_save(path: Path, data: bytes) -> None:
    """The file was seen to hold these bytes. What an editor has reported is better evidence."""
    for journal in open_journals():
        if not journal.covers(path) or journal.read().has(path.relative_to(journal.root).as_posix(), "saved"):
            continue
        if blob := await _keep(journal, data):
            journal.note(path, blob)
            journal.mark(path, "saved")


def note_marks(paths: Iterable[Path], mark: Mark, *, late: bool) -> None:
    """Files or folders were made, moved or deleted."""
    journals = open_journals(late=late)
    for path in paths:
        for journal in journals:
            if journal.covers(path):
                journal.mark(path, mark)


def _as_saved(path: Path, text: str | None) -> list[bytes]:
    """What the save put on the disk: the text in the file's encoding, and what the file holds now."""
    data = disk.read_file(path)
    if data is None or text is None:
        return [] if data is None else [data]
    with contextlib.suppress(UnicodeError):
        if (meant := decode(data)[1].encode(text)) != data:
            return [meant, data]
    return [data]


async def _keep(journal: Journal, data: bytes) -> str | None:
    """The command may change the file further, and its undo then needs these bytes."""
    with contextlib.suppress(TenonError, OSError):
        return await CheckpointStore(journal.root).put_bytes(data)
    return None
