"""Takes one change out of a file's content, or out of a buffer's text. No I/O."""

import stat
from dataclasses import dataclass, replace

from tenon.text.encoding import Codec
from tenon.text.merge import MergeResult, merge
from tenon.text.reformat_detection import is_reformatted, without_formatting
from tenon.workspace.checkpoints.changes import FileChange, FileContent, decoded

WHOLE_FILE = 0  # in place of a line in conflict


@dataclass(frozen=True)
class UndoStep:
    change: FileChange
    before: FileContent | None
    after: FileContent | None


@dataclass(frozen=True)
class Conflict:
    lines: tuple[int, ...] = (WHOLE_FILE,)
    rest: FileContent | None = None  # in place of the step's `after`, once all else has been taken back


def out_of_text(text: str, step: UndoStep) -> tuple[str, Conflict | None]:
    before, after = decoded(step.before), decoded(step.after)
    if before is None or after is None:
        return text, None
    merged = _merged_out(before[0], after[0], text)
    return merged.text, _clash(merged, step, after[1])


def out_of_content(
    current: FileContent | None, step: UndoStep, *, text_too: bool = True
) -> tuple[FileContent | None, Conflict | None]:
    """Without `text_too`, only what a buffer cannot hold goes back: the mode, the BOM and the encoding."""
    before, after = step.before, step.after
    if not (current and before and after) or current.is_link or before.is_link or after.is_link:
        if _same(current, after) or _is_reformatted(after, current):
            return before, None
        return current, None if _same(current, before) else Conflict()
    mode = _mode_back(current.mode, before.mode, after.mode)
    if current.data == after.data:
        return FileContent(before.data, mode), None
    if before.data in (current.data, after.data):
        return replace(current, mode=mode), None
    was, became, now = map(decoded, (before, after, current))
    if was is None or became is None or now is None or _encoded(*now) != current.data:
        return current, Conflict()
    merged = _merged_out(was[0], became[0], now[0]) if text_too else MergeResult(now[0])
    recoded = _encoded(was[0], became[1]) != before.data
    data = _encoded(merged.text, was[1] if recoded and now[1] == became[1] else now[1])
    return (
        (current, Conflict()) if data is None else (FileContent(data, mode), _clash(merged, step, became[1]))
    )


def _merged_out(before: str, after: str, current: str) -> MergeResult:
    """Lines that the editor only formatted on saving are still the change's own."""
    merged = merge(after, before, current, adjacent_conflicts=False)
    if not merged.conflicts:
        return merged
    unformatted = merge(after, before, without_formatting(before, after, current), adjacent_conflicts=False)
    return unformatted if len(unformatted.conflicts) < len(merged.conflicts) else merged


def _is_reformatted(written: FileContent | None, current: FileContent | None) -> bool:
    old = decoded(written)
    new = decoded(current)
    return old is not None and new is not None and is_reformatted(old[0], new[0])


def _clash(merged: MergeResult, step: UndoStep, codec: Codec) -> Conflict | None:
    if not merged.conflicts:
        return None
    data = None if merged.rest is None else _encoded(merged.rest, codec)
    return Conflict(
        merged.conflicts, replace(step.after, data=data) if step.after and data is not None else None
    )


def _mode_back(current: int, before: int, after: int) -> int:
    if current == after:
        return before
    if (before ^ after) & stat.S_IXUSR:
        return current | (current & 0o444) >> 2 if before & stat.S_IXUSR else current & ~0o111
    return current


def _same(one: FileContent | None, other: FileContent | None) -> bool:
    return (one and (one.data, one.is_link)) == (other and (other.data, other.is_link))


def _encoded(text: str, codec: Codec) -> bytes | None:
    try:
        return codec.encode(text)
    except UnicodeEncodeError:
        return None
