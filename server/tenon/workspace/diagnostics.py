"""Tells the model what the user's own language servers make of its edits."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from tenon.core.editor import EditorDiagnostic
from tenon.text.display import one_line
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
        """Has the editor load these files, so that its language servers report on them."""
        for path in paths:
            if self._visible(path) and await self._files.editor.diagnose(path):
                self._served.add(path)

    def before_edit(self) -> None:
        if not self._steps_left:
            self._remember()
        self._steps_left = _STEPS_WATCHED

    def edited(self, path: Path, lines: Iterable[int]) -> None:
        self._edited.setdefault(path, set()).update(lines)
        self._awaited.add(path)

    async def news(self) -> str:
        if not self._steps_left:
            return ""
        self._steps_left -= 1
        await self._files.editor.await_problems(self._awaited & self._served)
        unchecked, self._awaited = self._not_reported_on(self._awaited), set()
        new = [one for path, found in self._files.editor.problems().items() for one in self._new(path, found)]
        self._remember()
        return "\n".join(filter(None, [self._listed(new, _MOST_NEW), unchecked]))

    def everything(self, budget: int) -> str:
        found = [one for problems in self._files.editor.problems().values() for one in problems]
        return self._listed(found, max(budget // 350, 1)) or "The editor reports no problems."

    def _not_reported_on(self, paths: set[Path]) -> str:
        """Silence would pass for a clean report."""
        editor = self._files.editor
        sources = {path for path in paths if path.suffix in GRAMMARS and editor.capabilities.language_servers}
        silent = sources - editor.problems().keys() - self._unchecked
        self._unchecked |= silent
        names = ", ".join(sorted(one_line(self._files.label(path)) for path in silent))
        return names and f"The editor has given no report on {names}. Run the project's own checks."

    def _remember(self) -> None:
        self._open = {buffer.path for buffer in self._files.editor.buffers()}
        self._known = {
            path: Counter(map(_key, found)) for path, found in self._files.editor.problems().items()
        }

    def _new(self, path: Path, found: Sequence[EditorDiagnostic]) -> list[EditorDiagnostic]:
        written = self._edited.get(path, ())
        serious = [one for one in found if one.severity in ("error", "warning")]
        just_opened = path not in self._open and self._files.editor.buffer(path)
        if path not in self._known and (written or just_opened):
            # Its first report may hold old problems. Any other file has had none because it was clean.
            return [one for one in serious if _near(one, written)]
        old, new = self._known.get(path, Counter()).copy(), []
        # Lines move, so equal messages are told apart only by how near they are to the edit.
        for problem in sorted(serious, key=lambda one: _near(one, written)):
            old[_key(problem)] -= 1
            if old[_key(problem)] < 0:
                new.append(problem)
        return new

    def _listed(self, problems: Iterable[EditorDiagnostic], most: int) -> str:
        shown = sorted(
            (one for one in problems if self._visible(one.path)),
            key=lambda one: (one.severity != "error", one.path, one.line),
        )
        lines = [
            one_line(
                f"{self._files.label(one.path)}:{one.line}: {one.severity}: {one.message} [{one.source}]", 340
            ).removesuffix(" []")
            for one in shown[:most]
        ]
        return "\n".join(lines + [f"(and {len(shown) - most} more)"] * (len(shown) > most))

    def _visible(self, path: Path) -> bool:
        return not self._bounds.concern(path, writing=False)


def _key(problem: EditorDiagnostic) -> tuple[str, str]:
    return problem.source, problem.message


def _near(problem: EditorDiagnostic, lines: Collection[int]) -> bool:
    return any(problem.line + step in lines for step in (-1, 0, 1))
