"""One file's change, as the task log keeps it."""

import stat
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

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


class DecodedFile(NamedTuple):
    text: str
    codec: Codec


def decoded(content: FileContent | None) -> DecodedFile | None:
    """Return the text and its codec, or None for what is no text file."""
    if content is None or content.is_link or is_binary(content.data):
        return None
    return DecodedFile(*decode(content.data))


def data_of(content: FileContent | None) -> bytes | None:
    return None if content is None else content.data


def blobs_of(changes: Iterable[FileChange]) -> set[str]:
    """Return the ids of all the versions that these changes refer to."""
    blobs: set[str] = set()
    for change in changes:
        blobs.update(version.blob for version in (change.before, change.after) if version)
    return blobs


def executable_mode(mode: int) -> int:
    """Return the mode with the right to execute for everyone who may read."""
    return mode | (mode & 0o444) >> 2


def squash(changes: Iterable[FileChange]) -> list[FileChange]:
    """Join a file's changes wherever nobody else changed it in between."""
    joined: list[FileChange] = []
    latest_index: dict[str, int] = {}  # of each file's latest change, since the last move
    for change in _without_returns(changes):
        index = latest_index.get(change.path)
        if change.moved_from:
            latest_index.clear()
            joined.append(change)
        elif index is not None and _continues(joined[index], change):
            earlier = joined[index]
            joined[index] = replace(earlier, after=change.after, git=max(earlier.git, change.git))
        else:
            latest_index[change.path] = len(joined)
            joined.append(change)
    return [change for change in joined if change.moved_from or change.before != change.after]


def _without_returns(changes: Iterable[FileChange]) -> list[FileChange]:
    """Leave out each move that the very next change takes back, as the rollback of an edit does."""
    kept: list[FileChange] = []
    for change in changes:
        last = kept[-1] if kept and change.moved_from else None
        if last and _is_return(last, change):
            kept.pop()
        else:
            kept.append(change)
    return kept


def _is_return(move: FileChange, later: FileChange) -> bool:
    return move.moved_from == later.path and move.path == later.moved_from and move.doubtful == later.doubtful


def _continues(earlier: FileChange, later: FileChange) -> bool:
    """Tell whether the later change starts where the earlier one ended, and is undone in the same way."""
    return (
        earlier.after == later.before
        and earlier.unsaved == later.unsaved
        and earlier.disk_time == later.disk_time
        and earlier.beneath_buffer == later.beneath_buffer
        and earlier.doubtful == later.doubtful
    )


def names_in(changes: Iterable[FileChange]) -> list[str]:
    """Return every name that these changes touch, in order."""
    names = (name for change in changes for name in (change.moved_from, change.path) if name)
    return list(dict.fromkeys(names))
