"""While a command runs, whoever else writes in its folder says so in the command's journal.

Every Tenon of this user finds the journal, whichever folder that Tenon works in.
"""

import contextlib
import json
import os
import secrets
import time
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Literal

import filelock

from tenon.config.directories import data_dir, make_private_dir, project_dir
from tenon.workspace.checkpoints.changes import FileChange, FileVersion

GRACE_PERIOD = 10.0  # seconds after a command in which an editor may still report what was done during it

Mark = Literal["came", "went", "doubt", "saved"]  # for a path and all below it


@dataclass(frozen=True)
class Journal:
    root: Path
    name: str

    @property
    def running(self) -> Path:
        return project_dir(self.root) / "checkpoints/running" / self.name

    @property
    def ended(self) -> Path:
        return project_dir(self.root) / "checkpoints/ended" / self.name

    @property
    def pointer(self) -> Path:
        """Return the file by which other Tenons find the journal.

        It holds the root. Its time is the command's start, and after the command its end.
        """
        return _pointer_folder() / self.name

    def lock(self) -> filelock.BaseFileLock:
        """Return the lock that is held while the command runs."""
        return filelock.FileLock(self.pointer.with_suffix(".flock"), blocking=False, thread_local=False)

    def is_alive(self) -> bool:
        """Tell whether the command still runs. A Tenon that was killed leaves its journal behind."""
        try:
            with self.lock():
                return False
        except filelock.Timeout:
            return True

    def covers(self, path: Path) -> bool:
        return path.is_relative_to(self.root)

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def note(self, path: Path, blob: str | None) -> None:
        """Note that someone else has written these bytes here."""
        self._append(self.name_of(path), blob)

    def expect(self, path: Path, blob: str) -> None:
        """Note that someone else may write these bytes here."""
        self._append(f"{self.name_of(path)}/", blob)

    def mark(self, path: Path, mark: Mark) -> None:
        self._append(f"{self.name_of(path)}/", mark)

    def read(self) -> "JournalEntries":
        lines: list[bytes] = []
        for path in (self.running, self.ended):
            with contextlib.suppress(FileNotFoundError):
                lines += path.read_bytes().split(b"\n")[:-1]
        entries = JournalEntries({})
        for line in lines:
            with contextlib.suppress(ValueError, TypeError):
                name, value = json.loads(line)
                entries.by_name.setdefault(name, []).append(value)
        return entries

    def end(self) -> None:
        with contextlib.suppress(OSError):
            self.running.rename(make_private_dir(self.ended.parent) / self.name)
            os.utime(self.pointer)

    def _append(self, name: str, value: str | None) -> None:
        line = json.dumps([name, value]).encode() + b"\n"
        for path in (self.running, self.ended):
            with contextlib.suppress(FileNotFoundError):
                # The file must not be created: it may just have been renamed.
                descriptor = os.open(path, os.O_WRONLY | os.O_APPEND)
                with open(descriptor, "ab") as file:
                    file.write(line)
                return


@dataclass(frozen=True)
class JournalEntries:
    by_name: dict[str, list[str | None]]  # oldest first

    def has(self, path: str, mark: Mark) -> bool:
        """Tell whether the path, or a folder above it, has this mark."""
        if not self.by_name:
            return False
        places = (PurePosixPath(path), *PurePosixPath(path).parents)
        return any(mark in self.by_name.get(f"{place}/", ()) for place in places)

    def saves(self) -> dict[str, str]:
        """Return the newest blob of each file that the user saved."""
        newest = {name: blobs[-1] for name, blobs in self.by_name.items() if self.has(name, "saved")}
        return {name: blob for name, blob in newest.items() if blob and not name.endswith("/")}

    def since_last_write(self, change: FileChange) -> FileChange:
        """Return the part of the change that came after someone else's last write."""
        blobs = self.by_name.get(change.path)
        known_version = change.before or change.after
        if not (blobs and known_version):
            return change
        last_blob = blobs[-1]
        before = FileVersion(last_blob, known_version.mode) if last_blob else None
        return replace(change, before=before)

    def explain(self, change: FileChange) -> bool:
        """Tell whether the file came to be as it is by someone else's doing."""
        written = self.by_name.get(change.path, [])
        if change.after is None:
            return None in written or self.has(change.path, "went")
        expected = self.by_name.get(f"{change.path}/", [])
        return change.after.blob in written + expected or self.has(change.path, "came")


def new_journal(root: Path) -> Journal:
    journal = Journal(root, secrets.token_hex(8))
    make_private_dir(journal.running.parent)
    make_private_dir(_pointer_folder())
    journal.running.touch()
    journal.pointer.write_bytes(os.fsencode(root))
    return journal


def open_journals(*, late: bool = False) -> list[Journal]:
    """Return the journals of every folder's running commands, and with `late` of those that just ended."""
    found = []
    for pointer in _pointer_folder().glob("?" * 16):
        with contextlib.suppress(OSError):
            root = Path(os.fsdecode(pointer.read_bytes()))
            journal = Journal(root, pointer.name)
            age = time.time() - pointer.stat().st_mtime
            if journal.running.exists() or (late and age < GRACE_PERIOD):
                found.append(journal)
            elif age >= GRACE_PERIOD:
                _clean_up(journal)
    return found


def _clean_up(journal: Journal) -> None:
    """Remove an ended journal's files. What was noted stays until the task has taken it into its log."""
    journal.pointer.unlink()
    journal.pointer.with_suffix(".flock").unlink(missing_ok=True)
    if not journal.ended.stat().st_size:
        journal.ended.unlink()


def _pointer_folder() -> Path:
    return data_dir() / "commands"
