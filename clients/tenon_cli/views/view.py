"""What is said for each event, whatever draws it."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import replace

from tenon.core import events
from tenon.core.approvals import Approval
from tenon.core.events import Event
from tenon.core.reports import TaskState
from tenon.text.display import count, one_line

_DIFF_LINES = 60
_OUTPUT_LINES = 20


class EventView(ABC):
    """Text goes in as it came, and whatever draws it makes it printable. Styles have rich's names."""

    abandoned = False  # the reader has gone, so there is no point in going on
    shows_edits = True  # their diffs, once applied

    def __init__(self) -> None:
        self._running: dict[str, events.ToolStarted] = {}
        self._approved_diff = ""
        self._spent = ""

    def show(self, task_id: str, event: Event) -> None:
        match event:
            case events.TextDelta(text) | events.ThinkingDelta(text):
                self._prose(text, thinking=isinstance(event, events.ThinkingDelta))
            case events.StepStarted():
                self._end_prose()
            case events.ToolOutput():
                self._output(event.text)
            case (
                events.TurnStarted()
                | events.CallStreaming()
                | events.MessageReturned()
                | events.HistoryInvalidated()
            ):
                pass
            case events.DownloadProgress(name, done, total):
                self._download(one_line(name, 30), done, total)
            case events.UsageEvent():
                self._spent = event.text
            case events.TurnEnded():
                self._end_prose()
                self._report(event)
                if event.text:
                    self.tell(event.text, "yellow" if event.refused else "dim")
                if self._spent:
                    self.tell(self._spent)
                self._spent = ""
            case _:
                self._end_prose()
                self._report(event)

    def show_history(self, task_id: str, history: Iterable[Event]) -> None:
        """Draws a stored task, with the user's own words."""
        for number, event in enumerate(history):
            match event:
                case (
                    events.TurnStarted(text)
                    | events.UserMessageEvent(text)
                    | events.QuestionSettled(_, str(text))
                ):
                    self._end_prose()
                    self.note("\n" * (number > 0) + "> " + text.strip().replace("\n", "\n  "), "bold")
                    if isinstance(event, events.TurnStarted) and event.mode == "plan":
                        self.note("  In plan mode")
                    if attached := getattr(event, "attachments", ()):
                        self.note(f"  Attached: {', '.join(attached)}")
                case events.Notice(text) | events.TurnEnded(error=text) if text:
                    self._end_prose()
                    self.tell(text, "yellow")
                case _:
                    self.show(task_id, event)
        self._end_prose()

    def show_state(self, state: TaskState) -> None:  # noqa: B027
        """Only a screen shows what Tenon is doing."""

    def working(self) -> AbstractContextManager[None]:
        """Around a turn."""
        return contextlib.nullcontext()

    def paused(self) -> AbstractContextManager[None]:
        """Around a prompt within a turn."""
        return contextlib.nullcontext()

    @abstractmethod
    def note(self, text: str, style: str = "dim") -> None:
        """Lines that stay as they are, such as a command."""

    def tell(self, text: str, style: str = "dim") -> None:
        """Sentences, which may be wrapped."""
        self.note(text, style)

    @abstractmethod
    def warn(self, text: str, style: str = "yellow") -> None:
        """For standard error."""

    @abstractmethod
    def show_diff(self, diff: str) -> None: ...

    @abstractmethod
    def _prose(self, text: str, *, thinking: bool) -> None: ...

    @abstractmethod
    def _end_prose(self) -> None: ...

    @abstractmethod
    def _call(self, title: str, summary: str, *, ok: bool) -> None: ...

    def _output(self, text: str) -> None:  # noqa: B027
        """The next piece of a running command's output."""

    def _download(self, name: str, done: int, total: int) -> None:  # noqa: B027
        """For a view that does not show the task's state."""

    def _report(self, event: Event) -> None:
        match event:
            case events.ToolStarted():
                self._running[event.id], self._approved_diff = event, ""
            case events.ToolFinished():
                started = self._running.pop(event.id, None)
                self._call(
                    started.title if started else "", event.summary, ok=event.ok and not event.exit_code
                )
                if started and started.subagent:
                    self._details(replace(event, output=""))
                    self.note(f"  │ To see its work: tenon show {started.subagent}")
                else:
                    self._details(event)
            case events.ApprovalAsked(approval):
                self._approval(approval)
            case events.QuestionAsked(_, question, options):
                self.tell(f"\n? {question}", "bold")
                for number, option in enumerate(options, 1):
                    self.tell(f"  {number}. {option}", "")
            case events.Todos(_, items):
                for item in items:
                    box = "[x]" if item.done else "[ ]"
                    self.note(f"{'  ' * (item.depth + 1)}{box} {item.text}", "dim" if item.done else "")
            case events.Retrying(reason, seconds, attempt):
                self.warn(f"{reason.rstrip('.')}. Trying again in {seconds:.0f} s (retry {attempt}).")
            case events.Notice(text, "info"):
                self.tell(text)
            case events.Notice(text):
                self.warn(f"Warning: {text}")
            case events.TurnEnded("cancelled"):
                self.note("Cancelled.", "yellow")
            case events.TurnEnded(error=error) if error:
                self.warn(error if event.outcome == "limit" else f"Error: {error}", "red")

    def _details(self, call: events.ToolFinished) -> None:
        if self.shows_edits and call.diff and call.diff not in self._approved_diff:
            lines = call.diff.removesuffix("\n").split("\n")
            self.show_diff("\n".join(lines[:_DIFF_LINES]))
            if len(lines) > _DIFF_LINES:
                self.note(f"… {count(len(lines) - _DIFF_LINES, 'more line')}: see `tenon diff`")
        if output := call.output.removeprefix("" if call.ok else call.summary).strip("\n"):
            lines = output.split("\n")
            shown = ["…"] * (len(lines) > _OUTPUT_LINES) + lines[-_OUTPUT_LINES:]
            self.note("\n".join(f"  │ {line}" for line in shown))

    def _approval(self, approval: Approval) -> None:
        """Nothing is cut here, and the title and warnings come last, beside the prompt."""
        self._approved_diff = approval.diff
        self.note("")
        if approval.diff:
            self.show_diff(approval.diff)
        self.note(f"? {approval.title}".replace("\n", "\n  │ "), "bold")
        for warning in approval.warnings:
            self.tell(f"  ! {warning}", "yellow")
        if approval.always:
            self.note(f"  Always would allow: {approval.always}")
