"""Works out from their timing whether an editor's diagnostics describe a file's present text.

Many servers push their reports with no version, so a report may be the answer to an earlier change.
"""

import math
import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

_QUIET = 0.2  # seconds, in which a second server may add its report
_SAME_CHANGE = 0.1  # One edit may arrive as several changes.
_ONE_EDIT = 2.0  # in which all the files of one edit change
_LONGEST_DELAY = 5.0


@dataclass
class _FileTiming:
    first_change: float  # the first that may still lack its report; loading the file counts as one
    last_change: float
    is_edited: bool = False
    is_overlapping: bool = False  # It changed again before its report had come.
    reports_owed: int = 1
    reported: float = -math.inf
    trusted_from: float = math.inf


class ReportTiming:
    def __init__(self) -> None:
        self._files: dict[Path, _FileTiming] = {}
        self._delay = 0.0  # from a change to its report, as last measured
        self.last_change = -math.inf  # to any file

    def note_open(self, path: Path) -> None:
        now = time.monotonic()
        self._files[path] = _FileTiming(now, now)

    def note_request(self, path: Path) -> None:
        if path not in self._files:
            self.note_open(path)

    def note_change_elsewhere(self) -> None:
        self.last_change = time.monotonic()

    def note_change(self, path: Path) -> None:
        now = time.monotonic()
        self.last_change = now
        file = self._files.get(path)
        if file is None:
            return
        if file.trusted_from <= now or not file.reports_owed:
            self._files[path] = _FileTiming(now, now, is_edited=True)
            return
        if now - file.last_change > _SAME_CHANGE:
            file.reports_owed += 1
            file.is_overlapping = True
        file.last_change = now
        file.is_edited = True
        file.trusted_from = math.inf

    def note_report(self, path: Path, *, is_for_present_text: bool) -> None:
        now = time.monotonic()
        file = self._files.setdefault(path, _FileTiming(now, now, reports_owed=0))
        if file.trusted_from == math.inf and file.reports_owed:
            self._delay = min(now - file.first_change, _LONGEST_DELAY)
        is_settled = is_for_present_text or file.trusted_from <= now
        file.reports_owed = 0 if is_settled else max(file.reports_owed - 1, 0)
        file.reported = now
        # A server may have joined several changes, which shows only when no further report follows.
        file.trusted_from = now + _QUIET + (self._delay if file.reports_owed else 0)

    def confirm(self, path: Path) -> None:
        """Take the plugin's word that the newest report is for the present text."""
        self._files[path].reports_owed = 0
        self._files[path].trusted_from = time.monotonic()

    def is_outdated(self, path: Path) -> bool:
        """Tell whether no report has come since the file was loaded or last changed."""
        return self._files[path].trusted_from == math.inf

    def current(self, paths: Collection[Path], change: float, doubtful_until: float) -> set[Path]:
        """Return the files whose reports take account of a change that was made at the time `change`.

        A report from before `doubtful_until` may only repeat an older one.
        """
        now = time.monotonic()
        files = {path: self._files[path] for path in paths}
        edited = [file for file in files.values() if file.is_edited and file.last_change > change - _ONE_EDIT]
        answered = max([change, *(file.reported for file in edited)])
        is_waiting = any(file.trusted_from > now for file in edited)
        is_overlapping = any(file.is_overlapping for file in edited)
        if not edited:
            answered += self._delay

        def is_current(file: _FileTiming) -> bool:
            if file.trusted_from > now:
                return False
            if file.last_change > change - _SAME_CHANGE:
                return True
            is_fresh = file.reported > max(change, doubtful_until)
            if is_waiting:
                return is_fresh and not (is_overlapping and now < file.reported + self._delay)
            # A server need not repeat its report on a caller, so after another delay the old one stands.
            is_overdue = now > answered + self._delay + _QUIET
            return is_overdue or (is_fresh and (not edited or file.reported > answered - _QUIET))

        return {path for path, file in files.items() if is_current(file)}
