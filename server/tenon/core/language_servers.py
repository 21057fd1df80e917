"""What Tenon needs from language servers: diagnostics, definitions, references and renames."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class SourceLocation:
    path: Path
    line: int  # from 1
    column: int = 0  # from 0, in UTF-16 code units


@dataclass(frozen=True)
class Diagnostic:
    path: Path
    line: int  # from 1
    severity: str
    message: str
    source: str


class LanguageServers:
    """This base class stands for having none, as in a terminal. A source of answers extends it."""

    available = False

    def diagnostics(self) -> dict[Path, list[Diagnostic]]:
        """Return an entry for each file that has been reported on, even if it is clean."""
        return {}

    async def check(self, path: Path) -> bool:
        """Have the servers look at a file. Return False if none will."""
        return False

    async def await_diagnostics(self, paths: Collection[Path]) -> None:
        """Wait a short while for reports on these files as they are now."""

    async def navigate(
        self, kind: Literal["definition", "references"], location: SourceLocation
    ) -> list[SourceLocation] | None:
        """Return the symbol's definitions or references, or None if no server can answer."""
        return None

    async def rename(self, location: SourceLocation, name: str) -> dict[Path, Callable[[str], str]] | None:
        """Return, for each file, what the rename makes of its text. This changes nothing."""
        return None
