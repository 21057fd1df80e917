"""Has changed files and their callers checked, and tells new problems from those that they had before."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tenon.core.errors import ToolError
from tenon.core.language_servers import Diagnostic, Report
from tenon.text.diffs import text_hunks
from tenon.text.line_ends import split_lines
from tenon.workspace.bounds import Bounds
from tenon.workspace.callers import (
    SourceChange,
    changed_names,
    find_callers,
    mentions,
    removed_words,
    renamed_names,
    text_of,
    with_names,
)
from tenon.workspace.diagnostics import SERIOUS
from tenon.workspace.files import Files

BASELINE_WAIT = 5.0  # seconds, before a file's first edit in a turn
_SHORT_WAIT = 0.5
MOST_FILES = 20  # that one edit or command changes, and as many callers again


@dataclass
class WatchedFile:
    original: str  # its text before the turn changed it
    text: str  # as the turn has left it, without what the user has typed since
    baseline: Sequence[Diagnostic] | None = None  # None if no report came before the change
    is_changed: bool = False
    report: Report | None = None  # None until a change may have affected the file
    new: Sequence[Diagnostic] = ()
    has_unsure_errors: bool = False  # It has errors, and no baseline to tell their age by.


class WatchedFiles:
    def __init__(self, files: Files, bounds: Bounds) -> None:
        self.by_path: dict[Path, WatchedFile] = {}
        self.left_out: set[Path] = set()  # the changed files and callers beyond the limit
        self._files = files
        self._bounds = bounds
        self._names: set[str] = set()  # of the definitions that have changed
        self._renamed: dict[str, str] = {}  # the present names, by earlier ones
        self._callers: dict[Path, list[Path]] = {}  # by each file of an edit that is about to be made
        self._is_slow = False  # whether the last wait for a baseline was in vain
        self._earlier: dict[Path, list[Diagnostic]] = {}
        self._earlier_versions: dict[Path, int] = {}

    def note_standing_reports(self) -> None:
        """Remember the newest reports. They are the baseline for changes that nothing announces."""
        self._earlier = self._files.language_servers.diagnostics()
        self._earlier_versions = {buffer.path: buffer.version for buffer in self._files.editor.buffers()}

    async def before_edit(self, changes: Sequence[SourceChange]) -> None:
        """Get a baseline for the files that are about to change, and for their callers."""
        changes = self._within_limit(changes)
        await self._take_baselines([change.path for change in changes if change.old is not None])
        callers = await self._callers_of(changes)
        await self._take_baselines(callers)
        for change in changes:
            self._callers[change.path] = callers
            if change.old is None:
                self.by_path.setdefault(change.path, WatchedFile("", "", baseline=()))
            if change.moved_to and change.path in self.by_path:
                self.by_path[change.moved_to] = replace(self.by_path[change.path])
                self._callers[change.moved_to] = callers
        self.note_standing_reports()

    def announced(self, path: Path) -> list[Path]:
        """Return the files at or under this path for which `before_edit` has found the callers."""
        return [announced for announced in self._callers if announced.is_relative_to(path)]

    async def after_change(self, announced: Iterable[Path], others: Sequence[SourceChange]) -> None:
        """Drop the reports that these changes have outdated."""
        others = self._within_limit(others)
        for change in others:
            baseline = () if change.old is None else self._earlier.get(change.path)
            self.by_path.setdefault(change.path, WatchedFile(change.old or "", "", baseline))
        changed = {change.path for change in others}
        affected = set(await self._callers_of(others))
        for path in announced:
            changed.add(path)
            affected.update(self._callers.pop(path, ()))
        for path in changed | affected:
            text = await text_of(self._files, path)
            if text is None:
                self.by_path.pop(path, None)
                continue
            file = self.by_path.setdefault(path, WatchedFile(text, text, self._earlier.get(path)))
            if path in changed:
                file.text = text
                file.is_changed = True
        for path, file in self.by_path.items():
            # A change anywhere may have fixed a new problem.
            if path in changed or path in affected or file.new:
                file.report = Report("checking")
                file.new = ()

    def with_status(self, *statuses: str) -> list[Path]:
        return sorted(
            path for path, file in self.by_path.items() if file.report and file.report.status in statuses
        )

    async def check(self, paths: Collection[Path], seconds: float) -> None:
        """Wait for reports on these files, and on any other in which a server has found something new."""
        await self._take_reports(paths, seconds)
        await self._take_reports(await self._watch_newly_broken(), min(seconds, _SHORT_WAIT))

    async def _take_reports(self, paths: Collection[Path], seconds: float) -> None:
        if not paths:
            return
        for path, report in (await self._files.language_servers.diagnose(paths, seconds)).items():
            file = self.by_path[path]
            # The user's typing keeps a server busy, but does not outdate its verdict on the turn's change.
            if report.status == "checking" and file.report and file.report.status == "checked":
                continue
            file.report = report
            serious = [diagnostic for diagnostic in report.diagnostics if diagnostic.severity in SERIOUS]
            file.new = ()
            if serious:
                text = await text_of(self._files, path) or ""
                file.new = await asyncio.to_thread(
                    _new_among, serious, file, text, self._names, self._renamed
                )
            has_errors = any(diagnostic.severity == "error" for diagnostic in serious)
            file.has_unsure_errors = file.baseline is None and has_errors

    async def _take_baselines(self, paths: Iterable[Path]) -> None:
        added = []
        for path in paths:
            text = None if path in self.by_path else await text_of(self._files, path)
            if text is not None:
                self.by_path[path] = WatchedFile(text, text)
                added.append(path)
        if not added:
            return
        seconds = _SHORT_WAIT if self._is_slow else BASELINE_WAIT
        reports = await self._files.language_servers.diagnose(added, seconds)
        self._is_slow = any(report.status == "checking" for report in reports.values())
        for path, report in reports.items():
            if report.status == "checked":
                self.by_path[path].baseline = report.diagnostics
            elif report.status == "unserved":
                self.by_path[path].report = report

    async def _callers_of(self, changes: Sequence[SourceChange]) -> list[Path]:
        unserved = self.with_status("unserved")
        found: dict[Path, None] = {}
        for change in changes:
            if change.path in unserved:
                continue
            names = await changed_names(change)
            self._names |= names
            renamed = await asyncio.to_thread(renamed_names, change)
            self._renamed = {old: renamed.get(new, new) for old, new in self._renamed.items()} | renamed
            with contextlib.suppress(ToolError):  # The changed file can still be checked.
                found |= dict.fromkeys(await find_callers(self._files, self._bounds, change.path, names))
        callers = [path for path in found if self._is_visible(path)]
        self.left_out.update(path for path in callers[MOST_FILES:] if path not in self.by_path)
        return callers[:MOST_FILES]

    async def _watch_newly_broken(self) -> list[Path]:
        """Watch the other files whose reports have grown, since some servers check a whole project."""
        added: list[Path] = []
        for path, found in self._files.language_servers.diagnostics().items():
            baseline = self._earlier.get(path)
            if path in self.by_path or len(added) == MOST_FILES or found == baseline:
                continue
            buffer = self._files.editor.buffer(path)
            was_typed_in = buffer and self._earlier_versions.get(path, buffer.version) != buffer.version
            serious = [diagnostic for diagnostic in found if diagnostic.severity in SERIOUS]
            if not serious or was_typed_in or not self._is_visible(path):
                continue
            text = await text_of(self._files, path)
            if text is None:
                continue
            file = WatchedFile(text, text, baseline)
            if _new_among(serious, file, text, self._names, self._renamed):
                self.by_path[path] = file
                added.append(path)
        return added

    def _within_limit(self, changes: Sequence[SourceChange]) -> list[SourceChange]:
        visible = [change for change in changes if self._is_visible(change.path)]
        self.left_out.update(change.moved_to or change.path for change in visible[MOST_FILES:])
        return visible[:MOST_FILES]

    def _is_visible(self, path: Path) -> bool:
        return not self._bounds.concern(path, writing=False)


def _new_among(
    found: Sequence[Diagnostic],
    file: WatchedFile,
    text: str,
    names: Collection[str],
    renamed: Mapping[str, str],
) -> list[Diagnostic]:
    """Return the diagnostics of `text` that the turn's changes have brought."""
    typed = _changed_lines(file.text, text)
    written = _changed_lines(file.original, text) - typed
    lines = split_lines(text)

    def is_related(diagnostic: Diagnostic) -> bool:
        is_near = any(diagnostic.line + step in written for step in (-1, 0, 1))
        return is_near or mentions(f"{_line_of(diagnostic, lines)} {diagnostic.message}", names)

    found = [diagnostic for diagnostic in found if diagnostic.line not in typed]
    if file.baseline is None:
        removed = removed_words(file.original, file.text)
        return [
            diagnostic
            for diagnostic in found
            if is_related(diagnostic) or mentions(diagnostic.message, removed)
        ]
    present = set(map(key_of, found))

    def after_renames(diagnostic: Diagnostic) -> Diagnostic:
        if key_of(diagnostic) in present:
            return diagnostic
        return replace(diagnostic, message=with_names(diagnostic.message, renamed))

    baseline = list(map(after_renames, file.baseline))
    old = Counter(map(key_of, baseline))
    old_lines = split_lines(file.original)
    old_places = {(key_of(diagnostic), _line_of(diagnostic, old_lines)) for diagnostic in baseline}

    def novelty(diagnostic: Diagnostic) -> tuple[bool, bool]:
        return (key_of(diagnostic), _line_of(diagnostic, lines)) not in old_places, diagnostic.line in written

    new = []
    # Lines move, so equal messages are told apart by the text of their lines.
    for diagnostic in sorted(found, key=novelty):
        old[key_of(diagnostic)] -= 1
        if old[key_of(diagnostic)] < 0:
            new.append(diagnostic)
    return new


def _line_of(diagnostic: Diagnostic, lines: Sequence[str]) -> str:
    return "".join(lines[diagnostic.line - 1 : diagnostic.line])


def key_of(diagnostic: Diagnostic) -> tuple[str, str]:
    """Return what identifies a diagnostic in its file while lines move."""
    return diagnostic.source, diagnostic.message


def _changed_lines(old: str, new: str) -> set[int]:
    """Return the numbers of the lines of `new` that differ from `old`, counted from 1."""
    numbers: set[int] = set()
    shift = 1
    for hunk in text_hunks(old, new):
        first = hunk.start + shift
        numbers.update(range(first, first + max(len(hunk.lines), 1)))
        shift += len(hunk.lines) - (hunk.end - hunk.start)
    return numbers
