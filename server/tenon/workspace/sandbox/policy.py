"""What one command may touch. Each system's sandbox is made from this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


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
