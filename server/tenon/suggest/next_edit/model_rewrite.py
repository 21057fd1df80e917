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
from tenon.suggest.request import patiently
from tenon.text.diffs import apply_hunks
from tenon.text.hunks import Hunk, hunks_between
from tenon.text.line_ends import line_end, split_lines, without_line_end
from tenon.text.recent_edits import RecentEdit
from tenon.text.secrets.redactor import PLACEHOLDER

_ABOVE, _BELOW = 5, 15  # lines around the cursor
_LONGEST = 1600  # characters in a window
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


def window_at(buffer: str, lines: Sequence[str], cursor: int) -> EditableRegion | None:
    """None where the cursor's line is too long, or there is no text."""
    start, end = max(cursor - _ABOVE, 0), min(cursor + _BELOW + 1, len(lines))
    while sum(map(len, lines[start:end])) > _LONGEST:
        start, end = (start, end - 1) if end - cursor > cursor - start else (start + 1, end)
    filled = [number for number in range(start, end) if lines[number].strip()]
    return EditableRegion(buffer, filled[0], lines[filled[0] : filled[-1] + 1]) if filled else None


async def ask_next(
    model: Model, scene: CompletionContext, window: EditableRegion, recent: Sequence[RecentEdit]
) -> list[RecentEdit]:
    """The scene's text lies before and after the window."""
    parts: list[str] = []

    def take(event: Event) -> None:
        if isinstance(event, TextDelta):
            parts.append(event.text)

    async with patiently(model):
        room = (await model.limits()).window
        request = await asyncio.to_thread(_request, scene, window, room)
        reply = await model.reply(request, take)
    if reply.stop != "end":
        return []
    shown = replace(window, lines=window.redacted or window.lines)
    # An edit of a line that holds a secret is not offered, so no placeholder reaches the buffer.
    edits = edits_from("".join(parts), shown, recent)
    return [edit for edit in edits if not PLACEHOLDER.search("".join([*edit.old, *edit.new]))]


def edits_from(reply: str, window: EditableRegion, recent: Sequence[RecentEdit]) -> list[RecentEdit]:
    """None if the reply is prose, breaks off, or takes back a recent edit."""
    old = [without_line_end(line) for line in window.lines]
    if not old[0].startswith("```") and (wrapped := _WRAPPED.fullmatch(reply)):
        reply = wrapped[1] or wrapped[2] or ""
    new = [without_line_end(line) for line in split_lines(reply.strip("\r\n"))]
    if not new or not _alike("\n".join(old), "\n".join(new)):
        return []
    # Models drop the blanks at the ends of lines, and at the start of a reply.
    new[0] = old[0] if new[0].strip() == old[0].strip() else new[0]
    hunks = hunks_between([line.rstrip() for line in old], [line.rstrip() for line in new])
    if any(_spoils_an_end(hunk, old) or _takes_back(hunk, window, recent) for hunk in hunks):
        return []
    return [_edit(hunk, window) for hunk in hunks]


def _request(scene: CompletionContext, window: EditableRegion, room: int | None) -> ModelRequest:
    notes, before, after = within_budget(scene, room and max(room - 2 * _MAX_TOKENS, 600))
    if window.diagnostics:
        notes.append("\n".join(["Diagnostics in the window:", *window.diagnostics]))
    shown = "".join(f"{without_line_end(line)}\n" for line in window.redacted or window.lines)
    text = f"{before}<window>\n{shown}</window>\n{after}"
    file = f'<file path="{scene.label}" language="{scene.language}">\n{text}</file>'
    message = Message("user", (Text("\n\n".join([*notes, file])),))
    return ModelRequest(_SYSTEM, [message], max_tokens=_MAX_TOKENS, quick=True, keeps_effort=True)


def _alike(old: str, new: str) -> bool:
    return Indel.normalized_similarity(old, new) >= _LEAST_ALIKE


def _spoils_an_end(hunk: Hunk, old: Sequence[str]) -> bool:
    """Lines that come or go at an end of the window are a remark, or a reply that broke off."""
    if hunk.start > 0 and hunk.end < len(old):
        return False
    was = old[hunk.start : hunk.end]
    broken_off = bool(was and hunk.lines) and was[-1].startswith(hunk.lines[-1]) and hunk.end == len(old)
    return broken_off or len(was) != len(hunk.lines) or not all(map(_alike, was, hunk.lines))


def _takes_back(hunk: Hunk, window: EditableRegion, recent: Sequence[RecentEdit]) -> bool:
    """Whether it brings the text nearer to what it was before one of these edits."""

    def squeezed(lines: Sequence[str]) -> str:
        return "\n".join(line.rstrip() for line in lines)

    now, then = squeezed(window.lines), squeezed(apply_hunks(window.lines, [hunk]))
    for edit in recent:
        if edit.buffer == window.buffer and edit.line <= window.end and window.line <= edit.end:
            start, end = max(edit.line - window.line, 0), edit.end - window.line
            was = squeezed([*window.lines[:start], *edit.old, *window.lines[end:]])
            if Indel.distance(then, was) < Indel.distance(now, was):
                return True
    return False


def _edit(hunk: Hunk, window: EditableRegion) -> RecentEdit:
    old, end = tuple(window.lines[hunk.start : hunk.end]), line_end(window.lines[0])
    new = [line + end for line in hunk.lines]
    if hunk.end == len(window.lines):  # The buffer's last line may have no end.
        new[-1] = hunk.lines[-1] + old[-1][len(without_line_end(old[-1])) :]
    return RecentEdit(window.buffer, window.line + hunk.start, old, tuple(new))
