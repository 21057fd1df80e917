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
from tenon.workspace.checkpoints.creation_time import creation_time
from tenon.workspace.checkpoints.journals import Journal

MOMENT = 10**9  # nanoseconds that are too few for a person to be likely to save in them


def is_brief(nanoseconds: int) -> bool:
    return nanoseconds < MOMENT


@dataclass(frozen=True)
class ChangeAttribution:
    root: Path
    started: int  # by the file system's clock, in nanoseconds
    ended: int
    written: Collection[Path]  # what the command line says that it writes
    overlaps: dict[Journal, int]  # other commands that still run, with their starts

    def is_named(self, name: str) -> bool:
        """Tell whether the command line writes this file, and it changed at the command's start or end."""
        path = self.root / name
        if not any(place in self.written for place in (path, *path.parents)):
            return False
        changed_at = self.change_time(name)
        return is_brief(changed_at - self.started) or is_brief(self.ended - changed_at)

    def is_by_the_command(self, name: str, *, is_shared: bool) -> bool:
        """Tell whether the command made this change. `is_shared` says that another was running too."""
        if self.change_time(name) > self.ended:
            return False
        return self.is_named(name) or (is_brief(self.ended - self.started) and not is_shared)

    def change_time(self, name: str) -> int:
        """Return when the file last changed. For a file that is gone, that is when its folder did."""
        path = self.root / name
        for place in (path, *path.parents):
            with contextlib.suppress(OSError):
                status = place.lstat()
                if os.name == "nt":  # There, `st_ctime` is the time of creation.
                    return max(status.st_ctime_ns, status.st_mtime_ns)
                return status.st_ctime_ns
        return 0

    def rival_commands(self, name: str) -> list[Journal]:
        """Return the commands that may have made this change just as well."""
        return [
            journal
            for journal, started in self.overlaps.items()
            if journal.covers(self.root / name) and self.change_time(name) >= started
        ]

    def is_moved_in(self, change: FileChange) -> bool:
        """Tell whether the file's bytes seem older than the command."""
        path = self.root / change.path
        try:
            created = creation_time(path)
            written = path.lstat().st_mtime_ns
        except OSError:
            return False
        if created is not None and created >= self.started:
            return False
        return written < self.started or (created is not None and change.before is None)
