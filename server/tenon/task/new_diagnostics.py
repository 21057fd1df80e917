"""Tells the model what language servers make of a turn's changes, and what they have not checked."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from tenon.core.errors import TenonError
from tenon.core.events import Notice
from tenon.core.language_servers import Diagnostic
from tenon.core.messages import Text
from tenon.task.records import FilesChanged, SentToModel
from tenon.task.task import Task
from tenon.task.turn_stats import short_list
from tenon.text.display import count, one_line
from tenon.workspace.bounds import Bounds
from tenon.workspace.callers import SourceChange, text_of
from tenon.workspace.checkpoints.changes import FileChange, decoded
from tenon.workspace.diagnostics import Diagnostics
from tenon.workspace.readers.definitions import GRAMMARS
from tenon.workspace.watched_files import MOST_FILES, WatchedFile, WatchedFiles, key_of

STEP_WAIT = 1.5  # seconds, after a step that changed files
FINAL_WAIT = 10.0
_LATER_WAIT = 0.3  # after any other step
_MOST_RETURNS = 3
_MOST_NEW = 20
_RUN_CHECKS = "Run the project's own checks."
_FIX_THEM = "Fix the errors that your changes have brought, or say in your answer why they stay."


class NewDiagnostics:
    def __init__(self, task: Task, bounds: Bounds) -> None:
        self._task = task
        self._files = task.workspace.files
        self._format = Diagnostics(self._files, bounds)
        self._watched = WatchedFiles(self._files, bounds)
        # A subagent may share its parent's records.
        self._records_taken = 0 if task.ledger_owner is task else len(self._records())
        self._has_changes = False  # since the model last had news
        self._is_settled = True  # whether the final wait has seen the newest change
        self._told: dict[Path, Counter[tuple[str, str]]] = {}
        self._told_notes: set[str] = set()
        self._told_pending: set[Path] = set()
        self._returns = 0

    async def before_edit(self, changes: Sequence[SourceChange]) -> None:
        await self._take_records()
        await self._watched.before_edit(changes)

    async def news(self) -> str:
        """Describe the problems that the changes have brought since the last call, and what is unchecked."""
        await self._take_records()
        pending = self._watched.with_status("checking")
        if pending or self._has_changes:
            await self._watched.check(pending, STEP_WAIT if self._has_changes else _LATER_WAIT)
        lines = [self._describe(self._take_untold()), *self._take_notes(), *self._take_progress()]
        self._has_changes = False
        if not self._watched.with_status("checking"):
            self._watched.note_standing_reports()
        return "\n".join(filter(None, lines))

    async def send_back(self) -> bool:
        """Wait for the reports on the turn's final text. Return whether the model must go on working."""
        await self._take_records()
        if self._is_settled:
            return False
        self._is_settled = True
        watched = self._watched
        await watched.check(watched.with_status("checking", "checked"), self._final_wait())

        untold = self._take_untold()
        notes = self._take_notes()
        silent = watched.with_status("checking")
        if silent:
            notes.append(f"No report came on {self._names(silent)}, so that is unchecked. {_RUN_CHECKS}")
        errors = [diagnostic for diagnostic in untold if diagnostic.severity == "error"]
        # A model that knew of the missing report when it answered needs no further step.
        is_surprise = not self._told_pending.issuperset(silent)
        self._told_pending = set(silent)
        self._has_changes = False
        must_return = bool(errors or is_surprise) and self._returns < _MOST_RETURNS
        lines = [self._describe(untold), *notes]
        if must_return:
            self._returns += 1
            reason = count(len(errors), "error") if errors else "A missing report"
            self._task.announce(Notice(f"{reason} from the language server sent the model back.", "info"))
            lines.append(_FIX_THEM if errors else "")
        text = "\n".join(filter(None, lines))
        if text:
            details = f"<environment_details>\n# New Diagnostics\n{text}\n</environment_details>"
            self._task.append(SentToModel((Text(details),)))
        return must_return

    def new_errors(self) -> tuple[str, ...]:
        """Return a printable line for each error that stands and is known to be new."""
        files = [file for file in self._current_files().values() if file.baseline is not None]
        return tuple(line for file in files for line in self._error_lines(file))

    def unsure_errors(self) -> tuple[str, ...]:
        """Return a line for each related error that may be older, or else the name of its changed file."""
        lines: list[str] = []
        for path, file in self._current_files().items():
            if not file.has_unsure_errors or not file.report or file.report.status != "checked":
                continue
            related = self._error_lines(file)
            lines += related
            if file.is_changed and not related:
                lines.append(one_line(self._files.label(path)))
        return tuple(lines)

    def unchecked(self) -> tuple[str, ...]:
        """Return the names of the files that have a language server, but no report on their present text."""
        watched = self._watched
        outdated = self._changed_unseen() & watched.by_path.keys() - set(watched.with_status("unserved"))
        paths = {*watched.with_status("checking", "failed"), *outdated}
        return tuple(sorted(map(self._files.label, paths)))

    def _current_files(self) -> dict[Path, WatchedFile]:
        outdated = self._changed_unseen()
        return {path: file for path, file in sorted(self._watched.by_path.items()) if path not in outdated}

    def _error_lines(self, file: WatchedFile) -> list[str]:
        errors = self._redacted(diagnostic for diagnostic in file.new if diagnostic.severity == "error")
        return [self._format.line_for(error, with_severity=False) for error in errors]

    def _final_wait(self) -> float:
        return FINAL_WAIT if self._watched.with_status("checking") else _LATER_WAIT

    def _records(self) -> list[FilesChanged]:
        state = self._task.ledger_owner.state
        return state.ledger.changed.get(state.turns, [])

    def _changed_unseen(self) -> set[Path]:
        """Return the files that changed after the last wait, as in a turn that was cancelled."""
        records = self._records()[self._records_taken :]
        return {self._files.root / change.path for record in records for change in record.changes}

    async def _take_records(self) -> None:
        """Learn of the changes that edits, commands and subagents have made since the last call."""
        records = self._records()[self._records_taken :]
        self._records_taken += len(records)
        if not records or not self._files.language_servers.available:
            return
        announced: list[Path] = []
        others: dict[Path, FileChange] = {}
        for record in records:
            for change in record.changes:
                path = self._files.root / change.path
                known = self._watched.announced(path)
                if change.moved_from:
                    known += self._watched.announced(self._files.root / change.moved_from)
                announced += known
                is_code = path.suffix in GRAMMARS or path in self._watched.by_path
                if is_code and not (known or change.git or change.doubtful):
                    others.setdefault(path, change)
        if announced or others:
            await self._watched.after_change(announced, await self._source_changes(others))
            self._has_changes = True
            self._is_settled = False

    async def _source_changes(self, changes: dict[Path, FileChange]) -> list[SourceChange]:
        paths = list(changes)
        self._watched.left_out.update(paths[MOST_FILES:])
        # A command's move is recorded as a deletion and a creation.
        deleted = {change.before for change in changes.values() if change.before and not change.after}
        found = []
        for path in paths[:MOST_FILES]:
            change = changes[path]
            new = await text_of(self._files, path)
            if change.moved_from or (not change.before and change.after in deleted):
                found.append(SourceChange(path, new, new))
                continue
            try:
                old = await asyncio.to_thread(decoded, await self._task.workspace.store.get(change.before))
            except TenonError:
                self._watched.left_out.add(path)
                continue
            found.append(SourceChange(path, old.text if old else None, new))
        return found

    def _take_untold(self) -> list[Diagnostic]:
        untold = []
        for path in self._watched.with_status("checked"):
            new = self._watched.by_path[path].new
            told = self._told.get(path, Counter())
            for diagnostic in new:
                told[key_of(diagnostic)] -= 1
                if told[key_of(diagnostic)] < 0:
                    untold.append(diagnostic)
            self._told[path] = Counter(map(key_of, new))
        return untold

    def _take_progress(self) -> list[str]:
        """Say which files are still being checked, and which of those that were have turned out clean."""
        watched = self._watched
        pending = set(watched.with_status("checking"))
        checked = self._told_pending.intersection(watched.with_status("checked"))
        clean = [path for path in checked if not watched.by_path[path].new]
        lines = []
        if clean:
            lines.append(f"The check of {self._names(clean)} has ended with no new problems.")
        if pending and (self._has_changes or pending != self._told_pending):
            lines.append(
                f"The language server is still checking {self._names(pending)}, which may have errors."
            )
        self._told_pending = pending
        return lines

    def _take_notes(self) -> list[str]:
        """Say once what has gone unchecked, since silence would pass for a clean result."""
        watched = self._watched
        notes = []
        failed: dict[str, list[Path]] = {}
        for path, file in watched.by_path.items():
            report = file.report
            if report and report.status == "failed":
                failed.setdefault(self._task.redactor.hide(report.cause), []).append(path)
            elif report and report.status == "unserved" and file.is_changed:
                is_code = bool(report.cause) or path.suffix in GRAMMARS
                if is_code and path.suffix not in self._task.unserved_suffixes:
                    self._task.unserved_suffixes.add(path.suffix)
                    unserved = f"No language server checks {self._names([path])}."
                    notes.append(" ".join(filter(None, [unserved, report.cause, _RUN_CHECKS])))
        for cause, paths in failed.items():
            self._task.warn_once(cause)
            notes.append(f"Not checked: {self._names(paths)}. {cause} {_RUN_CHECKS}")
        unsure = [path for path, file in watched.by_path.items() if file.has_unsure_errors]
        if unsure:
            notes.append(
                f"There are errors in {self._names(unsure)}, and no report from before your change. "
                "Only those that seem related to it are listed, and they may be older."
            )
        left_out = watched.left_out - watched.by_path.keys()
        if left_out:
            notes.append(f"Too many files may be affected to check {self._names(left_out)}. {_RUN_CHECKS}")
        untold = [note for note in notes if note not in self._told_notes]
        self._told_notes.update(untold)
        return untold

    def _describe(self, diagnostics: Iterable[Diagnostic]) -> str:
        return self._format.describe(self._redacted(diagnostics), _MOST_NEW)

    def _redacted(self, diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
        """Hide secrets before a long message is cut, since a cut may go through one."""
        hide = self._task.redactor.hide
        return [replace(diagnostic, message=hide(diagnostic.message)) for diagnostic in diagnostics]

    def _names(self, paths: Iterable[Path]) -> str:
        return short_list(sorted(map(self._files.label, paths)))
