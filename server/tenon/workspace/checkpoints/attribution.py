"""Decides whose a change is, when it appeared while a command ran.

A change is the command's if the command took under a second, or if it names the file as one that it writes
and the change came in its first or last second. Any other change is doubtful, and undo asks about it.
"""

import contextlib
import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from tenon.workspace.checkpoints.changes import FileChange
from tenon.workspace.checkpoints.creation_time import birth_time
from tenon.workspace.checkpoints.journals import Journal

MOMENT = 10**9  # nanoseconds that are too few for a person to be likely to save in them


def is_brief(nanoseconds: int) -> bool:
    return nanoseconds < MOMENT


@dataclass(frozen=True)
class ChangeAttribution:
    root: Path
    started: int
    ended: int
    written: Collection[Path]  # what the command line says that it writes
    overlaps: dict[Journal, int]  # other commands that still run, with their starts

    def is_named(self, name: str) -> bool:
        path = self.root / name
        if not any(place in self.written for place in (path, *path.parents)):
            return False
        touched = self.touched(name)
        return is_brief(touched - self.started) or is_brief(self.ended - touched)

    def is_the_commands(self, name: str, *, is_shared: bool) -> bool:
        """`is_shared` says that another command was running too."""
        if self.touched(name) > self.ended:
            return False
        return self.is_named(name) or (is_brief(self.ended - self.started) and not is_shared)

    def touched(self, name: str) -> int:
        """Return when the file last changed. For a file that is gone, that is when its folder did."""
        path = self.root / name
        for place in (path, *path.parents):
            with contextlib.suppress(OSError):
                status = place.lstat()
                return max(status.st_ctime_ns, status.st_mtime_ns if os.name == "nt" else 0)
        return 0

    def sharers(self, name: str) -> list[Journal]:
        """Return the commands that may have made this change just as well."""
        return [
            journal
            for journal, started in self.overlaps.items()
            if journal.covers(self.root / name) and self.touched(name) >= started
        ]

    def is_moved_in(self, change: FileChange) -> bool:
        """Tell whether the file's bytes seem older than the command."""
        path = self.root / change.path
        try:
            born = birth_time(path)
            written = path.lstat().st_mtime_ns
        except OSError:
            return False
        if born is not None and born >= self.started:
            return False
        return written < self.started or (born is not None and change.before is None)
