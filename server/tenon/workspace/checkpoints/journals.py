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

LATE = 10.0  # seconds after a command in which an editor may still report what was done during it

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
    def sign(self) -> Path:
        """Holds the root. Its time is the command's start, and after the command its end."""
        return _signs() / self.name

    def lock(self) -> filelock.BaseFileLock:
        """Held while the command runs."""
        return filelock.FileLock(self.sign.with_suffix(".flock"), blocking=False, thread_local=False)

    def is_alive(self) -> bool:
        """False for the journal of a Tenon that was killed."""
        try:
            with self.lock():
                return False
        except filelock.Timeout:
            return True

    def covers(self, path: Path) -> bool:
        return path.is_relative_to(self.root)

    def note(self, path: Path, blob: str | None) -> None:
        """Someone else has written these bytes here."""
        self._append(path.relative_to(self.root).as_posix(), blob)

    def expect(self, path: Path, blob: str) -> None:
        """Someone else may write these bytes here."""
        self._append(f"{path.relative_to(self.root).as_posix()}/", blob)

    def mark(self, path: Path, mark: Mark) -> None:
        self._append(f"{path.relative_to(self.root).as_posix()}/", mark)

    def read(self) -> "JournalEntries":
        lines: list[bytes] = []
        for place in (self.running, self.ended):
            with contextlib.suppress(FileNotFoundError):
                lines += place.read_bytes().split(b"\n")[:-1]
        notes = JournalEntries({})
        for line in lines:
            with contextlib.suppress(ValueError, TypeError):
                name, value = json.loads(line)
                notes.by_name.setdefault(name, []).append(value)
        return notes

    def end(self) -> None:
        with contextlib.suppress(OSError):
            self.running.rename(make_private_dir(self.ended.parent) / self.name)
            os.utime(self.sign)

    def _append(self, name: str, value: str | None) -> None:
        for place in (self.running, self.ended):
            with (
                contextlib.suppress(FileNotFoundError),
                open(os.open(place, os.O_WRONLY | os.O_APPEND), "ab") as file,
            ):
                file.write(json.dumps([name, value]).encode() + b"\n")
                return


@dataclass(frozen=True)
class JournalEntries:
    by_name: dict[str, list[str | None]]  # oldest first

    def has(self, path: str, mark: Mark) -> bool:
        places = (PurePosixPath(path), *PurePosixPath(path).parents) if self.by_name else ()
        return any(mark in self.by_name.get(f"{place}/", ()) for place in places)

    def saves(self) -> dict[str, str]:
        """Return the newest blob of each file that the user saved."""
        newest = {name: blobs[-1] for name, blobs in self.by_name.items() if self.has(name, "saved")}
        return {name: blob for name, blob in newest.items() if blob and not name.endswith("/")}

    def since_last_write(self, change: FileChange) -> FileChange:
        """Return the part of the change that came after someone else's last write."""
        written = self.by_name.get(change.path)
        like = change.before or change.after
        if not (written and like):
            return change
        return replace(change, before=FileVersion(written[-1], like.mode) if written[-1] else None)

    def explain(self, change: FileChange) -> bool:
        """Whether the file came to be as it is by someone else's doing."""
        if change.after is None:
            return None in self.by_name.get(change.path, ()) or self.has(change.path, "went")
        blobs = (*self.by_name.get(change.path, ()), *self.by_name.get(f"{change.path}/", ()))
        return change.after.blob in blobs or self.has(change.path, "came")


def new_journal(root: Path) -> Journal:
    journal = Journal(root, secrets.token_hex(8))
    make_private_dir(journal.running.parent)
    make_private_dir(_signs())
    journal.running.touch()
    journal.sign.write_bytes(os.fsencode(root))
    return journal


def open_journals(*, late: bool = False) -> list[Journal]:
    """Of every folder. With `late`, also those of commands that have only just ended."""
    found = []
    for sign in _signs().glob("?" * 16):
        with contextlib.suppress(OSError):
            journal, age = (
                Journal(Path(os.fsdecode(sign.read_bytes())), sign.name),
                time.time() - sign.stat().st_mtime,
            )
            if journal.running.exists() or (late and age < LATE):
                found.append(journal)
            elif age >= LATE:
                _clear_away(journal)
    return found


def _clear_away(journal: Journal) -> None:
    """What was noted stays until the task has taken it into its log."""
    journal.sign.unlink()
    journal.sign.with_suffix(".flock").unlink(missing_ok=True)
    if not journal.ended.stat().st_size:
        journal.ended.unlink()


def _signs() -> Path:
    return data_dir() / "commands"
