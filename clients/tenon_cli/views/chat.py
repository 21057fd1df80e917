"""The view above the chat's input line. Its rows wait until the footer has made room for them."""

from collections.abc import Callable, Iterable

from rich.text import Text

from tenon.core import events
from tenon.core.approvals import Approval
from tenon.core.errors import Fix
from tenon.core.events import Event
from tenon.core.reports import TaskState
from tenon.text.display import count, one_line
from tenon_cli.views.screen import ScreenView
from tenon_cli.views.side_by_side import side_by_side

_TWO_COLUMNS = 110  # the narrowest terminal with room for a diff side by side
_MESSAGE_LINES = 8
_MESSAGE_WIDTH = 1000

_SETUP_HINT = "/setup changes the provider, its address or its key"
_FIX_HINTS: dict[Fix, str] = {
    "choose_model": "/model chooses another model",
    "choose_provider": _SETUP_HINT,
    "set_key": _SETUP_HINT,
    "continue": "Your next message continues this task",
    "new_task": "/new starts another task",
}


class ChatView(ScreenView):
    def __init__(self, on_rows: Callable[[], None]) -> None:
        super().__init__()
        self._is_holding_rows = True
        self._on_rows = on_rows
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
            return [Text(self._activity, "yellow")]
        rows = self._unfinished_rows()
        for call_id, activity in self._subagents.items():
            call = self._running_calls[call_id]
            rows += [
                Text(f"  ▸ {call.title}"),
                Text(f"    /resume {call.subagent} opens it · {activity}", "dim"),
            ]
        return rows

    def reset_task(self) -> None:
        self._end_prose()
        self._state = None
        self._usage_text = ""
        self._command_output = ""
        self._queued = {}
        self._subagents = {}
        self._running_calls = {}

    def present(self, approval: Approval) -> None:
        self._end_prose()
        self._show_approval(approval)

    def present_version(self, diff: str) -> None:
        """Show the user's own version of an edit, which need not be shown again once it is applied."""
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
        still_queued = {message.id for message in self._state.queued} if self._state else set()
        match event:
            case events.TurnStarted(text, _, attachments):
                self._show_message(text, attachments)
                if elsewhere:
                    self.note("  Sent in another window", "cyan")
            case events.UserMessageEvent(queued=number) if number in still_queued:
                self._queued[number] = event
            case events.UserMessageEvent(text, attachments):
                self._show_message(text, attachments)
            case events.QuestionSettled(_, str(text)):
                self._show_message(text, ())
            case events.HistoryInvalidated():  # Those that are gone were taken back.
                self._queued = {number: self._queued[number] for number in self._queued.keys() & still_queued}
            case events.ApprovalAsked():
                pass  # Each is presented when its turn comes.
            case events.ToolOutput(call_id, text) if call_id in self._subagents:
                self._subagents[call_id] = one_line(text.strip().rpartition("\n")[2])
            case _:
                for number in sorted(self._queued.keys() - still_queued):
                    message = self._queued.pop(number)
                    self._show_message(message.text, message.attachments)
                super().show(task_id, event)

    def _show_event(self, event: Event) -> None:
        if isinstance(event, events.ToolFinished) and self._subagents.pop(event.id, None) is not None:
            call = self._running_calls.pop(event.id)
            self._show_call(call.title, event.summary, ok=event.ok)
            self.note(f"  ▸ /resume {call.subagent} opens it")
            return
        if isinstance(event, events.ToolStarted) and event.subagent:
            self._subagents[event.id] = "Starting"
        elif isinstance(event, events.TurnEnded):
            self._subagents.clear()
        super()._show_event(event)
        if isinstance(event, events.Notice) and event.topic == "untrusted":
            self.note("  ▸ /trust does that here")
        elif isinstance(event, events.TurnEnded):
            for hint in dict.fromkeys(_FIX_HINTS[fix] for fix in event.fixes if fix in _FIX_HINTS):
                self.note(f"  ▸ {hint}")

    def _show_message(self, text: str, attachments: tuple[str, ...]) -> None:
        self._end_prose()
        self._add_blank_line()
        lines = text.strip().split("\n")
        shown = lines if len(lines) <= _MESSAGE_LINES else lines[:3]
        self.note("> " + "\n  ".join(one_line(line, _MESSAGE_WIDTH) for line in shown), "bold")
        if len(shown) < len(lines):
            self.note(f"  … {count(len(lines) - len(shown), 'more line')}")
        if attachments:
            self.note(f"  Attached: {', '.join(attachments)}")

    def _add(self, rows: Iterable[Text]) -> None:
        super()._add(rows)
        self._on_rows()
