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
from tenon.core.events import DownloadProgress, Event, HistoryInvalidated, MessageReturned, TaskDeleted
from tenon.task.migration import migrate
from tenon.task.records import (
    FORMAT_VERSION,
    ChangesAmended,
    CommandBegan,
    ContextReset,
    EditBegan,
    EditsLost,
    EditsRestored,
    FilesChanged,
    FormatUpgraded,
    LogHeader,
    ReceivedFromModel,
    Record,
    Redone,
    RevertBegan,
    Undone,
    WorktreeStepSettled,
)
from tenon.workspace.checkpoints.changes import FileChange
from tenon.workspace.checkpoints.command_watcher import FolderBaseline

_ID = re.compile("[0-9a-f]{1,64}")
_KNOWN_TYPES = {record_class.type for record_class in get_args(Record)}


class TaskLog:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = filelock.FileLock(path.with_suffix(".lock"), thread_local=False)
        self._file: BinaryIO | None = None
        self._offset = 0
        self._line_count = 0
        self._has_setup = False
        self._version = FORMAT_VERSION
        # If a newer Tenon has written the log, this one reads only its events and must not write it.
        self.is_newer = False

    def read_new(self) -> list[Record]:
        """Return the records appended since the last read or write. A torn last line is not one of them."""
        try:
            with self.path.open("rb") as file:
                file.seek(self._offset)
                *lines, _torn = file.read().split(b"\n")
        except FileNotFoundError:
            return []
        records = [self._parse(line, number) for number, line in enumerate(lines, self._line_count + 1)]
        self._offset += sum(len(line) + 1 for line in lines)
        self._line_count += len(lines)
        return [record for record in records if record]

    def has_grown(self) -> bool:
        try:
            return self.path.stat().st_size > self._offset
        except OSError:
            return False

    def acquire(self) -> None:
        """Lock the log for writing. Call `read_new` next, before any `append`."""
        try:
            make_private_dir(self.path.parent)
            # Wait a moment, since another Tenon may only be probing the lock with `is_held`.
            self._lock.acquire(timeout=0.05, poll_interval=0.005)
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
            unwritten = memoryview(line)
            while unwritten:
                written = self._file.write(unwritten)
                unwritten = unwritten[written:]
            if durable:
                os.fsync(self._file.fileno())
        except OSError as error:
            with contextlib.suppress(OSError):
                self._file.truncate(self._offset)
            raise self._unwritable(error) from None
        self._offset += len(line)
        self._line_count += 1
        self._has_setup |= isinstance(record, ContextReset)

    def _parse(self, line: bytes, number: int) -> Record | None:
        """Return the line's record, or None for one that only a newer Tenon understands."""
        try:
            value = json.loads(line)
            if value["type"] in ("task", "format"):
                self._version = value["version"]
                self.is_newer |= self._version > FORMAT_VERSION
            if value["type"] not in _KNOWN_TYPES and number > 1:
                self.is_newer |= value.get("skippable") is not True
                return None
            if self.is_newer:
                return _parse_event(value)
            record = _record_adapter().validate_python(migrate(value))
            self._has_setup |= isinstance(record, ContextReset)
            is_header_misplaced = isinstance(record, LogHeader) != (number == 1)
            is_reply_too_early = isinstance(record, ReceivedFromModel) and not self._has_setup
            if is_header_misplaced or is_reply_too_early or not _is_valid(record):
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


def _parse_event(value: object) -> Event | None:
    """Return a newer Tenon's record if it is an event that this one understands."""
    try:
        record = _record_adapter().validate_python(value)
        return record if isinstance(record, Event) and _is_valid(record) else None
    except ValueError:
        return None


def _is_valid(record: Record) -> bool:
    """Check what types cannot: that the record's values are fit to hand to git and the file system."""
    match record:
        case EditBegan(change, more):
            return all(map(_is_valid_change, (change, *more)))
        case RevertBegan(change):
            return _is_valid_change(change)
        case WorktreeStepSettled(bases):
            return all(map(_is_valid_change, bases))
        case ChangesAmended(changed):
            return _is_valid(changed)
        case FilesChanged():
            if record.unrecorded and not _is_valid_baseline(record.unrecorded.watch):
                return False
            if record.journal and not _ID.fullmatch(record.journal):
                return False
            return all(map(_is_valid_change, record.changes))
        case EditsLost(path, _, changes):
            return all(map(_is_valid_change, [FileChange(path), *changes]))
        case EditsRestored(_, _, changed, left):
            return _is_valid(changed) and all(map(_is_valid_change, left))
        case Undone():
            remaining = [change for left in record.left for change in left.changes]
            return all(map(_is_valid_change, [*remaining, *record.changes]))
        case Redone():
            return all(map(_is_valid_change, record.changes + record.left))
        case CommandBegan(baseline, others):
            return all(map(_is_valid_baseline, (baseline, *others)))
        case DownloadProgress() | MessageReturned() | HistoryInvalidated() | TaskDeleted():
            return False  # These events are shown and never logged.
    return True


def _is_valid_baseline(baseline: FolderBaseline) -> bool:
    required_ids = (baseline.tree.id, baseline.journal, baseline.death_mark)
    optional_ids = filter(None, (baseline.tree.modes, baseline.git))
    return all(map(_ID.fullmatch, (*required_ids, *optional_ids))) and "\0" not in baseline.folder


def _is_valid_change(change: FileChange) -> bool:
    if change.git and not (change.before and change.after):
        return False
    if b"\0" in os.fsencode(change.path + change.moved_from):
        return False
    versions = filter(None, (change.before, change.after))
    return all(_ID.fullmatch(version.blob) and 0 <= version.mode <= 0xFFFF for version in versions)


@cache
def _record_adapter() -> TypeAdapter[Record]:
    return TypeAdapter(Annotated[Record, Field(discriminator="type")])
