"""One file of a task's result: the changes that the task made to it, and the hunks that stand of them."""

import asyncio
import hashlib
import stat
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from tenon.core.errors import ToolError
from tenon.core.reviews import FileKind, ReviewHunk
from tenon.task.history import is_unmerged
from tenon.task.records import ChangeRevision
from tenon.task.task import Task
from tenon.text.diffs import unified_diff
from tenon.text.line_ends import split_lines, without_line_end
from tenon.text.line_history import LineHistory, StandingHunk
from tenon.workspace.checkpoints.changes import FileChange, FileContent, FileVersion, data_of, decoded
from tenon.workspace.workspace import Workspace

# What a hunk is about. "content" is a change that has no lines, or that can only go back as a whole.
HunkKind = Literal["lines", "content", "mode", "move"]
_DOUBTFUL = "changed while a command ran, and may be someone else's work"


@dataclass
class FileSteps:
    """The task's changes to one file, oldest first. Those that were reverted are among them."""

    name: str  # now, as the ledger has it
    folder: Path  # which the user names files from
    steps: list[ChangeRevision] = field(default_factory=list)

    @property
    def id(self) -> tuple[int, FileChange]:
        """What tells this file from the others, whatever its name is."""
        return self.steps[0].turn, self.steps[0].logged

    @property
    def first_name(self) -> str:
        first = self.steps[0].revised
        return first.moved_from or first.path

    def label(self, name: str | None = None) -> str:
        """Return the file's name, or an earlier one, as the user knows it."""
        path = self.folder / (name or self.name)
        return (path.relative_to(self.folder) if path.is_relative_to(self.folder) else path).as_posix()

    def series(self) -> list[list[ChangeRevision]]:
        """Group the changes to the content, so that nobody else changed the file within a group."""
        groups: list[list[ChangeRevision]] = []
        for step in self.steps:
            if step.logged.moved_from:
                continue
            if groups and _blob(groups[-1][-1].revised.after) == _blob(step.revised.before):
                groups[-1].append(step)
            else:
                groups.append([step])
        return groups


def steps_by_file(task: Task) -> list[FileSteps]:
    folder, steps = _reviewed_steps(task)
    files: list[FileSteps] = []
    by_name: dict[str, FileSteps] = {}
    for step in steps:
        change = step.revised
        file = by_name.pop(change.moved_from or change.path, None)
        if file is None:
            file = FileSteps(change.path, folder)
            files.append(file)
        file.name = change.path
        file.steps.append(step)
        by_name[change.path] = file
    return files


def _reviewed_steps(task: Task) -> tuple[Path, list[ChangeRevision]]:
    """Return the folder that holds the task's result, and its changes there.

    A task with a worktree has made each change twice once it is merged: there, and in the project.
    """
    ledger = task.state.ledger
    workspace = task.workspace
    steps = [step for turn in ledger.standing_turns() for step in ledger.steps(turn)]
    steps = [step for step in steps if not (step.revised.git or step.revised.beneath_buffer)]
    worktree_steps = task.state.worktree_steps.standing()
    if not worktree_steps:
        return workspace.root, steps
    # What a handover writes into the worktree are the user's lines, and discarded work is gone.
    other_turns = {step.turn for step in worktree_steps}
    merged_in_turn = 0
    for worktree_step in worktree_steps:
        if worktree_step.kind == "merge":
            merged_in_turn = worktree_step.turn
        elif worktree_step.kind == "discard":
            other_turns.update(range(merged_in_turn, worktree_step.turn))
    own = [step for step in steps if step.turn not in other_turns]
    has_newer_work = any(step.turn > worktree_steps[-1].turn for step in own)
    if workspace.root.is_dir() and (has_newer_work or is_unmerged(task.log_path)):
        return workspace.root, own
    return workspace.project_root, [step for step in steps if Path(step.revised.path).is_absolute()]


@dataclass(frozen=True)
class ResultHunk:
    key: str  # names the hunk in the task's log, and stays the same while the user types
    kind: HunkKind
    shown: ReviewHunk  # without its id, number and verdict
    lines: StandingHunk | None = None


class ResultFile:
    def __init__(
        self,
        steps: FileSteps,
        contents: dict[FileVersion | None, FileContent | None],
        on_disk: FileContent | None,
        unsaved_text: str | None,
    ) -> None:
        """This compares whole texts, so call it in a thread."""
        self.steps = steps
        self.name = steps.name
        self.label = steps.label()
        self.contents = contents
        self.on_disk = on_disk
        self.unsaved_text = unsaved_text
        self.text = text_of(on_disk) if unsaved_text is None else unsaved_text  # None unless it is text
        self.series = steps.series()
        # The file before and after each series of changes.
        self.versions: list[FileContent | None] = []
        for series in self.series:
            self.versions += [contents[series[0].revised.before], contents[series[-1].revised.after]]
        self.kind: FileKind = "edit"
        if self.versions and self.versions[0] is None:
            self.kind = "create"
        elif self.versions and self.versions[-1] is None:
            self.kind = "delete"

        self.history = self.history_up_to(self.text)
        self.hunks: list[ResultHunk] = []
        self._occurrences = Counter[str]()
        self._add_move()
        self._add_mode()
        self._add_content()
        self.diff = "\n".join(hunk.shown.diff for hunk in self.hunks if hunk.shown.diff)
        self._add_lines()

    @classmethod
    async def read(cls, workspace: Workspace, steps: FileSteps) -> "ResultFile":
        contents: dict[FileVersion | None, FileContent | None] = {None: None}
        for step in steps.steps:
            for version in {step.revised.before, step.revised.after} - contents.keys():
                contents[version] = await workspace.store.get(version)
        path = workspace.root / steps.name
        try:
            await workspace.editor.load(path)
            on_disk = await workspace.on_disk(path)
        except (ToolError, OSError):
            on_disk = None  # A folder may have taken its place. A revert will say what is wrong.
        buffer = workspace.editor.buffer(path)
        unsaved_text = buffer.text if buffer and buffer.unsaved else None
        return await asyncio.to_thread(cls, steps, contents, on_disk, unsaved_text)

    def history_up_to(self, text: str | None) -> LineHistory | None:
        """Follow the lines up to this text. Return None if the file has not been text throughout."""
        texts = [text_of(version) if version else "" for version in self.versions]
        if text is None or None in texts or not self.versions or self.versions[-1] is None:
            return None
        return LineHistory([*(earlier or "" for earlier in texts), text])

    def last_content_change(self) -> int | None:
        """Return the index of the newest series that leaves the file with other bytes."""
        for index in reversed(range(len(self.series))):
            before, after = self.versions[2 * index : 2 * index + 2]
            if data_of(before) != data_of(after):
                return index
        return None

    def mode_before(self) -> int | None:
        """Return the mode that the file had, if the task has changed it and that change stands."""
        changes = [step.revised for step in self.steps.steps]
        modes = [
            (change.before.mode, change.after.mode) for change in changes if change.before and change.after
        ]
        changed = [(old, new) for old, new in modes if old != new and stat.S_ISREG(old) and stat.S_ISREG(new)]
        if not changed or self.on_disk is None or self.kind == "create":
            return None
        first_mode, _ = changed[0]
        _, last_mode = changed[-1]
        return first_mode if first_mode != last_mode == self.on_disk.mode else None

    def _add_move(self) -> None:
        if self.name != self.steps.first_name:
            note = f"moved from {self.steps.label(self.steps.first_name)}"
            self._add("move", self.label, _without_lines(note))

    def _add_mode(self) -> None:
        mode = self.mode_before()
        if mode is not None and self.on_disk:
            note = f"mode changed from {stat.S_IMODE(mode):o} to {stat.S_IMODE(self.on_disk.mode):o}"
            self._add("mode", note, _without_lines(note))

    def _add_content(self) -> None:
        index = self.last_content_change()
        if index is None:
            return
        before, after = self.versions[2 * index : 2 * index + 2]
        has_lines = self.history and (text_of(before) or "") != (text_of(after) or "")
        is_gone = after and not self.on_disk
        if has_lines or is_gone or data_of(self.on_disk) == data_of(before):
            return
        removed = () if after else tuple(map(without_line_end, split_lines(text_of(before) or "")))
        shown = replace(
            _without_lines(_describe(before, after)),
            removed=removed,
            diff="\n".join(f"-{line}" for line in removed),
            touched=data_of(self.on_disk) != data_of(after),
        )
        self._add("content", _blob(self.series[index][-1].revised.after), shown)

    def _add_lines(self) -> None:
        if self.history is None:
            return
        hunks = self.history.hunks()
        for hunk in hunks:
            shown = ReviewHunk(
                id=0,
                number=0,
                line=hunk.start + 1,
                proposed_line=hunk.start + 1,
                line_count=hunk.end - hunk.start,
                removed=hunk.removed,
                added=hunk.added,
                touched=hunk.is_touched,
                verdict=None,
                note="created" if self.kind == "create" else "",
                typed_lines=tuple(index + 1 for index in hunk.typed),
                diff=hunk.diff,
            )
            self._add("lines", hunk.identity, shown, hunk)
        self.diff = unified_diff(self.label, self.history.without(hunks, len(self.versions)), self.text)

    def _add(
        self, kind: HunkKind, identity: object, shown: ReviewHunk, lines: StandingHunk | None = None
    ) -> None:
        first_label = self.steps.label(self.steps.first_name)
        digest = hashlib.sha256(ascii((first_label, kind, identity)).encode()).hexdigest()[:12]
        self._occurrences[digest] += 1
        if any(step.revised.doubtful for step in self.steps.steps):
            shown = replace(shown, note=", ".join(filter(None, [shown.note, _DOUBTFUL])))
        self.hunks.append(ResultHunk(f"{digest}-{self._occurrences[digest]}", kind, shown, lines))


def text_of(content: FileContent | None) -> str | None:
    """Return the text of a file, unless it is no text file or its text would not give the same bytes."""
    file = decoded(content)
    if content is None or file is None:
        return None
    is_lossless = file.codec.bom + file.text.encode(file.codec.name, "replace") == content.data
    return file.text if is_lossless else None


def _blob(version: FileVersion | None) -> str | None:
    return version.blob if version else None


def _without_lines(note: str) -> ReviewHunk:
    return ReviewHunk(0, 0, 1, 1, 0, removed=(), added=(), touched=False, verdict=None, note=note)


def _describe(before: FileContent | None, after: FileContent | None) -> str:
    contents = [content for content in (before, after) if content]
    if any(content.is_link for content in contents):
        subject = "link "
    elif any(text_of(content) is None for content in contents):
        subject = "binary file "
    else:
        subject = ""
    if after is None:
        return f"{subject}deleted"
    if before is None:
        return f"{subject}created"
    is_same_text = not subject and text_of(before) == text_of(after)
    return "encoding changed" if is_same_text else f"{subject}changed"
