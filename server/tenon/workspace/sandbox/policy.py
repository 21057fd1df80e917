"""What one command may touch. Each system's sandbox is made from this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class WorktreeMount:
    """A worktree that stands in for the project. Both tops are those of a whole repository."""

    top: Path
    project_top: Path
    borrowed: Sequence[Path] = ()  # folders of packages that only the project has, relative to the tops

    def in_worktree(self, path: Path) -> Path:
        """Return the worktree's counterpart of one of the project's paths. Any other path stays as it is."""
        if path.is_relative_to(self.top) or not path.is_relative_to(self.project_top):
            return path
        return self.top / path.relative_to(self.project_top)

    def in_project(self, path: Path) -> Path:
        return self.project_top / path.relative_to(self.top)


@dataclass(frozen=True)
class SandboxPolicy:
    """A command's rights. Where two fields name a place, the later counts. All else is read-only."""

    scratch: Path  # its temporary folder
    network: bool = False
    caches: Sequence[Path] = ()  # that take writes and forget them
    visible: Sequence[Path] = ()  # even if they lie in the system's temporary folder
    writable: Sequence[Path] = ()
    read_only: Sequence[Path] = ()
    unsaved: Mapping[Path, Path] = field(default_factory=dict)  # by file, a copy of its buffer
    writable_unsaved: Sequence[Path] = ()  # those files whose copies take writes
    hidden: Sequence[Path] = ()
    readable: Sequence[Path] = ()  # inside those, such as kept output
    worktree: WorktreeMount | None = None  # that the command works in
    overlays: bool = False  # whether borrowed packages may take writes and forget them
    working_folder: Path | None = None
