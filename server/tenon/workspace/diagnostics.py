"""Describes the diagnostics of language servers for the model."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from tenon.core.language_servers import Diagnostic
from tenon.text.display import one_line
from tenon.text.secrets.redactor import Redactor
from tenon.workspace.bounds import Bounds
from tenon.workspace.files import Files

SERIOUS = ("error", "warning")
_NO_PROBLEMS = "The editor reports no problems. Files that no language server has open are not checked."


class Diagnostics:
    def __init__(self, files: Files, bounds: Bounds) -> None:
        self._files = files
        self._bounds = bounds

    def everything(self, budget: int) -> str:
        by_file = self._files.language_servers.diagnostics()
        found = [diagnostic for diagnostics in by_file.values() for diagnostic in diagnostics]
        return self.describe(found, max(budget // 350, 1)) or _NO_PROBLEMS

    def within(self, path: Path, lines: range, most: int, redactor: Redactor) -> str:
        """Describe the errors and warnings on these lines of a file."""
        found = [
            replace(diagnostic, message=redactor.hide(diagnostic.message))
            for diagnostic in self._files.language_servers.diagnostics().get(path, [])
            if diagnostic.line in lines and diagnostic.severity in SERIOUS
        ]
        return self.describe(found, most)

    def describe(self, diagnostics: Iterable[Diagnostic], most: int) -> str:
        shown = [diagnostic for diagnostic in diagnostics if self.is_visible(diagnostic.path)]
        shown.sort(key=lambda diagnostic: (diagnostic.severity != "error", diagnostic.path, diagnostic.line))
        lines = [self.line_for(diagnostic) for diagnostic in shown[:most]]
        if len(shown) > most:
            lines.append(f"(and {len(shown) - most} more)")
        return "\n".join(lines)

    def line_for(self, diagnostic: Diagnostic, *, with_severity: bool = True) -> str:
        name = self._files.label(diagnostic.path)
        source = f" [{diagnostic.source}]" if diagnostic.source else ""
        message = " ".join(diagnostic.message.split())
        severity = f"{diagnostic.severity}: " if with_severity else ""
        return one_line(f"{name}:{diagnostic.line}: {severity}{message}{source}", 340)

    def is_visible(self, path: Path) -> bool:
        return not self._bounds.concern(path, writing=False)
