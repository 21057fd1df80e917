"""Takes the secrets out of a task's records."""

from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

from tenon.core import events
from tenon.core.messages import Image, ToolSpec
from tenon.task.records import ContextReset, FileSeen, LogHeader, MessageAccepted, SentToModel
from tenon.text.hunks import Hunk
from tenon.text.lines import Lines
from tenon.text.secrets.patterns import has_private_key
from tenon.text.secrets.redactor import Redactor

T = TypeVar("T")

_REDACTED = LogHeader | MessageAccepted | ContextReset | SentToModel | events.Event
# What the model wrote stays as it is: it came from the service, and its thinking is signed.
_FROM_THE_MODEL = (
    events.TextDelta | events.ThinkingDelta | events.QuestionAsked | events.Todos | events.ToolStarted
)
_IDENTIFIERS = frozenset({"type", "id", "call_id", "answers", "root", "path", "about", "provider", "model"})


def redacted(record: T, redactor: Redactor) -> T:
    """Return the record with placeholders for the secrets in its text."""
    if isinstance(record, _FROM_THE_MODEL | events.UsageEvent) or not isinstance(record, _REDACTED):
        return record
    hidden: T = _hide(record, redactor)
    return hidden


def redacted_saw(record: FileSeen, text: str, redactor: Redactor) -> FileSeen:
    """Return a `saw` that leads to the redacted form of `text`, which has the same number of lines."""
    # A line of a private key can be recognised only beside the others.
    whole = Lines(redactor.hide(text)) if has_private_key(text) else None
    hunks = []
    shift = 0
    for hunk in record.hunks or ():
        start = hunk.start + shift
        if whole is None or hunk.lines == (text,):
            lines = redactor.hide_parts(*hunk.lines)
        else:
            lines = list(whole[start : start + len(hunk.lines)])
        hunks.append(Hunk(hunk.start, hunk.end, tuple(lines)))
        shift += len(hunk.lines) - (hunk.end - hunk.start)
    return replace(record, hunks=tuple(hunks))


def _hide(value: Any, redactor: Redactor) -> Any:
    if isinstance(value, str):
        return redactor.hide(value)
    if isinstance(value, tuple):
        return tuple(_hide(item, redactor) for item in value)
    if not is_dataclass(value) or isinstance(value, type | Image | ToolSpec):
        return value
    names = (field.name for field in fields(value) if field.name not in _IDENTIFIERS)
    return replace(value, **{name: _hide(getattr(value, name), redactor) for name in names})
