"""The view above the chat's input line. Its rows wait until the footer has made room for them."""

from collections.abc import Callable, Iterable

from rich.text import Text

from tenon.core import events
from tenon.core.approvals import Approval
from tenon.core.events import Event
from tenon.core.reports import TaskState
from tenon.text.display import count, one_line
from tenon_cli.views.screen import ScreenView
from tenon_cli.views.side_by_side import side_by_side

_TWO_COLUMNS = 110  # the narrowest terminal that has room for them
_MESSAGE_LINES, _MESSAGE_WIDTH = 8, 1000


class ChatView(ScreenView):
    def __init__(self, on_rows: Callable[[], None]) -> None:
        super().__init__()
        self._holding, self._on_rows = True, on_rows
        self._state: TaskState | None = None
        self._queued: dict[int, events.UserMessageEvent] = {}  # printed when the model gets them
        self._subagents: dict[str, str] = {}  # what each is doing, by its call's id

    @property
    def width(self) -> int:
        return self._console.width

    @property
    def has_rows(self) -> bool:
        return bool(self._rows)

    def print_rows(self) -> None:
        self._flush()

    def as_ansi(self, rows: list[Text]) -> str:
        for row in rows:
            row.truncate(self.width, overflow="ellipsis")
        with self._console.capture() as captured:
            self._console.print(Text("\n").join(rows), soft_wrap=True, end="")
        return captured.get()

    def live_rows(self) -> list[Text]:
        if not (self._state and self._state.running):
            return []
        if self._state.waiting:
            return [Text(self._doing, "yellow")]
        rows = self._unfinished_rows()
        for call_id, doing in self._subagents.items():
            call = self._running[call_id]
            rows += [
                Text(f"  ▸ {call.title}"),
                Text(f"    /resume {call.subagent} opens it · {doing}", "dim"),
            ]
        return rows

    def forget_task(self) -> None:
        self._end_prose()
        self._state, self._spent, self._command_output = None, "", ""
        self._queued, self._subagents, self._running = {}, {}, {}

    def present(self, approval: Approval) -> None:
        self._end_prose()
        self._approval(approval)

    def present_version(self, diff: str) -> None:
        """The user's own, which need not be shown again once it is applied."""
        self._approved_diff += diff
        self.note("\nWith your changes:", "bold")
        self.show_diff(diff)

    def show_comparison(self, diff: str) -> None:
        if self.width >= _TWO_COLUMNS:
            self._add(side_by_side(diff, self._console))
        else:
            self.show_diff(diff)

    def show_state(self, state: TaskState) -> None:
        self._state = state
        super().show_state(state)

    def show(self, task_id: str, event: Event, *, elsewhere: bool = False) -> None:
        still_queued = {one.id for one in self._state.queued} if self._state else set()
        match event:
            case events.TurnStarted(text, _, attachments):
                self._message(text, attachments)
                if elsewhere:
                    self.note("  Sent in another window", "cyan")
            case events.UserMessageEvent(queued=number) if number in still_queued:
                self._queued[number] = event
            case events.UserMessageEvent(text, attachments):
                self._message(text, attachments)
            case events.QuestionSettled(_, str(text)):
                self._message(text, ())
            case events.HistoryInvalidated():  # Those that are gone were taken back.
                self._queued = {key: one for key, one in self._queued.items() if key in still_queued}
            case events.ApprovalAsked():
                pass  # Each is presented when its turn comes.
            case events.ToolOutput(call_id, text) if call_id in self._subagents:
                self._subagents[call_id] = one_line(text.strip().rpartition("\n")[2])
            case _:
                for number in sorted(self._queued.keys() - still_queued):
                    said = self._queued.pop(number)
                    self._message(said.text, said.attachments)
                super().show(task_id, event)

    def _report(self, event: Event) -> None:
        if isinstance(event, events.ToolFinished) and self._subagents.pop(event.id, None) is not None:
            call = self._running.pop(event.id)
            self._call(call.title, event.summary, ok=event.ok)
            self.note(f"  ▸ /resume {call.subagent} opens it")
            return
        if isinstance(event, events.ToolStarted) and event.subagent:
            self._subagents[event.id] = "Starting"
        elif isinstance(event, events.TurnEnded):
            self._subagents.clear()
        super()._report(event)

    def _message(self, text: str, attachments: tuple[str, ...]) -> None:
        self._end_prose()
        self._gap()
        lines = text.strip().split("\n")
        shown = lines if len(lines) <= _MESSAGE_LINES else lines[:3]
        for at, line in enumerate(shown):
            self.note(f"{'  ' if at else '> '}{one_line(line, _MESSAGE_WIDTH)}", "bold")
        if len(shown) < len(lines):
            self.note(f"  … {count(len(lines) - len(shown), 'more line')}")
        if attachments:
            self.note(f"  Attached: {', '.join(attachments)}")

    def _add(self, rows: Iterable[Text]) -> None:
        super()._add(rows)
        self._on_rows()
