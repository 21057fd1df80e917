"""The moves and deletions of an edit. Each takes the same steps as a `PreparedTextChange`."""

import asyncio
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from tenon.core.approvals import ApprovalAnswer, ProposedFile, ProposedHunk
from tenon.core.errors import ToolError
from tenon.core.results import ChangeResult, ToolOutcome
from tenon.task.edit_checkpoints import checkpointed
from tenon.task.task import Task
from tenon.text.display import one_line
from tenon.text.encoding import decode, is_binary
from tenon.text.line_ends import split_lines, without_line_end
from tenon.tools.proposals import FileDeletion, FileMove
from tenon.workspace import disk
from tenon.workspace.callers import SourceChange, changes_of_move
from tenon.workspace.checkpoints.changes import FileChange, FileContent, decoded
from tenon.workspace.checkpoints.patch import describe_change


class PreparedMove:
    diff = ""

    def __init__(self, move: FileMove, task: Task) -> None:
        self.name = task.workspace.files.label(move.path)
        self._new_name = task.workspace.files.label(move.new_path)
        self.title = one_line(f"Move {self.name} to {self._new_name}", 2000)
        self.made: list[FileChange] = []
        self._move = move
        self._task = task

    @classmethod
    async def prepare(cls, move: FileMove, task: Task) -> Self:
        prepared = cls(move, task)
        await prepared.check()
        return prepared

    async def take_answer(self, answer: ApprovalAnswer) -> bool:
        return True  # A move has no hunk that could be rejected.

    async def check(self) -> None:
        workspace = self._task.workspace
        await workspace.editor.sync_files([self._move.path])
        move = self._move
        workspace.require_movable(move.path, move.new_path, after_deletion=move.after_deletion)

    async def write(self) -> None:
        source = self._move.path
        target = self._move.new_path
        change = FileChange(self._new_name, moved_from=self.name, made_folders=disk.missing_folders(target))
        async with checkpointed(self._task, change) as made:
            try:
                await self._task.workspace.move(source, target)
            except ToolError:
                disk.remove_empty_folders(target, change.made_folders)
                raise
            made.append(change)
        self.made = made

    def note_seen(self) -> None:
        seen = self._task.seen
        known = seen.get(self._move.path)
        if known:
            seen.wrote(self._move.new_path, known.text, whole=known.whole)
        seen.forget(self._move.path)

    async def source_changes(self) -> list[SourceChange]:
        return await changes_of_move(self._task.workspace.files, self._move.path, self._move.new_path)

    async def result(self, room: int) -> ChangeResult:
        return ChangeResult(ToolOutcome(f"Moved {self.name} to {self._new_name}."), changed_file=True)


class PreparedDeletion:
    def __init__(self, path: Path, content: FileContent, task: Task, hunk_ids: Iterator[int]) -> None:
        """This decodes the whole file, so call it in a thread."""
        self.name = task.workspace.files.label(path)
        self.title = one_line(f"Delete {self.name}", 1000)
        self.diff = describe_change(self.name, content, None)
        self.proposed_file: ProposedFile | None = None  # only for a text file with something in it
        if content.data and not content.is_link and not is_binary(content.data):
            text, *_ = decode(content.data)
            lines = tuple(without_line_end(line) for line in split_lines(text))
            hunk = ProposedHunk(next(hunk_ids), 1, removed=lines, added=())
            self.proposed_file = ProposedFile(self.name, task.workspace.editor.uri(path), (hunk,))
        self.made: list[FileChange] = []
        self._path = path
        self._content = content
        self._task = task
        self._is_rejected = False

    @classmethod
    async def prepare(cls, deletion: FileDeletion, task: Task, hunk_ids: Iterator[int]) -> Self:
        workspace = task.workspace
        path = deletion.path
        await workspace.editor.sync_files([path])
        workspace.require_saved(path, "deleted")
        if path.is_dir() and not path.is_symlink():
            name = workspace.files.label(path)
            raise ToolError(f"{name} is a folder.", advice="Delete its files, or use a command.")
        content = await workspace.on_disk(path)
        if content is None:
            raise workspace.files.missing(path)
        return await asyncio.to_thread(cls, path, content, task, hunk_ids)

    async def take_answer(self, answer: ApprovalAnswer) -> bool:
        if self.proposed_file:
            self._is_rejected = not answer.accepts(self.proposed_file.hunks[0].id)
        return not self._is_rejected

    async def source_changes(self) -> list[SourceChange]:
        file = await asyncio.to_thread(decoded, self._content)
        return [SourceChange(self._path, file.text, None)] if file else []

    async def check(self) -> None:
        """Raise `ToolError` if the file differs from what the model saw, or from what the user was shown."""
        workspace = self._task.workspace
        await workspace.editor.sync_files([self._path])
        known = self._task.seen.get(self._path)
        is_stale = False
        if known and known.text is not None:
            snapshot = await workspace.files.read(self._path)
            is_stale = snapshot.text != known.text
        workspace.require_saved(self._path, "deleted")
        if is_stale or await workspace.on_disk(self._path) != self._content:
            raise ToolError(
                f"{self.name} was not deleted: the user changed it meanwhile.",
                advice="Look at it again first.",
                for_user=f"Not deleted: you changed {self.name} meanwhile.",
            )

    async def write(self) -> None:
        workspace = self._task.workspace
        change = FileChange(self.name, before=await workspace.store.put(self._content))
        await self.check()  # Storing a large file takes long enough for the user to save it again.
        async with checkpointed(self._task, change) as made:
            await workspace.delete(self._path)
            made.append(change)
        self.made = made

    def note_seen(self) -> None:
        self._task.seen.forget(self._path)

    async def result(self, room: int) -> ChangeResult:
        if self._is_rejected:
            text = f"{self.name} was not deleted: the user rejected that."
            outcome = ToolOutcome(text, "rejected", is_error=True, not_model_error=True)
            return ChangeResult(outcome, changed_file=False, has_rejections=True)
        return ChangeResult(ToolOutcome(f"Deleted {self.name}.", diff=self.diff), changed_file=True)
