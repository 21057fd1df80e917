"""One `$/progress` report for each turn, and for each inline edit that no plugin draws."""

import asyncio
import contextlib
import itertools

from lsprotocol import types

from tenon.core.events import Event, TurnEnded, TurnStarted, UsageEvent
from tenon.core.reports import TaskState
from tenon.lsp.client import ClientRequestError, LspClient
from tenon.text.display import one_line

_PAUSE = 0.1  # seconds between reports
_LONGEST = 160  # characters; a retry's reason comes after the length of the silence
_ENDINGS = {"done": "Done", "cancelled": "Cancelled", "limit": "Stopped"}


class _Report:
    def __init__(self, token: str, message: str) -> None:
        self.token = token
        self.message = message
        self.usage = ""
        self.ended = asyncio.Event()


class ProgressReporter:
    def __init__(self, client: LspClient) -> None:
        self._client = client
        self._numbers = itertools.count(1)
        self._reports: dict[str, _Report] = {}

    def work_of(self, token: str | int) -> str | None:
        """Return the id of the task or the inline edit that a report is about."""
        return next((work_id for work_id, report in self._reports.items() if report.token == token), None)

    def begin(self, work_id: str, message: str) -> None:
        if work_id not in self._reports and self._client.can("window.work_done_progress"):
            report = _Report(f"{work_id}-{next(self._numbers)}", one_line(message, 60))
            self._reports[work_id] = report
            self._client.spawn(self._send(report))

    def end(self, work_id: str, message: str) -> None:
        report = self._reports.pop(work_id, None)
        if report:
            report.message = message
            report.ended.set()

    def follow(self, task_id: str, event: Event) -> None:
        report = self._reports.get(task_id)
        if isinstance(event, TurnStarted):
            self.begin(task_id, event.prompt)
        elif report and isinstance(event, UsageEvent):
            report.usage = f": {event.text}"
        elif isinstance(event, TurnEnded):
            self.end(task_id, _ENDINGS.get(event.outcome, "Failed"))

    def show(self, state: TaskState) -> None:
        report = self._reports.get(state.task_id)
        if report and state.running:
            report.message = one_line(": ".join(filter(None, (state.activity, state.detail))), _LONGEST)

    async def _send(self, report: _Report) -> None:
        def send(value: object) -> None:
            self._client.notify(types.PROGRESS, types.ProgressParams(token=report.token, value=value))

        shown = report.message
        with contextlib.suppress(ClientRequestError):
            params = types.WorkDoneProgressCreateParams(token=report.token)
            await self._client.request(types.WINDOW_WORK_DONE_PROGRESS_CREATE, params, 5)
        send(types.WorkDoneProgressBegin(title="Tenon", message=shown, cancellable=True))
        while not report.ended.is_set():
            if report.message != shown:
                shown = report.message
                send(types.WorkDoneProgressReport(message=shown, cancellable=True))
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(report.ended.wait(), _PAUSE)
        send(types.WorkDoneProgressEnd(message=report.message + report.usage))
