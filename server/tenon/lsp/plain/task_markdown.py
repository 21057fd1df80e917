"""A task's events as Markdown that only grows, and the line that parts it from the user's next message."""

import re
from dataclasses import dataclass

from tenon.core import events
from tenon.core.events import Event
from tenon.text.command_hints import for_a_chat
from tenon.text.display import one_line, printable, shorten
from tenon.text.line_ends import with_line_end

_DIVIDER = re.compile(r"^<!-- tenon (\d{1,9})(?:\.(\d{1,9}))?:.*(?:\n|\Z)", re.MULTILINE)
_LONGEST_BLOCK = 50_000  # characters
_OUTPUT_LINES = 20


def divider(turns: int, position: int = 0) -> str:
    """Make the divider. It says how much of the task is above it, so that the rest can be added later."""
    extent = f"{turns}.{position}" if position else turns
    return f'<!-- tenon {extent}: write below this line, then pick the code action "Tenon: send" -->\n'


@dataclass(frozen=True)
class TaskDocumentParts:
    above: str
    turns: int
    draft: str
    position: int = 0  # While the last turn above lacks its end, this counts the logged events shown.

    def text(self) -> str:
        return f"{self.above}\n\n{divider(self.turns, self.position)}{self.draft}"


def parts_of(text: str) -> TaskDocumentParts:
    """Split a text whose lines end in LF. If the user deleted the divider, a new one goes at the end."""
    found = _DIVIDER.search(text)
    if found is None:
        return TaskDocumentParts(text, 0, "\n")
    above = text[: found.start()].removesuffix("\n").removesuffix("\n")
    return TaskDocumentParts(above, int(found[1]), draft=text[found.end() :], position=int(found[2] or 0))


def appended(above: str, more: str) -> str:
    """Add streamed text, and indent any line that looks like the divider.

    What follows such a line would otherwise pass for the user's message.
    """
    last_line_start = above.rfind("\n") + 1
    tail = above[last_line_start:] + more
    return above[:last_line_start] + _DIVIDER.sub(lambda found: f" {found.group()}", tail)


def without_overlap(above: str, more: str) -> str:
    """Return `more` without the longest start of it with which `above` already ends."""
    tail = above[-len(more) :] if more else ""
    for found in re.finditer(re.escape(more[:1]), tail):
        if more.startswith(tail[found.start() :]):
            return more[len(tail) - found.start() :]
    return more


class TaskMarkdownRenderer:
    def __init__(self) -> None:
        self._in_prose = False
        self._thought = ""  # since the model last spoke or called
        self._running: dict[str, events.ToolStarted] = {}
        self._last_call_id = ""  # of the call whose line is still open
        self._proposed_diff = ""
        self._usage = ""

    def render(self, event: Event) -> str:
        if isinstance(event, events.TextDelta):
            if not self._in_prose and not event.text.strip():
                return ""
            text = event.text if self._in_prose else "\n\n" + event.text.lstrip("\n")
            self._in_prose = True
            self._thought = ""
            return printable(text.replace("\r", ""))
        text = printable(with_line_end(self._render_other(event)))
        if text or isinstance(event, events.StepStarted):
            self._in_prose = False
        return text

    def _render_other(self, event: Event) -> str:
        match event:
            case events.TurnStarted(text, _, attached) | events.UserMessageEvent(text, attached):
                return _from_the_user(text, attached)
            case events.QuestionSettled(_, str(text)):
                return _from_the_user(text, ())
            case events.StepStarted():
                self._thought = ""
            case events.ThinkingDelta(text):
                self._thought += text
            case events.ToolStarted():
                return self._call_started(event)
            case events.ToolFinished():
                return self._call_finished(event)
            case events.ApprovalAsked(approval):
                self._proposed_diff = approval.diff
                warnings = "".join(f"\n\n> {warning}" for warning in approval.warnings)
                tips = "".join(f"\n\nTip: {tip}" for tip in approval.tips)
                subject = _block(approval.diff, "diff") or _block(approval.title)
                return (
                    f"{subject}{warnings}{tips}\n\n**Waiting for you:** approve or reject with a code action."
                )
            case events.ApprovalSettled():
                return {"reject": " Rejected.", "withdrawn": " Withdrawn."}.get(event.decision, " Approved.")
            case events.QuestionAsked():
                options = "".join(f"\n- {one_line(option)}" for option in event.options)
                return (
                    f"\n\n**Question:** {event.question}\n{options}\n\nAnswer below, or with a code action."
                )
            case events.Todos(text):
                return f"\n\n{text}"
            case events.Retrying():
                return f"\n\n> {event.reason} Trying again."
            case events.Notice(text):
                return "\n\n> " + for_a_chat(text).replace("\n", "\n> ")
            case events.UsageEvent():
                self._usage = event.text
            case events.TurnEnded():
                return self._turn_ended(event)
        return ""

    def _call_started(self, event: events.ToolStarted) -> str:
        # Some models say what they are about to do only in their thinking.
        thought = self._thought.strip().replace("\n", "\n> ")
        self._thought = ""
        self._running[event.id] = event
        self._last_call_id = event.id
        quote = f"\n\n> {thought}" if thought else ""
        return f"{quote}\n\n- {_code(event.title)}"

    def _call_finished(self, event: events.ToolFinished) -> str:
        started = self._running.pop(event.id, None)
        mark = "✓" if event.ok and not event.exit_code else "✗"
        text = f" {mark} {event.summary}"
        if started and self._last_call_id != event.id:
            text = f"\n\n- {_code(started.title)}{text}"
        self._last_call_id = ""
        if started and started.subagent:
            text += f". To see its work: `tenon show {started.subagent}`"
        text = text.rstrip()
        if event.diff not in self._proposed_diff:
            text += _block(event.diff, "diff")
        if event.output != event.summary:
            text += _block("\n".join(event.output.split("\n")[-_OUTPUT_LINES:]))
        return text

    def _turn_ended(self, event: events.TurnEnded) -> str:
        ending = "Cancelled." if event.outcome == "cancelled" else "Done."
        parts = [event.error or ending]
        if event.text:
            parts.append(_code(event.text))
        if self._usage:
            parts.append(self._usage)
        self._usage = ""
        return "\n\n> " + " ".join(parts)


def _from_the_user(text: str, attachments: tuple[str, ...]) -> str:
    attached = f"\n\nAttached: {', '.join(map(_code, attachments))}" if attachments else ""
    return f"\n\n## You\n\n{text.strip()}{attached}\n\n## Tenon"


def _fence(text: str, shortest: int) -> str:
    """Return a run of backticks that is longer than any in the text."""
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(shortest, longest_run + 1)


def _code(text: str) -> str:
    fence = _fence(text, 1)
    gap = " " if "`" in text else ""
    return f"{fence}{gap}{text}{gap}{fence}"


def _block(text: str, language: str = "") -> str:
    text = shorten(text.rstrip("\r\n"), _LONGEST_BLOCK)
    if not text.strip():
        return ""
    fence = _fence(text, 3)
    return f"\n\n{fence}{language}\n{text}\n{fence}"
