"""Tells the model what the user's own language servers make of its edits."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from tenon.core.language_servers import Diagnostic
from tenon.text.display import one_line
from tenon.text.secrets.redactor import Redactor
from tenon.workspace.bounds import Bounds
from tenon.workspace.files import Files
from tenon.workspace.readers.definitions import GRAMMARS

_MOST_NEW = 20
_STEPS_WATCHED = 2  # A slow server's report reaches the model a step late.


class Diagnostics:
    def __init__(self, files: Files, bounds: Bounds) -> None:
        self._files = files
        self._bounds = bounds
        self._known: dict[Path, Counter[tuple[str, str]]] = {}
        self._edited: dict[Path, set[int]] = {}  # the lines written, from 1
        self._open: set[Path] = set()  # as of `_known`
        self._unchecked: set[Path] = set()  # that the model has been told of
        self._served: set[Path] = set()
        self._awaited: set[Path] = set()
        self._steps_left = 0

    async def watch(self, paths: Iterable[Path]) -> None:
        """Have the language servers report on these files."""
        for path in paths:
            if self._is_visible(path) and await self._files.language_servers.check(path):
                self._served.add(path)

    def before_edit(self) -> None:
        if not self._steps_left:
            self._remember()
        self._steps_left = _STEPS_WATCHED

    def edited(self, path: Path, lines: Iterable[int]) -> None:
        self._edited.setdefault(path, set()).update(lines)
        self._awaited.add(path)

    async def news(self) -> str:
        """Describe the errors and warnings that the last edits have brought."""
        if not self._steps_left:
            return ""
        self._steps_left -= 1
        await self._files.language_servers.await_diagnostics(self._awaited & self._served)
        unchecked = self._describe_unchecked(self._awaited)
        self._awaited = set()
        new: list[Diagnostic] = []
        for path, found in self._files.language_servers.diagnostics().items():
            new += self._new_among(path, found)
        self._remember()
        return "\n".join(filter(None, [self._describe(new, _MOST_NEW), unchecked]))

    def everything(self, budget: int) -> str:
        by_file = self._files.language_servers.diagnostics()
        found = [diagnostic for diagnostics in by_file.values() for diagnostic in diagnostics]
        return self._describe(found, max(budget // 350, 1)) or "The editor reports no problems."

    def within(self, path: Path, lines: range, most: int, redactor: Redactor) -> str:
        """Describe the errors and warnings on these lines of a file."""
        found = [
            replace(diagnostic, message=redactor.hide(diagnostic.message))
            for diagnostic in self._files.language_servers.diagnostics().get(path, [])
            if diagnostic.line in lines and diagnostic.severity in ("error", "warning")
        ]
        return self._describe(found, most)

    def _describe_unchecked(self, paths: set[Path]) -> str:
        """Name the source files that no server has reported on, since silence would pass for clean."""
        servers = self._files.language_servers
        if not servers.available:
            return ""
        sources = {path for path in paths if path.suffix in GRAMMARS}
        silent = sources - servers.diagnostics().keys() - self._unchecked
        if not silent:
            return ""
        self._unchecked |= silent
        names = ", ".join(sorted(one_line(self._files.label(path)) for path in silent))
        return f"The editor has given no report on {names}. Run the project's own checks."

    def _remember(self) -> None:
        self._open = {buffer.path for buffer in self._files.editor.buffers()}
        by_file = self._files.language_servers.diagnostics()
        self._known = {path: Counter(map(_key, found)) for path, found in by_file.items()}

    def _new_among(self, path: Path, found: Sequence[Diagnostic]) -> list[Diagnostic]:
        written = self._edited.get(path, ())
        serious = [diagnostic for diagnostic in found if diagnostic.severity in ("error", "warning")]
        just_opened = path not in self._open and self._files.editor.buffer(path)
        if path not in self._known and (written or just_opened):
            # Its first report may hold old problems. Any other file has had none because it was clean.
            return [diagnostic for diagnostic in serious if _is_near(diagnostic, written)]
        old = self._known.get(path, Counter()).copy()
        new = []
        # Lines move, so equal messages are told apart only by how near they are to the edit.
        for diagnostic in sorted(serious, key=lambda diagnostic: _is_near(diagnostic, written)):
            old[_key(diagnostic)] -= 1
            if old[_key(diagnostic)] < 0:
                new.append(diagnostic)
        return new

    def _describe(self, diagnostics: Iterable[Diagnostic], most: int) -> str:
        shown = [diagnostic for diagnostic in diagnostics if self._is_visible(diagnostic.path)]
        shown.sort(key=lambda diagnostic: (diagnostic.severity != "error", diagnostic.path, diagnostic.line))
        lines = [self._line_for(diagnostic) for diagnostic in shown[:most]]
        if len(shown) > most:
            lines.append(f"(and {len(shown) - most} more)")
        return "\n".join(lines)

    def _line_for(self, diagnostic: Diagnostic) -> str:
        name = self._files.label(diagnostic.path)
        source = f" [{diagnostic.source}]" if diagnostic.source else ""
        return one_line(f"{name}:{diagnostic.line}: {diagnostic.severity}: {diagnostic.message}{source}", 340)

    def _is_visible(self, path: Path) -> bool:
        return not self._bounds.concern(path, writing=False)


def _key(diagnostic: Diagnostic) -> tuple[str, str]:
    return diagnostic.source, diagnostic.message


def _is_near(diagnostic: Diagnostic, lines: Collection[int]) -> bool:
    return any(diagnostic.line + step in lines for step in (-1, 0, 1))
