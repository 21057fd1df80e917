"""The diff that a plugin draws for an inline edit, on the document as it is now."""

from dataclasses import dataclass

from tenon.core.inline_edits import InlineHunk
from tenon.inline_edit.target import Target
from tenon.text.hunks import Hunk, hunks_between
from tenon.text.line_ends import without_line_end
from tenon.text.line_map import LineMap
from tenon.text.lines import Lines


@dataclass(frozen=True)
class Preview:
    lines: range  # from 0: those that the edit covers now
    hunks: tuple[InlineHunk, ...]
    text: str  # what those lines become


def preview_of(target: Target, text: str, current: str, *, is_whole: bool) -> Preview:
    """Place the change in the present document. With no `text`, there is no change yet."""
    line_map = LineMap(target.base, current)
    lines = Lines(current)
    changes = _changes(target, text, is_whole=is_whole) if text else []
    has_conflict = bool(changes and target.merged(text, current).conflicts)
    covered = target.line_range_in(current)
    hunks = []
    result: list[str] = []
    position = covered.start
    for change in changes:
        span = line_map.find(change.start, change.end)
        start = min(max(span.start, position), covered.stop)
        end = min(max(span.end, start), covered.stop)
        removed = _bare(lines, start, end)
        if removed != change.lines:
            hunks.append(
                InlineHunk(start + 1, end - start, removed, change.lines, has_conflict and span.touched)
            )
        result += [*_bare(lines, position, start), *change.lines]
        position = end
    result += _bare(lines, position, covered.stop)
    return Preview(covered, tuple(hunks), "\n".join(result))


def _changes(target: Target, text: str, *, is_whole: bool) -> list[Hunk]:
    """Return the hunks within the target's lines, numbered as in its base."""
    covered = target.line_range()
    base = Lines(target.base)
    changed = Lines(target.replaced(text))
    old = _bare(base, covered.start, covered.stop)
    new = _bare(changed, covered.start, covered.stop + len(changed) - len(base))
    hunks = hunks_between(old, new)
    if not is_whole and hunks and hunks[-1].end == len(old):
        # The reply has not reached the last lines yet, which does not mean that they go.
        last = hunks.pop()
        if last.lines:
            end = min(last.start + len(last.lines), last.end)
            hunks.append(Hunk(last.start, end, last.lines))
    return [Hunk(covered.start + hunk.start, covered.start + hunk.end, hunk.lines) for hunk in hunks]


def _bare(lines: Lines, start: int, stop: int) -> tuple[str, ...]:
    return tuple(map(without_line_end, lines[start:stop]))
