"""One `$/progress` report for each turn."""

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

    def task_of(self, token: str | int) -> str | None:
        return next((task_id for task_id, report in self._reports.items() if report.token == token), None)

    def follow(self, task_id: str, event: Event) -> None:
        report = self._reports.get(task_id)
        if isinstance(event, TurnStarted) and self._client.can("window.work_done_progress"):
            report = _Report(f"{task_id}-{next(self._numbers)}", one_line(event.prompt, 60))
            self._reports[task_id] = report
            self._client.spawn(self._send(report))
        elif report and isinstance(event, UsageEvent):
            report.usage = f": {event.text}"
        elif report and isinstance(event, TurnEnded):
            report.message = _ENDINGS.get(event.outcome, "Failed")
            del self._reports[task_id]
            report.ended.set()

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
