"""A model rewrites the lines around the cursor, and what it changed there is the next edit."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rapidfuzz.distance import Indel

from tenon.core.events import Event, TextDelta
from tenon.core.messages import Message, Text
from tenon.models.model import Model, ModelRequest
from tenon.suggest.prompt import CompletionContext, within_budget
from tenon.suggest.request import with_timeout
from tenon.text.diffs import apply_hunks
from tenon.text.hunks import Hunk, hunks_between
from tenon.text.line_ends import line_end, split_lines, without_line_end
from tenon.text.recent_edits import RecentEdit
from tenon.text.secrets.redactor import PLACEHOLDER

_LINES_ABOVE = 5
_LINES_BELOW = 15
_LONGEST = 1600  # characters in a region
_MAX_TOKENS = 800
_LEAST_ALIKE = 0.6

_SYSTEM = """You predict a programmer's next edit. You get their recent edits, and a file in which \
some lines stand between <window> and </window>.
Reply with those lines alone, all of them, as they will be after the edit that follows from the recent ones. \
Keep what the programmer has just changed. If no edit follows, reply with the lines unchanged.
Give no explanation and no code fence."""

_WRAPPED = re.compile(r"\s*(?:<window>\n(.*?)</window>|```[^\n]*\n(.*?)```)\s*", re.DOTALL)


@dataclass(frozen=True)
class EditableRegion:
    buffer: str
    line: int
    lines: Sequence[str]
    diagnostics: Sequence[str] = ()
    redacted: Sequence[str] = ()  # the same lines as the model gets them, with placeholders for secrets

    @property
    def end(self) -> int:
        return self.line + len(self.lines)


def region_around(buffer: str, lines: Sequence[str], cursor: int) -> EditableRegion | None:
    """Return the lines that the model may change, or None if they are blank or the cursor's is too long."""
    start = max(cursor - _LINES_ABOVE, 0)
    end = min(cursor + _LINES_BELOW + 1, len(lines))
    while sum(map(len, lines[start:end])) > _LONGEST:
        if end - cursor > cursor - start:
            end -= 1
        else:
            start += 1
    filled = [number for number in range(start, end) if lines[number].strip()]
    return EditableRegion(buffer, filled[0], lines[filled[0] : filled[-1] + 1]) if filled else None


async def request_edits(
    model: Model, context: CompletionContext, region: EditableRegion, recent: Sequence[RecentEdit]
) -> list[RecentEdit]:
    """Return the model's edits to the region. The context's text lies before and after that region."""
    parts: list[str] = []

    def on_event(event: Event) -> None:
        if isinstance(event, TextDelta):
            parts.append(event.text)

    async with with_timeout(model):
        window = (await model.limits()).window
        request = await asyncio.to_thread(_request, context, region, window)
        reply = await model.reply(request, on_event)
    if reply.stop != "end":
        return []
    shown = replace(region, lines=region.redacted or region.lines)
    # An edit of a line that holds a secret is not offered, so no placeholder reaches the buffer.
    edits = edits_from("".join(parts), shown, recent)
    return [edit for edit in edits if not PLACEHOLDER.search("".join([*edit.old, *edit.new]))]


def edits_from(reply: str, region: EditableRegion, recent: Sequence[RecentEdit]) -> list[RecentEdit]:
    """Return the reply's edits. There are none if it is prose, breaks off, or takes back a recent edit."""
    old = [without_line_end(line) for line in region.lines]
    wrapped = _WRAPPED.fullmatch(reply)
    if wrapped and not old[0].startswith("```"):
        reply = wrapped[1] or wrapped[2] or ""
    new = [without_line_end(line) for line in split_lines(reply.strip("\r\n"))]
    if not new or not _alike("\n".join(old), "\n".join(new)):
        return []
    # Models drop the blanks at the ends of lines, and at the start of a reply.
    if new[0].strip() == old[0].strip():
        new[0] = old[0]
    hunks = hunks_between([line.rstrip() for line in old], [line.rstrip() for line in new])
    if any(_spoils_an_end(hunk, old) or _takes_back(hunk, region, recent) for hunk in hunks):
        return []
    return [_edit(hunk, region) for hunk in hunks]


def _request(context: CompletionContext, region: EditableRegion, window: int | None) -> ModelRequest:
    room = max(window - 2 * _MAX_TOKENS, 600) if window else None
    notes, before, after = within_budget(context, room)
    if region.diagnostics:
        notes.append("\n".join(["Diagnostics in the window:", *region.diagnostics]))
    shown = "".join(f"{without_line_end(line)}\n" for line in region.redacted or region.lines)
    text = f"{before}<window>\n{shown}</window>\n{after}"
    file = f'<file path="{context.label}" language="{context.language}">\n{text}</file>'
    message = Message("user", (Text("\n\n".join([*notes, file])),))
    return ModelRequest(_SYSTEM, [message], max_tokens=_MAX_TOKENS, quick=True, keeps_effort=True)


def _alike(old: str, new: str) -> bool:
    return Indel.normalized_similarity(old, new) >= _LEAST_ALIKE


def _spoils_an_end(hunk: Hunk, old: Sequence[str]) -> bool:
    """Lines that come or go at an end of the region are a remark, or a reply that broke off."""
    if hunk.start > 0 and hunk.end < len(old):
        return False
    was = old[hunk.start : hunk.end]
    broken_off = bool(was and hunk.lines) and was[-1].startswith(hunk.lines[-1]) and hunk.end == len(old)
    return broken_off or len(was) != len(hunk.lines) or not all(map(_alike, was, hunk.lines))


def _takes_back(hunk: Hunk, region: EditableRegion, recent: Sequence[RecentEdit]) -> bool:
    """Return whether the hunk brings the text nearer to what it was before one of these edits."""

    def as_text(lines: Sequence[str]) -> str:
        return "\n".join(line.rstrip() for line in lines)

    now = as_text(region.lines)
    proposed = as_text(apply_hunks(region.lines, [hunk]))
    for edit in recent:
        if edit.buffer == region.buffer and edit.line <= region.end and region.line <= edit.end:
            start = max(edit.line - region.line, 0)
            end = edit.end - region.line
            was = as_text([*region.lines[:start], *edit.old, *region.lines[end:]])
            if Indel.distance(proposed, was) < Indel.distance(now, was):
                return True
    return False


def _edit(hunk: Hunk, region: EditableRegion) -> RecentEdit:
    old = tuple(region.lines[hunk.start : hunk.end])
    end = line_end(region.lines[0])
    new = [line + end for line in hunk.lines]
    if hunk.end == len(region.lines):  # The buffer's last line may have no end.
        new[-1] = hunk.lines[-1] + old[-1][len(without_line_end(old[-1])) :]
    return RecentEdit(region.buffer, region.line + hunk.start, old, tuple(new))
