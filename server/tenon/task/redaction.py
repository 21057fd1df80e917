"""Takes the secrets out of a task's records."""

from dataclasses import fields, is_dataclass, replace
from typing import TypeVar, cast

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
# Code looks things up by these fields, so they must stay as they are. Every other text is redacted, which
# makes a new field safe by default. These are names in the log, and a test checks that each of them exists.
IDENTIFIER_FIELDS = frozenset(
    {"type", "id", "call_id", "answers", "root", "path", "about", "provider", "model"}
)


def redacted(record: T, redactor: Redactor) -> T:
    """Return the record with placeholders for the secrets in its text."""
    if isinstance(record, _FROM_THE_MODEL | events.UsageEvent) or not isinstance(record, _REDACTED):
        return record
    return cast(T, _redact_value(record, redactor))


def redacted_file_seen(record: FileSeen, text: str, redactor: Redactor) -> FileSeen:
    """Return a record that leads to the redacted form of `text`, which has the same number of lines."""
    # A line of a private key can be recognised only beside the others.
    redacted_lines = Lines(redactor.hide(text)) if has_private_key(text) else None
    hunks = []
    shift = 0
    for hunk in record.hunks or ():
        start = hunk.start + shift
        if redacted_lines is None or hunk.lines == (text,):
            lines = redactor.hide_parts(*hunk.lines)
        else:
            lines = list(redacted_lines[start : start + len(hunk.lines)])
        hunks.append(Hunk(hunk.start, hunk.end, tuple(lines)))
        shift += len(hunk.lines) - (hunk.end - hunk.start)
    return replace(record, hunks=tuple(hunks))


def _redact_value(value: object, redactor: Redactor) -> object:
    if isinstance(value, str):
        return redactor.hide(value)
    if isinstance(value, tuple):
        return tuple(_redact_value(item, redactor) for item in value)
    if not is_dataclass(value) or isinstance(value, type | Image | ToolSpec):
        return value
    names = [field.name for field in fields(value) if field.name not in IDENTIFIER_FIELDS]
    redacted_fields = {name: _redact_value(getattr(value, name), redactor) for name in names}
    return replace(value, **redacted_fields)
