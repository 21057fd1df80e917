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

_SILENCE_TOLD_EVERY = 30  # seconds


class PlainView(EventView):
    """The whole conversation on one stream."""

    def __init__(self, stream: TextIO) -> None:
        super().__init__()
        self._stream = stream
        self._said: list[str] = []
        self._thought: list[str] = []
        self._silences = 0
        self._downloaded = -1  # tenths

    def show(self, task_id: str, event: Event) -> None:
        if isinstance(event, Retrying):
            self._said.clear()
        # Some models say what they are about to do only in their thinking.
        if isinstance(event, ToolStarted) and not "".join(self._said).strip():
            self._said = list(self._thought)
        if isinstance(event, StepStarted | ToolStarted) or (
            isinstance(event, TextDelta) and event.text.strip()
        ):
            self._thought.clear()
        super().show(task_id, event)

    def show_state(self, state: TaskState) -> None:
        before, self._silences = self._silences, state.silent_for // _SILENCE_TOLD_EVERY
        if self._silences > before:
            self.warn(f"{state.activity}.")

    def note(self, text: str, style: str = "dim") -> None:
        streams.write(self._stream, printable(text) + "\n")

    def warn(self, text: str, style: str = "yellow") -> None:
        streams.complain(text)

    def show_diff(self, diff: str) -> None:
        self.note(diff.replace("\r\n", "\n").removesuffix("\n"))

    def _prose(self, text: str, *, thinking: bool) -> None:
        (self._thought if thinking else self._said).append(text)

    def _end_prose(self) -> None:
        if text := "".join(self._said).strip():
            self.note(with_line_end(text))
        self._said.clear()

    def _download(self, name: str, done: int, total: int) -> None:
        if (tenths := 10 * done // max(total, 1)) != self._downloaded:
            self._downloaded = tenths
            self.note(f"Downloading {name}: {tenths * 10}% of {total >> 20:,} MB")

    def _call(self, title: str, summary: str, *, ok: bool) -> None:
        self.note(f"{'*' if ok else '!'} {title}" + (f": {summary}" if summary else ""))


class AnswerView(PlainView):
    """The answer on standard output, and the way there in brief on the given stream."""

    def show(self, task_id: str, event: Event) -> None:
        if isinstance(event, TurnEnded) and event.answer:
            self._said = ["".join(self._said).rstrip().removesuffix(event.answer.strip())]
            self._end_prose()
            streams.say(with_line_end(event.answer).rstrip("\n"))
        super().show(task_id, event)

    def _details(self, call: ToolFinished) -> None:
        pass


class JsonView(PlainView):
    """One event a line. Warnings and errors are on standard error too."""

    def show(self, task_id: str, event: Event) -> None:
        if not streams.write(sys.stdout, json.dumps({"taskId": task_id, **to_wire(event)}) + "\n"):
            self.abandoned = True
        if isinstance(event, Notice | Retrying | TurnEnded):
            super().show(task_id, event)
