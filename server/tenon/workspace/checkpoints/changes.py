"""One file's change, as the task log keeps it."""

import stat
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from tenon.text.encoding import Codec, decode, is_binary

GIT_DATA = ".git"  # the path of a change to a repository's HEAD, index or stash
GitChange = Literal["", "alone", "with files"]  # A checkout changes files too, and a commit does not.


@dataclass(frozen=True)
class FileVersion:
    blob: str  # the id of its bytes in the store; for a link, of its target
    mode: int


@dataclass(frozen=True)
class FileContent:
    data: bytes
    mode: int

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)


@dataclass(frozen=True)
class FileChange:
    path: str  # relative to the workspace where it lies inside
    before: FileVersion | None = None  # None: there was no such file
    after: FileVersion | None = None
    moved_from: str = ""  # a move keeps the bytes, so it needs no versions
    made_folders: int = 0  # how many of the file's parents go with it, if they are left empty
    unsaved: bool = False  # the change went to a buffer and not to the disk
    disk_time: int = 0  # for such a change, the time of the file then, which a save moves on
    beneath_buffer: bool = False  # the change went to the disk alone, under a buffer with unsaved text
    doubtful: bool = False  # it appeared during a command, but may be someone else's
    git: GitChange = ""  # if set, its versions are blobs of a `GitState`


def decoded(content: FileContent | None) -> tuple[str, Codec] | None:
    """Return the text and its codec, or None for what is no text file."""
    return None if not content or content.is_link or is_binary(content.data) else decode(content.data)


def squash(changes: Iterable[FileChange]) -> list[FileChange]:
    """Joins a file's changes wherever nobody else changed it in between."""
    joined: list[FileChange] = []
    latest: dict[str, int] = {}
    for change in changes:
        at = latest.get(change.path)
        if change.moved_from:
            latest.clear()
            joined.append(change)
        elif at is not None and joined[at].after == change.before and _place(joined[at]) == _place(change):
            joined[at] = replace(joined[at], after=change.after, git=max(joined[at].git, change.git))
        else:
            latest[change.path] = len(joined)
            joined.append(change)
    return [change for change in joined if change.moved_from or change.before != change.after]


def _place(change: FileChange) -> tuple[bool, int, bool, bool]:
    return change.unsaved, change.disk_time, change.beneath_buffer, change.doubtful
