"""A task's events as Markdown that only grows, and the line that parts it from the user's next message."""

import re
from dataclasses import dataclass

from tenon.core import events
from tenon.core.events import Event
from tenon.text.display import one_line, printable, shorten
from tenon.text.line_ends import with_line_end

_DIVIDER = re.compile(r"^<!-- tenon (\d{1,9}):.*(?:\n|\Z)", re.MULTILINE)
_LONGEST_BLOCK = 50_000  # characters
_OUTPUT_LINES = 20


def divider(turns: int) -> str:
    """It counts the turns above it, so that those made elsewhere can be added."""
    return f'<!-- tenon {turns}: write below this line, then pick the code action "Tenon: send" -->\n'


@dataclass(frozen=True)
class TaskDocumentParts:
    above: str
    turns: int
    draft: str

    def text(self) -> str:
        return f"{self.above}\n\n{divider(self.turns)}{self.draft}"


def parts_of(text: str) -> TaskDocumentParts:
    """Takes text whose lines end in LF. If the user deleted the divider, a new one goes at the end."""
    found = _DIVIDER.search(text)
    if found is None:
        return TaskDocumentParts(text, 0, "\n")
    return TaskDocumentParts(
        text[: found.start()].removesuffix("\n").removesuffix("\n"), int(found[1]), text[found.end() :]
    )


def appended(above: str, more: str) -> str:
    """Streamed text must never pass for the divider, or what follows it would pass for the user's."""
    start = above.rfind("\n") + 1
    return above[:start] + _DIVIDER.sub(lambda found: f" {found.group()}", above[start:] + more)


class TaskMarkdownRenderer:
    def __init__(self) -> None:
        self._in_prose = False
        self._thought = ""  # since the model last spoke or called
        self._running: dict[str, events.ToolStarted] = {}
        self._last_call = ""  # whose line is still open
        self._proposed = ""
        self._spent = ""

    def render(self, event: Event) -> str:
        if isinstance(event, events.TextDelta):
            if not self._in_prose and not event.text.strip():
                return ""
            text = event.text if self._in_prose else "\n\n" + event.text.lstrip("\n")
            self._in_prose, self._thought = True, ""
            return printable(text.replace("\r", ""))
        text = printable(with_line_end(self._other(event)))
        self._in_prose = self._in_prose and not text and not isinstance(event, events.StepStarted)
        return text

    def _other(self, event: Event) -> str:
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
                # Some models say what they are about to do only in their thinking.
                thought, self._thought = self._thought.strip().replace("\n", "\n> "), ""
                self._running[event.id], self._last_call = event, event.id
                return f"\n\n> {thought}" * bool(thought) + f"\n\n- {_code(event.title)}"
            case events.ToolFinished():
                started, is_last, self._last_call = (
                    self._running.pop(event.id, None),
                    self._last_call == event.id,
                    "",
                )
                again = f"\n\n- {_code(started.title)}" if started and not is_last else ""
                more = (
                    f". To see its work: `tenon show {started.subagent}`"
                    if started and started.subagent
                    else ""
                )
                diff = event.diff if event.diff not in self._proposed else ""
                output = (
                    "\n".join(event.output.split("\n")[-_OUTPUT_LINES:])
                    if event.output != event.summary
                    else ""
                )
                mark = "✓" if event.ok and not event.exit_code else "✗"
                return (
                    f"{again} {mark} {event.summary}{more}".rstrip() + _block(diff, "diff") + _block(output)
                )
            case events.ApprovalAsked(approval):
                self._proposed = approval.diff
                warnings = "".join(f"\n\n> {warning}" for warning in approval.warnings)
                subject = _block(approval.diff, "diff") or _block(approval.title)
                return f"{subject}{warnings}\n\n**Waiting for you:** approve or reject with a code action."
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
                return "\n\n> " + text.replace("\n", "\n> ")
            case events.UsageEvent():
                self._spent = event.text
            case events.TurnEnded():
                ending = event.error or ("Cancelled." if event.outcome == "cancelled" else "Done.")
                spent, self._spent = self._spent, ""
                return "\n\n> " + " ".join(filter(None, [ending, event.text and _code(event.text), spent]))
        return ""


def _from_the_user(text: str, attachments: tuple[str, ...]) -> str:
    attached = f"\n\nAttached: {', '.join(map(_code, attachments))}" if attachments else ""
    return f"\n\n## You\n\n{text.strip()}{attached}\n\n## Tenon"


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    fence, gap = _fence(text, 1), " " * ("`" in text)
    return f"{fence}{gap}{text}{gap}{fence}"


def _block(text: str, language: str = "") -> str:
    text = shorten(text.rstrip("\r\n"), _LONGEST_BLOCK)
    return f"\n\n{_fence(text, 3)}{language}\n{text}\n{_fence(text, 3)}" if text.strip() else ""
