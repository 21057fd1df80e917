"""The view for a terminal. Finished rows scroll away; only the few below them are redrawn."""

import asyncio
import contextlib
import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from tenon.core.events import Event, ToolFinished
from tenon.core.reports import TaskState
from tenon.text.display import printable
from tenon_cli import streams
from tenon_cli.views.markdown import MarkdownStream
from tenon_cli.views.view import EventView

FRAME_INTERVAL = 0.08  # seconds
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_LIVE_OUTPUT_LINES = 12
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan", "\\": "dim"}


class ScreenView(EventView):
    def __init__(self) -> None:
        super().__init__()
        self._console = Console(markup=False, emoji=False, highlight=False)
        self._live: Live | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._is_holding_rows = False  # Rows wait for the next frame, or for a prompt to end.
        self._rows: list[Text] = []
        self._after_blank = True
        self._markdown: MarkdownStream | None = None
        self._thinking = False
        self._activity = ""
        self._activity_start = time.monotonic()
        self._timed_activity: tuple[str | None, str] = (None, "")  # its kind and detail
        self._silent = False  # If the service is silent, the activity's text has the time in it.
        self._command_output = ""

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        self._is_holding_rows = True
        self._animate()
        try:
            yield
        finally:
            self._is_holding_rows = False
            self._stop_animation()

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        self._stop_animation()
        try:
            yield
        finally:
            self._activity_start = time.monotonic()
            self._animate()

    def note(self, text: str, style: str = "dim") -> None:
        self._add(Text(line, style) for line in printable(text).split("\n"))

    def tell(self, text: str, style: str = "dim") -> None:
        for line in printable(text).split("\n"):
            words = line.lstrip(" ")
            indent = " " * min(len(line) - len(words), 8)
            rows = Text(words, style).wrap(self._console, max(self._console.width - len(indent), 10))
            self._add(Text(indent) + row for row in rows)

    def warn(self, text: str, style: str = "yellow") -> None:
        if sys.stderr.isatty():
            self.tell(text, style)
        else:
            streams.complain(text)

    def show_diff(self, diff: str) -> None:
        lines = printable(diff.replace("\r\n", "\n").removesuffix("\n").removesuffix("\r")).split("\n")
        headers = ("--- a/", "+++ b/", "--- /dev/null", "+++ /dev/null")
        self._add(
            Text(line, "bold" if line.startswith(headers) else _DIFF_STYLES.get(line[:1], ""))
            for line in lines
        )

    def _add_prose(self, text: str, *, thinking: bool) -> None:
        if self._markdown is None or thinking != self._thinking:
            if not text.strip():
                return
            self._end_prose()
            self._add_blank_line()
            self._markdown = MarkdownStream(self._console, "dim italic" if thinking else "")
            self._thinking = thinking
        self._add(self._markdown.feed(text))

    def _end_prose(self) -> None:
        if self._markdown:
            self._add(self._markdown.finish())
            self._markdown = None

    def _show_event(self, event: Event) -> None:
        # A long refusal's summary is only its start.
        if isinstance(event, ToolFinished) and not event.ok and event.summary.endswith("…"):
            first = event.output.partition("\n")[0]
            if first.startswith(event.summary[:-1]):
                event = replace(event, summary=first)
        super()._show_event(event)

    def _show_call(self, title: str, summary: str, *, ok: bool) -> None:
        self._command_output = ""
        mark = ("● ", "green") if ok else ("✗ ", "red")
        row = Text.assemble(mark, (printable(title), "bold"))
        style = "dim" if ok else "red"
        outcome = Text(f"  {printable(summary)}", style)
        if not summary or row.cell_len + outcome.cell_len <= self._console.width:
            self._add([row + outcome])
        else:
            self._add([row])
            self.tell(outcome.plain, style)

    def show_state(self, state: TaskState) -> None:
        text = ": ".join(filter(None, [state.activity, state.detail]))
        if state.activity_kind == "working" and state.detail:
            text = state.detail
        if (state.activity_kind, state.detail) != self._timed_activity:
            self._timed_activity = (state.activity_kind, state.detail)
            self._activity_start = time.monotonic()
        self._activity = text
        self._silent = state.silent_for > 0
        self._command_output = ""

    def _show_output(self, text: str) -> None:
        self._command_output = (self._command_output + text)[-8000:]

    def _add_blank_line(self) -> None:
        if not self._after_blank:
            self._add([Text()])

    def _add(self, rows: Iterable[Text]) -> None:
        for row in rows:
            self._rows.append(row)
            self._after_blank = not row
        if not self._is_holding_rows:
            self._flush()

    def _flush(self) -> None:
        rows = self._rows
        self._rows = []
        if rows:
            # The terminal folds long rows itself, so that code and commands can be copied whole.
            with contextlib.suppress(OSError):
                self._console.print(Group(*rows), soft_wrap=True)

    def _animate(self) -> None:
        if self._live is None:
            self._live = Live(
                console=self._console,
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._live.start()
        self._timer = asyncio.get_running_loop().call_later(FRAME_INTERVAL, self._draw)

    def _draw(self) -> None:
        assert self._live
        # One write for each frame, so that nothing flickers.
        with contextlib.suppress(OSError), self._console:
            self._live.update(Group(*self._unfinished_rows()), refresh=True)
            self._flush()
        self._animate()

    def _stop_animation(self) -> None:
        if self._live and self._timer:
            self._timer.cancel()
            with contextlib.suppress(OSError):  # The terminal was closed.
                self._live.update(Text())
                self._live.stop()
        self._live = None
        self._flush()

    def _unfinished_rows(self) -> list[Text]:
        now = time.monotonic()
        elapsed = now - self._activity_start
        waited = f"  {elapsed:.0f} s" if elapsed >= 2 and not self._silent else ""
        activity = Text(printable(self._activity), "dim")
        activity.truncate(max(self._console.width - 12, 1), overflow="ellipsis")
        rows = self._markdown.preview() if self._markdown else []
        spinner = _SPINNER[int(now / FRAME_INTERVAL) % len(_SPINNER)]
        rows.append(Text.assemble((spinner, "cyan"), " ", activity, (waited, "dim")))
        lines = printable(self._command_output).splitlines()[-_LIVE_OUTPUT_LINES:]
        rows += [Text(f"  │ {line}".expandtabs(), "dim") for line in lines]
        for row in rows:
            row.truncate(self._console.width, overflow="ellipsis")
        # A row that has left the screen cannot be redrawn.
        return rows[-max(self._console.height - 2, 1) :]
