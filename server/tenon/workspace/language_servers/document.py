"""A file that a language server has been shown, and the report on it."""

import asyncio
import time
from collections import deque
from pathlib import Path
from typing import Any

from tenon.core.language_servers import Diagnostic, Report

_SEVERITIES = {1: "error", 2: "warning", 3: "note", 4: "hint"}
_QUIET = 0.3  # seconds, since some servers report on syntax first, and on types a moment later


class Document:
    def __init__(self, path: Path, text: str, version: int) -> None:
        self.path = path
        self.text = text
        self.version = version
        self.revision = -1  # of the workspace's text, which `report` is or will be for
        self.report: asyncio.Future[Report] = asyncio.Future()
        self._unanswered: deque[float] = deque()  # the times at which versions were sent
        self._latency = 0.0
        self._settling: asyncio.TimerHandle | None = None

    def expect_report(self, revision: int) -> None:
        """Forget the last report, since the server is now asked for one on this revision."""
        self.revision = revision
        if self.report.done():
            self.report = asyncio.Future()
        self._unanswered.append(time.monotonic())
        if self._settling:
            self._settling.cancel()

    def settle(self, report: Report) -> None:
        if self.report.done():
            self.report = asyncio.Future()
        self.report.set_result(report)
        self._unanswered.clear()

    def parse(self, diagnostics: list[dict[str, Any]]) -> Report:
        found = []
        for diagnostic in diagnostics:
            line = diagnostic["range"]["start"]["line"] + 1
            severity = _SEVERITIES.get(diagnostic.get("severity") or 1, "error")
            source = diagnostic.get("source") or ""
            found.append(Diagnostic(self.path, line, severity, str(diagnostic["message"]), source))
        return Report("checked", tuple(found))

    def take_pushed(self, version: int | None, diagnostics: list[dict[str, Any]]) -> None:
        """Take what the server has published, unless it is about an older text."""
        if version not in (None, self.version):
            return
        delay = _QUIET
        if version is None and self._unanswered:
            now = time.monotonic()
            self._latency = max(self._latency, now - self._unanswered.popleft())
            if self._unanswered:
                # This may be about an earlier text, or the server may have skipped that one. So it counts
                # only if nothing else comes in the time that the server takes for the newest text.
                delay += self._latency + _QUIET
        if self._settling:
            self._settling.cancel()
        self._settling = asyncio.get_running_loop().call_later(delay, self.settle, self.parse(diagnostics))
