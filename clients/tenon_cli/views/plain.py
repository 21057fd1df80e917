"""Views for pipes and files."""

import json
import sys
from typing import TextIO

from tenon.core.events import (
    Event,
    Notice,
    Retrying,
    StepStarted,
    TextDelta,
    ToolFinished,
    ToolStarted,
    TurnEnded,
    to_wire,
)
from tenon.core.reports import TaskState
from tenon.text.display import printable
from tenon.text.line_ends import with_line_end
from tenon_cli import streams
from tenon_cli.views.view import EventView

_SILENCE_NOTICE_INTERVAL = 30  # seconds


class PlainView(EventView):
    """This view prints the whole conversation on one stream."""

    def __init__(self, stream: TextIO) -> None:
        super().__init__()
        self._stream = stream
        self._reply: list[str] = []
        self._thinking_parts: list[str] = []
        self._silence_notices = 0
        self._tenths_downloaded = -1

    def show(self, task_id: str, event: Event) -> None:
        if isinstance(event, Retrying):
            self._reply.clear()
        # Some models say what they are about to do only in their thinking.
        if isinstance(event, ToolStarted) and not "".join(self._reply).strip():
            self._reply = list(self._thinking_parts)
        has_words = isinstance(event, TextDelta) and event.text.strip()
        if has_words or isinstance(event, StepStarted | ToolStarted):
            self._thinking_parts.clear()
        super().show(task_id, event)

    def show_state(self, state: TaskState) -> None:
        notices_due = state.silent_for // _SILENCE_NOTICE_INTERVAL
        if notices_due > self._silence_notices:
            self.warn(f"{state.activity}.")
        self._silence_notices = notices_due

    def note(self, text: str, style: str = "dim") -> None:
        streams.write(self._stream, printable(text) + "\n")

    def warn(self, text: str, style: str = "yellow") -> None:
        streams.complain(text)

    def show_diff(self, diff: str) -> None:
        self.note(diff.replace("\r\n", "\n").removesuffix("\n"))

    def _add_prose(self, text: str, *, thinking: bool) -> None:
        (self._thinking_parts if thinking else self._reply).append(text)

    def _end_prose(self) -> None:
        text = "".join(self._reply).strip()
        if text:
            self.note(with_line_end(text))
        self._reply.clear()

    def _show_download(self, name: str, done: int, total: int) -> None:
        tenths = 10 * done // max(total, 1)
        if tenths != self._tenths_downloaded:
            self._tenths_downloaded = tenths
            self.note(f"Downloading {name}: {tenths * 10}% of {total >> 20:,} MB")

    def _show_call(self, title: str, summary: str, *, ok: bool) -> None:
        self.note(f"{'*' if ok else '!'} {title}" + (f": {summary}" if summary else ""))


class AnswerView(PlainView):
    """This view prints the answer on standard output, and the steps in brief on the given stream."""

    def __init__(self, stream: TextIO) -> None:
        super().__init__(stream)
        self._before_checks: list[str] = []

    def show(self, task_id: str, event: Event) -> None:
        match event:
            case ToolStarted(_, "check_commands"):
                # These words are the answer, unless a check sends the model back.
                self._before_checks += self._reply
                self._reply = []
            case StepStarted() | TurnEnded():
                self._reply = self._before_checks + self._reply
                self._before_checks = []
        if isinstance(event, TurnEnded) and event.answer:
            self._reply = ["".join(self._reply).rstrip().removesuffix(event.answer.strip())]
            self._end_prose()
            streams.say(with_line_end(event.answer).rstrip("\n"))
        super().show(task_id, event)

    def _show_call_details(self, call: ToolFinished) -> None:
        pass


class JsonView(PlainView):
    """This view prints one event a line. Warnings and errors are on standard error too."""

    def show(self, task_id: str, event: Event) -> None:
        if not streams.write(sys.stdout, json.dumps({"taskId": task_id, **to_wire(event)}) + "\n"):
            self.is_reader_gone = True
        if isinstance(event, Notice | Retrying | TurnEnded):
            super().show(task_id, event)
