"""Separates a task's lines from the user's, and carries them into another version of the files. No I/O."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from tenon.task.undo.steps import WHOLE_FILE, UndoStep, revert_content
from tenon.text.diffs import apply_to_text, text_hunks
from tenon.text.hunks import Hunk
from tenon.text.line_ends import with_line_end
from tenon.text.line_map import LineMap
from tenon.workspace.checkpoints.changes import FileContent, decoded

Tree = dict[str, FileContent | None]  # by name; None for a file that is not there
LinesByFile = dict[str, tuple[int, ...]]  # from 1, or `WHOLE_FILE`


class TaskLines:
    """What the disk still holds of a task's changes. A line that the user has removed is not among them."""

    def __init__(self, logged: Sequence[UndoStep], disk: Mapping[str, FileContent | None]) -> None:
        self._disk = disk
        self._steps: list[UndoStep] = []  # oldest first
        self._overwritten: list[tuple[str, UndoStep]] = []  # each with its file's name on the disk

        tree = dict(disk)
        names_on_disk = {name: name for name in disk}
        is_newest = dict.fromkeys(disk, True)
        for step in reversed(logged):
            name = step.change.path
            source = step.change.moved_from
            if source:
                if _move(tree, name, source):
                    self._steps.insert(0, step)
                    names_on_disk[source] = names_on_disk[name]
                    is_newest[source] = is_newest[name]
                continue
            after = _without_insertions(step.after, tree[name]) if is_newest[name] else tree[name]
            is_newest[name] = False
            tree[name], conflict = revert_content(after, step)
            self._steps.insert(0, UndoStep(step.change, tree[name], after))
            if conflict:
                self._overwritten.append((names_on_disk[name], step))

    def added_to(self, base: Mapping[str, FileContent | None]) -> tuple[Tree, LinesByFile]:
        """Return the files with the task's lines in them, and the lines on the disk that had to stay out."""
        tree = dict(base)
        whole_changes: dict[str, UndoStep] = {}
        in_conflict = set()
        for step in self._steps:
            name = step.change.path
            source = step.change.moved_from
            if source:
                _move(tree, source, name)
                if source in whole_changes:
                    whole_changes[name] = whole_changes.pop(source)
                if source in in_conflict:
                    in_conflict.add(name)
                continue
            whole_changes[name] = replace(whole_changes.get(name, step), after=step.after)
            tree[name], conflict = revert_content(tree[name], _reversed(step))
            if conflict:
                in_conflict.add(name)

        # A step also conflicts with later ones that are committed already, which leaves nothing out.
        suspects = [(name, step) for name, step in whole_changes.items() if name in in_conflict]
        left_out: LinesByFile = {}
        for name, step in (*suspects, *self._overwritten):
            lines = _missing_lines(step, tree[name], self._disk[name])
            if lines:
                left_out[name] = tuple(sorted({*left_out.get(name, ()), *lines}))
        return tree, left_out


def _move(tree: Tree, source: str, target: str) -> bool:
    """Move a file unless it is missing or its new name is taken. Return whether it has moved."""
    if tree[source] is None or tree[target] is not None:
        return False
    tree[target] = tree[source]
    tree[source] = None
    return True


def _reversed(step: UndoStep) -> UndoStep:
    return UndoStep(step.change, before=step.after, after=step.before)


def _without_insertions(written: FileContent | None, current: FileContent | None) -> FileContent | None:
    """Drop the lines that were added since. Amid the task's own, they would make those look rewritten."""
    old = decoded(written)
    new = decoded(current)
    if not (old and new and current):
        return current
    other_changes = [hunk for hunk in text_hunks(old.text, new.text) if hunk.end > hunk.start]
    try:
        return replace(current, data=new.codec.encode(apply_to_text(old.text, other_changes)))
    except UnicodeEncodeError:
        return current


def _is_same(first: FileContent | None, second: FileContent | None) -> bool:
    return first.data == second.data if first and second else first is second


def _missing_lines(step: UndoStep, committed: FileContent | None, on_disk: FileContent | None) -> list[int]:
    """Return the lines on the disk at which the step has changes that are not committed."""
    if _is_same(committed, on_disk) or _is_same(committed, step.after):
        return []
    before = decoded(step.before)
    after = decoded(step.after)
    result = decoded(committed)
    current = decoded(on_disk)
    if not (after and result and current):
        return [WHOLE_FILE]
    old_text = with_line_end(before.text, "\n") if before else ""
    new_text = with_line_end(after.text, "\n")
    committed_hunks = text_hunks(old_text, with_line_end(result.text, "\n"))
    to_disk = LineMap(after.text, current.text)
    lines = []
    shift = 0
    for hunk in text_hunks(old_text, new_text):
        start = hunk.start + shift
        shift += len(hunk.lines) - (hunk.end - hunk.start)
        if not _is_part_of(hunk, committed_hunks):
            lines.append(to_disk.find(start, start + len(hunk.lines)).start + 1)
    return lines


def _is_part_of(hunk: Hunk, others: Sequence[Hunk]) -> bool:
    """Tell whether the other hunks make this change, perhaps together with changes beside it."""
    touching = [other for other in others if other.start <= hunk.end and hunk.start <= other.end]
    removed = {line for other in touching for line in range(other.start, other.end)}
    added = Counter(line for other in touching for line in other.lines)
    return removed.issuperset(range(hunk.start, hunk.end)) and Counter(hunk.lines) <= added
