"""One append-only file of JSON Lines for each task."""

import contextlib
import json
import os
import re
from functools import cache
from pathlib import Path
from typing import Annotated, BinaryIO, get_args

import filelock
from pydantic import Field, TypeAdapter

from tenon.config.directories import make_private_dir
from tenon.core.errors import TenonError
from tenon.core.events import DownloadProgress, Event, HistoryInvalidated, MessageReturned
from tenon.task.migration import migrate
from tenon.task.records import (
    FORMAT_VERSION,
    ChangesAmended,
    CommandBegan,
    ContextReset,
    EditBegan,
    FilesChanged,
    FormatUpgraded,
    LogHeader,
    ReceivedFromModel,
    Record,
    Redone,
    RevertBegan,
    Undone,
)
from tenon.workspace.checkpoints.changes import FileChange
from tenon.workspace.checkpoints.command_watcher import FolderBaseline

_ID = re.compile("[0-9a-f]{1,64}")
_KNOWN_TYPES = {kind.type for kind in get_args(Record)}


class TaskLog:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = filelock.FileLock(path.with_suffix(".lock"), thread_local=False)
        self._file: BinaryIO | None = None
        self._offset = 0
        self._lines = 0
        self._has_setup = False
        self._version = FORMAT_VERSION
        self.is_newer = False  # than this Tenon, which then reads only its events and must not write it

    def read_new(self) -> list[Record]:
        """What was appended since this object last read or wrote. A torn last line is not part of the log."""
        try:
            with self.path.open("rb") as file:
                file.seek(self._offset)
                *lines, _torn = file.read().split(b"\n")
        except FileNotFoundError:
            return []
        records = [self._parse(line, number) for number, line in enumerate(lines, self._lines + 1)]
        self._offset += sum(map(len, lines)) + len(lines)
        self._lines += len(lines)
        return [record for record in records if record]

    def has_grown(self) -> bool:
        try:
            return self.path.stat().st_size > self._offset
        except OSError:
            return False

    def acquire(self) -> None:
        """Call `read_new` next, before any `append`."""
        try:
            make_private_dir(self.path.parent)
            self._lock.acquire(
                timeout=0.05, poll_interval=0.005
            )  # Another may only be looking, with `is_held`.
            self._file = self.path.open("ab", buffering=0)
        except filelock.Timeout:
            raise TenonError(
                f"Task {self.path.stem} is busy in another Tenon. Wait for it, or cancel it there."
            ) from None
        except OSError as error:
            self.release()
            raise self._unwritable(error) from None

    def release(self) -> None:
        if self._file:
            self._file.close()
            self._file = None
        self._lock.release()

    def append(self, record: Record, *, durable: bool = False) -> None:
        assert self._file, "the log is written only under its lock"
        if self._version < FORMAT_VERSION and not isinstance(record, FormatUpgraded):
            self.append(FormatUpgraded(FORMAT_VERSION))
            self._version = FORMAT_VERSION
        line = json.dumps(record, default=vars, separators=(",", ":")).encode() + b"\n"
        try:
            if os.fstat(self._file.fileno()).st_size > self._offset:
                self._file.truncate(self._offset)
            rest = memoryview(line)
            while rest:
                rest = rest[self._file.write(rest) :]
            if durable:
                os.fsync(self._file.fileno())
        except OSError as error:
            with contextlib.suppress(OSError):
                self._file.truncate(self._offset)
            raise self._unwritable(error) from None
        self._offset += len(line)
        self._lines += 1
        self._has_setup |= isinstance(record, ContextReset)

    def _parse(self, line: bytes, number: int) -> Record | None:
        """None for a newer Tenon's record."""
        try:
            value = json.loads(line)
            if value["type"] in ("task", "format"):
                self._version = value["version"]
                self.is_newer |= self._version > FORMAT_VERSION
            if value["type"] not in _KNOWN_TYPES and number > 1:
                self.is_newer |= value.get("skippable") is not True
                return None
            if self.is_newer:
                return _event_in(value)
            record = _reader().validate_python(migrate(value))
            self._has_setup |= isinstance(record, ContextReset)
            too_early = isinstance(record, ReceivedFromModel) and not self._has_setup
            if isinstance(record, LogHeader) != (number == 1) or too_early or not _makes_sense(record):
                raise ValueError
        except (ValueError, LookupError, TypeError, RecursionError):
            raise TenonError(
                f"Line {number} of {self.path} is damaged. Delete it and all after it, or start a new task."
            ) from None
        return record

    def _unwritable(self, error: OSError) -> TenonError:
        return TenonError(
            f"Cannot write the task's log, {self.path}: {error.strerror}. "
            "Free some space or set TENON_HOME to a writable folder, then continue the task."
        )


def _event_in(value: object) -> Event | None:
    with contextlib.suppress(ValueError):
        if isinstance(record := _reader().validate_python(value), Event) and _makes_sense(record):
            return record
    return None


def _makes_sense(record: Record) -> bool:
    """Types alone do not make a value fit to hand to git or the file system."""
    match record:
        case EditBegan(change) | RevertBegan(change):
            return _is_possible(change)
        case ChangesAmended(changed):
            return _makes_sense(changed)
        case FilesChanged():
            watched = record.unrecorded is None or _is_sound(record.unrecorded.watch)
            return (
                watched
                and bool(_ID.fullmatch(record.journal or "0"))
                and all(map(_is_possible, record.changes))
            )
        case Undone():
            return all(_is_possible(change) for left in record.left for change in left.changes) and all(
                map(_is_possible, record.changes)
            )
        case Redone():
            return all(map(_is_possible, record.changes + record.left))
        case CommandBegan(watch, others):
            return all(map(_is_sound, (watch, *others)))
    return not isinstance(
        record, DownloadProgress | MessageReturned | HistoryInvalidated
    )  # These are shown and never kept.


def _is_sound(watch: FolderBaseline) -> bool:
    ids = (watch.tree.id, watch.tree.modes or "0", watch.git or "0", watch.journal, watch.death_mark)
    return all(map(_ID.fullmatch, ids)) and "\0" not in watch.folder


def _is_possible(change: FileChange) -> bool:
    if change.git and not (change.before and change.after):
        return False
    versions = filter(None, (change.before, change.after))
    return b"\0" not in os.fsencode(change.path + change.moved_from) and all(
        _ID.fullmatch(version.blob) and 0 <= version.mode <= 0xFFFF for version in versions
    )


@cache
def _reader() -> TypeAdapter[Record]:
    return TypeAdapter(Annotated[Record, Field(discriminator="type")])
