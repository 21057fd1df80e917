"""Takes one change out of a file's content, or out of a buffer's text. No I/O."""

import stat
from dataclasses import dataclass, replace

from tenon.text.encoding import Codec
from tenon.text.merge import MergeResult, merge
from tenon.text.reformat_detection import is_reformatted, without_formatting
from tenon.workspace.checkpoints.changes import FileChange, FileContent, decoded, executable_mode

WHOLE_FILE = 0  # in place of a line in conflict


@dataclass(frozen=True)
class UndoStep:
    """A change, with the contents of its two versions."""

    change: FileChange
    before: FileContent | None
    after: FileContent | None


@dataclass(frozen=True)
class Conflict:
    """The part of a step that could not be taken back, since someone has changed those lines."""

    lines: tuple[int, ...] = (WHOLE_FILE,)
    rest: FileContent | None = None  # in place of the step's `after`, once all else has been taken back


def revert_text(text: str, step: UndoStep) -> tuple[str, Conflict | None]:
    """Return a buffer's text without the step's change."""
    before = decoded(step.before)
    after = decoded(step.after)
    if before is None or after is None:
        return text, None
    merged = _reverse_merge(before.text, after.text, text)
    return merged.text, _conflict_of(merged, step, after.codec)


def carry_change(
    base: FileContent | None, changed: FileContent | None, current: FileContent | None
) -> tuple[FileContent | None, Conflict | None]:
    """Carry the change from `base` to `changed` into `current`, which is to revert its opposite."""
    return revert_content(current, UndoStep(FileChange(""), changed, base), past_formatting=False)


def revert_content(
    current: FileContent | None, step: UndoStep, *, text_too: bool = True, past_formatting: bool = True
) -> tuple[FileContent | None, Conflict | None]:
    """Return a file's content without the step's change.

    Without `text_too`, only what a buffer cannot hold goes back: the mode, the BOM and the encoding.
    With `past_formatting`, lines that have only been reformatted since still count as the step's own.
    """
    before = step.before
    after = step.after
    if not (current and before and after) or current.is_link or before.is_link or after.is_link:
        # Creations, deletions and links cannot be merged.
        if _is_same(current, after) or (past_formatting and _is_reformatted(after, current)):
            return before, None
        if _is_same(current, before):
            return current, None
        return current, Conflict()
    mode = _revert_mode(current.mode, before.mode, after.mode)
    if current.data == after.data:
        return FileContent(before.data, mode), None
    if before.data in (current.data, after.data):
        return replace(current, mode=mode), None

    old = decoded(before)
    new = decoded(after)
    now = decoded(current)
    if old is None or new is None or now is None or _encoded(now.text, now.codec) != current.data:
        return current, Conflict()
    if not text_too:
        merged = MergeResult(now.text)
    elif past_formatting:
        merged = _reverse_merge(old.text, new.text, now.text)
    else:
        merged = merge(new.text, old.text, now.text, adjacent_conflicts=False)
    step_changed_encoding = _encoded(old.text, new.codec) != before.data
    codec = old.codec if step_changed_encoding and now.codec == new.codec else now.codec
    data = _encoded(merged.text, codec)
    if data is None:
        return current, Conflict()
    return FileContent(data, mode), _conflict_of(merged, step, new.codec)


def _reverse_merge(before: str, after: str, current: str) -> MergeResult:
    """Merge the way from `after` back to `before` into the current text."""
    merged = merge(after, before, current, adjacent_conflicts=False)
    if not merged.conflicts:
        return merged
    # Lines that the editor only formatted on saving are still the change's own.
    unformatted = merge(after, before, without_formatting(before, after, current), adjacent_conflicts=False)
    return unformatted if len(unformatted.conflicts) < len(merged.conflicts) else merged


def _is_reformatted(written: FileContent | None, current: FileContent | None) -> bool:
    old = decoded(written)
    new = decoded(current)
    return old is not None and new is not None and is_reformatted(old.text, new.text)


def _conflict_of(merged: MergeResult, step: UndoStep, codec: Codec) -> Conflict | None:
    if not merged.conflicts:
        return None
    data = None if merged.rest is None else _encoded(merged.rest, codec)
    if step.after is None or data is None:
        return Conflict(merged.conflicts)
    return Conflict(merged.conflicts, replace(step.after, data=data))


def _revert_mode(current: int, before: int, after: int) -> int:
    """Return the mode to go back to. If someone has changed it since, only the executable bits go back."""
    if current == after:
        return before
    was_executable = before & stat.S_IXUSR
    became_executable = after & stat.S_IXUSR
    if was_executable == became_executable:
        return current
    return executable_mode(current) if was_executable else current & ~0o111


def _is_same(first: FileContent | None, second: FileContent | None) -> bool:
    """Compare two files apart from their permissions."""
    if first is None or second is None:
        return first is second
    return first.data == second.data and first.is_link == second.is_link


def _encoded(text: str, codec: Codec) -> bytes | None:
    try:
        return codec.encode(text)
    except UnicodeEncodeError:
        return None
