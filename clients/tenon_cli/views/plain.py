"""Views for pipes and files."""

import json
import sys
from typing import TextIO

from tenon.core.events import Event, Notice, Retrying, ToolFinished, TurnEnded, to_wire
from tenon.text.display import printable
from tenon.text.line_ends import with_line_end
from tenon_cli import streams
from tenon_cli.views.view import View


class PlainView(View):
    """The whole conversation on one stream."""

    def __init__(self, stream: TextIO) -> None:
        super().__init__()
        self._stream = stream
        self._said: list[str] = []
        self._downloaded = -1  # tenths

    def show(self, task_id: str, event: Event) -> None:
        if isinstance(event, Retrying):
            self._said.clear()
        super().show(task_id, event)

    def note(self, text: str, style: str = "dim") -> None:
        streams.write(self._stream, printable(text) + "\n")

    def warn(self, text: str, style: str = "yellow") -> None:
        streams.complain(text)

    def show_diff(self, diff: str) -> None:
        self.note(diff.replace("\r\n", "\n").removesuffix("\n"))

    def _prose(self, text: str, *, thinking: bool) -> None:
        if not thinking:
            self._said.append(text)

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
