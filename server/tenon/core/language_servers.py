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


@dataclass(frozen=True)
class Report:
    """What is known about one file, for the text that it and the files around it have now."""

    status: Literal["checked", "checking", "failed", "unserved"]
    diagnostics: tuple[Diagnostic, ...] = ()  # Only a checked file has any. With none, it is clean.
    cause: str = ""  # A sentence that says why the server failed, or why there is none.


class LanguageServers:
    """This base class stands for having none, as in a terminal. A source of answers extends it."""

    available = False

    def diagnostics(self) -> dict[Path, list[Diagnostic]]:
        """Return the newest report on each file that has one. Only `diagnose` tells whether it is current."""
        return {}

    async def diagnose(self, paths: Collection[Path], seconds: float) -> dict[Path, Report]:
        """Have the files checked as they are now, and return a report for each within about `seconds`.

        A check that takes longer goes on, so that a later call finds its result.
        """
        return dict.fromkeys(paths, Report("unserved"))

    async def navigate(
        self, kind: Literal["definition", "references"], location: SourceLocation
    ) -> list[SourceLocation] | None:
        """Return the symbol's definitions or references, or None if no server can answer."""
        return None

    async def rename(self, location: SourceLocation, name: str) -> dict[Path, Callable[[str], str]] | None:
        """Return, for each file, what the rename makes of its text. This changes nothing."""
        return None
