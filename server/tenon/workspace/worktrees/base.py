"""The base of a worktree: the bytes and modes that its files are compared with.

A private repository, with every conversion off, holds the bytes. Its index lists the files as they were
checked out and is never written again. All that changes later is in one manifest, which is replaced whole.
"""

import hashlib
import io
import json
import os
import stat
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path

from tenon.workspace import disk
from tenon.workspace.checkpoints.changes import FileContent, FileVersion, executable_mode
from tenon.workspace.checkpoints.store import CheckpointStore
from tenon.workspace.worktrees.git import WorktreeError

FORMAT_VERSION = 1
BASE = "base.git"
MANIFEST = "manifest.json"
LINK_MODE = stat.S_IFLNK | 0o777


@dataclass
class Manifest:
    """It is stored as JSON, so a change here is a change of the stored format. Names start at the top."""

    root: str  # the folder that was copied
    project_root: str
    top: str  # the name of the checkout's folder
    prefix: str  # the project's folder in the checkout, with a slash, or ""
    repositories: list[str] = field(default_factory=list)  # "" for the top, then the submodules
    unrecorded: list[str] = field(default_factory=list)  # what is in the checkout and never in the base
    missing: list[str] = field(default_factory=list)  # what the copied folder has and the checkout lacks
    modes: dict[str, int] = field(default_factory=dict)  # those that git cannot hold, such as a key's 0600
    overrides: dict[str, FileVersion | None] = field(default_factory=dict)  # These beat the index.
    setup_output: dict[str, FileVersion | None] = field(default_factory=dict)  # no work while it stays so
    brought_back: list[str] = field(default_factory=list)  # by an undo, and so the task's however old
    made_at: int = 0  # in nanoseconds, by the clock that dates the files
    set_up_at: int = 0  # An ignored file that is newer is the task's work.
    is_settled: bool = False  # whether git can tell every change by a file's times
    version: int = FORMAT_VERSION

    @classmethod
    def read(cls, home: Path) -> "Manifest":
        try:
            fields = json.loads((home / MANIFEST).read_bytes())
            if fields["version"] > FORMAT_VERSION:
                raise WorktreeError(f"A newer Tenon made the worktree in {home}. Update Tenon.")
            for key in ("overrides", "setup_output"):
                entries = fields.get(key, {})
                fields[key] = {name: entry and FileVersion(**entry) for name, entry in entries.items()}
            return cls(**fields)
        except FileNotFoundError:
            raise WorktreeError("The task's worktree is gone: it was merged, discarded or deleted.") from None
        except (ValueError, KeyError, TypeError):
            raise WorktreeError(
                f"{home / MANIFEST} is damaged. Copy what you need from {home}, then discard the task."
            ) from None

    def write(self, home: Path) -> None:
        path = home / MANIFEST
        disk.replace_file(path, disk.read_file(path), json.dumps(asdict(self)).encode())


class BaseStore(CheckpointStore):
    def __init__(self, top: Path, home: Path, other_index: Path | None = None) -> None:
        super().__init__(top, home / BASE)
        if other_index:
            self._git_variables["GIT_INDEX_FILE"] = str(other_index)

    def usual_mode(self, mode: int) -> int:
        """Return the mode with which git checks out a file of this kind."""
        if stat.S_ISLNK(mode):
            return LINK_MODE
        # Windows goes by a file's extension, of which git knows nothing.
        is_executable = mode & stat.S_IXUSR and os.name != "nt"
        return executable_mode(self._file_mode) if is_executable else self._file_mode

    @cached_property
    def _file_mode(self) -> int:
        return (self.folder / "HEAD").stat().st_mode

    async def put_named(self, files: Mapping[str, FileContent | None]) -> dict[str, FileVersion | None]:
        versions = await self.put_all(list(files.values()))
        return {
            name: FileVersion(version.blob, comparable_mode(version.mode)) if version else None
            for name, version in zip(files, versions, strict=True)
        }

    async def get_all(self, versions: Iterable[FileVersion]) -> dict[FileVersion, FileContent]:
        wanted = list(versions)
        if not wanted:
            return {}
        question = "".join(f"{version.blob}\n" for version in wanted).encode()
        output = io.BytesIO(await self.git("cat-file", "--batch=%(objectsize)", "--buffer", stdin=question))
        contents = {}
        for version in wanted:
            size = output.readline().strip()
            if not size.isdigit():
                raise WorktreeError(f"The worktree's base is damaged. Copy what you need from {self.root}.")
            contents[version] = FileContent(output.read(int(size)), version.mode)
            output.read(1)
        return contents


def version_of(content: FileContent | None) -> FileVersion | None:
    """Return the version under which git would store the content."""
    if content is None:
        return None
    digest = hashlib.sha1(b"blob %d\0" % len(content.data), usedforsecurity=False)
    digest.update(content.data)
    return FileVersion(digest.hexdigest(), comparable_mode(content.mode))


def comparable_mode(mode: int) -> int:
    """Return the mode without a link's permissions, which mean nothing and differ between systems."""
    return LINK_MODE if stat.S_ISLNK(mode) else mode
