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

    is_reader_gone = False  # Nobody reads the output any more, so there is no point in going on.
    shows_edit_diffs = True

    def __init__(self) -> None:
        self._running_calls: dict[str, events.ToolStarted] = {}
        self._approved_diff = ""
        self._usage_text = ""

    def show(self, task_id: str, event: Event) -> None:
        match event:
            case events.TextDelta(text) | events.ThinkingDelta(text):
                self._add_prose(text, thinking=isinstance(event, events.ThinkingDelta))
            case events.StepStarted():
                self._end_prose()
            case events.ToolOutput():
                self._show_output(event.text)
            case (
                events.TurnStarted()
                | events.CallStreaming()
                | events.MessageReturned()
                | events.HistoryInvalidated()
                | events.TaskDeleted()
            ):
                pass
            case events.DownloadProgress(name, done, total):
                self._show_download(one_line(name, 30), done, total)
            case events.UsageEvent():
                self._usage_text = event.text
            case events.TurnEnded():
                self._end_prose()
                self._show_event(event)
                if event.text:
                    self.tell(event.text, _receipt_style(event))
                if self._usage_text:
                    self.tell(self._usage_text)
                self._usage_text = ""
            case _:
                self._end_prose()
                self._show_event(event)

    def show_history(self, task_id: str, history: Iterable[Event]) -> None:
        """Draw a stored task, with the user's own words."""
        for number, event in enumerate(history):
            match event:
                case (
                    events.TurnStarted(text)
                    | events.UserMessageEvent(text)
                    | events.QuestionSettled(_, str(text))
                ):
                    self._end_prose()
                    if number > 0:
                        self.note("")
                    self.note("> " + text.strip().replace("\n", "\n  "), "bold")
                    if isinstance(event, events.TurnStarted) and event.mode == "plan":
                        self.note("  In plan mode")
                    if not isinstance(event, events.QuestionSettled) and event.attachments:
                        self.note(f"  Attached: {', '.join(event.attachments)}")
                case events.Notice(text) | events.TurnEnded(error=text) if text:
                    self._end_prose()
                    self.tell(text, "yellow")
                    if isinstance(event, events.TurnEnded) and event.text:
                        self.tell(event.text, _receipt_style(event))
                case _:
                    self.show(task_id, event)
        self._end_prose()

    def end_reply(self) -> None:
        """Show what is left of the model's words, where no further event will come."""
        self._end_prose()

    def show_state(self, state: TaskState) -> None:  # noqa: B027
        """Only a screen shows what Tenon is doing."""

    def working(self) -> AbstractContextManager[None]:
        """Return a context to enter for the time of a turn."""
        return contextlib.nullcontext()

    def paused(self) -> AbstractContextManager[None]:
        """Return a context to enter for the time of a prompt within a turn."""
        return contextlib.nullcontext()

    @abstractmethod
    def note(self, text: str, style: str = "dim") -> None:
        """Show lines that stay as they are, such as a command."""

    def tell(self, text: str, style: str = "dim") -> None:
        """Show sentences, which may be wrapped."""
        self.note(text, style)

    @abstractmethod
    def warn(self, text: str, style: str = "yellow") -> None:
        """Show text that belongs on standard error."""

    @abstractmethod
    def show_diff(self, diff: str) -> None: ...

    @abstractmethod
    def _add_prose(self, text: str, *, thinking: bool) -> None: ...

    @abstractmethod
    def _end_prose(self) -> None: ...

    @abstractmethod
    def _show_call(self, title: str, summary: str, *, ok: bool) -> None: ...

    def _show_output(self, text: str) -> None:  # noqa: B027
        """Show the next piece of a running command's output."""

    def _show_download(self, name: str, done: int, total: int) -> None:  # noqa: B027
        """Show a download's progress, in a view that does not show the task's state."""

    def _show_event(self, event: Event) -> None:
        match event:
            case events.ToolStarted():
                self._running_calls[event.id] = event
                self._approved_diff = ""
            case events.ToolFinished():
                started = self._running_calls.pop(event.id, None)
                title = started.title if started else ""
                self._show_call(title, event.summary, ok=event.ok and not event.exit_code)
                if started and started.subagent:
                    self._show_call_details(replace(event, output=""))
                    self.note(f"  │ To see its work: tenon show {started.subagent}")
                else:
                    self._show_call_details(event)
            case events.ApprovalAsked(approval):
                self._show_approval(approval)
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

    def _show_call_details(self, call: events.ToolFinished) -> None:
        if self.shows_edit_diffs and call.diff and call.diff not in self._approved_diff:
            lines = call.diff.removesuffix("\n").split("\n")
            self.show_diff("\n".join(lines[:_DIFF_LINES]))
            if len(lines) > _DIFF_LINES:
                self.note(f"… {count(len(lines) - _DIFF_LINES, 'more line')}: see `tenon diff`")
        output = call.output.removeprefix("" if call.ok else call.summary).strip("\n")
        if output:
            lines = output.split("\n")
            if len(lines) > _OUTPUT_LINES:
                lines = ["…", *lines[-_OUTPUT_LINES:]]
            self.note("\n".join(f"  │ {line}" for line in lines))

    def _show_approval(self, approval: Approval) -> None:
        """Show an approval uncut. Its title and warnings come last, beside the prompt."""
        self._approved_diff = approval.diff
        self.note("")
        if approval.diff:
            self.show_diff(approval.diff)
        self.note(f"? {approval.title}".replace("\n", "\n  │ "), "bold")
        for warning in approval.warnings:
            self.tell(f"  ! {warning}", "yellow")
        for tip in approval.tips:
            self.note(f"  {tip}")
        if approval.always:
            self.note(f"  Always would allow: {approval.always}")


def _receipt_style(ending: events.TurnEnded) -> str:
    if ending.has_failed_check:
        return "red"
    has_skipped_check = any(check.status == "not_run" for check in ending.checks)
    return "yellow" if ending.refused or ending.new_errors or has_skipped_check else "dim"
