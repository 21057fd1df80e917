"""Takes a list of changes back, and keeps track of what is left of it."""

import os
from collections.abc import Sequence
from dataclasses import replace

from tenon.core.errors import ToolError
from tenon.task.records import RevertBegan
from tenon.task.task import Task
from tenon.task.undo.file_reversal import FileReversal, RetryableError
from tenon.task.undo.git_reversal import GitReversal
from tenon.task.undo.steps import WHOLE_FILE
from tenon.workspace import disk
from tenon.workspace.checkpoints.changes import FileChange
from tenon.workspace.checkpoints.store import CheckpointError

REDO = 0  # in place of a turn

_IndexedChange = tuple[int, FileChange]  # a change with its index among its turn's changes


class Reversal:
    def __init__(self, task: Task, *, doubtful: bool, logs_ahead: bool = True) -> None:
        """With `doubtful`, it also takes back the changes that may be someone else's."""
        self.changes: list[FileChange] = []  # what was done; reversing these is a redo
        self.left: dict[int, list[FileChange]] = {}  # by turn, oldest first: what could not be taken back
        self.absent: dict[int, list[FileChange]] = {}  # by turn: the changes that the files did not hold
        self.doubtful: list[FileChange] = []  # the changes that are left for the user to decide
        self.conflicts: list[str] = []  # sentences for the user
        self.obstacles: list[str] = []  # sentences on what another try may fix
        self.has_skipped_git = False  # whether a repository was left as it is
        self.split_turn: int | None = None  # a turn of which only the later changes are taken back
        self._takes_doubtful = doubtful
        self._logs_ahead = logs_ahead
        self._is_blocked = False
        self._task = task
        self._workspace = task.workspace

    async def take_back(self, turn: int, changes: Sequence[FileChange]) -> None:
        """Take back one turn's changes. Call this for the newest turn first."""
        doubtful = [change for change in changes if self._must_ask_about(change)]
        self.left[turn] = []
        names = {name for change in changes for name in (change.path, change.moved_from) if name}
        paths = [self._workspace.root / name for name in names]
        async with self._workspace.writing.holding(paths):
            await self._workspace.editor.sync_files(paths)
            repositories = [] if self._is_blocked else await self._safe_repositories(changes, doubtful)
            if self._is_blocked:
                self.doubtful += doubtful
                self.left[turn] = list(changes)
                return
            await self._revert_files_and_moves(turn, changes)
            for repository in repositories:
                await self._revert_git(turn, repository, changes)
        # A file that the agent made has gone, with whatever a formatter did to it afterwards.
        removed = {change.path for change in self.changes if not (change.after or change.moved_from)}
        doubtful = [change for change in doubtful if change.path not in removed]
        self.doubtful += doubtful
        self.left[turn] = [*reversed(self.left[turn]), *doubtful]

    def remove_folders(self, changes: Sequence[FileChange]) -> None:
        """Remove the empty folders that these changes made, which may have outlived their files."""
        for change in reversed(changes):
            if change.before or not change.made_folders:
                continue
            path = self._workspace.root / change.path
            is_behind_link = os.path.realpath(path.parent) != str(path.parent)
            if not is_behind_link:
                disk.remove_empty_folders(path, change.made_folders)

    def _log_ahead(self, change: FileChange, turn: int, settled: tuple[int, ...]) -> None:
        if turn == self.split_turn:
            settled = ()  # The log's indexes count all of a turn's standing changes, which these do not.
        if self._logs_ahead:
            self._task.append(RevertBegan(change, turn, settled))

    def _must_ask_about(self, change: FileChange) -> bool:
        return change.doubtful and not self._takes_doubtful

    async def _safe_repositories(
        self, changes: Sequence[FileChange], doubtful: list[FileChange]
    ) -> list[GitReversal]:
        """Return the repositories that can safely be put back.

        Where files go back only together with git, and git cannot, this turn and those before it are blocked.
        """
        safe = []
        file_changes = [change for change in changes if not change.git]
        git_changes = [change for change in changes if change.git]
        for name in dict.fromkeys(change.path for change in git_changes):
            repository_changes = [change for change in git_changes if change.path == name]
            repository = await GitReversal.of(self._workspace, repository_changes)
            if doubtful and repository.goes_with_files:
                self._is_blocked = True
                continue
            refusal = await repository.refusal(file_changes)
            if refusal:
                self.obstacles.append(refusal)
                self._is_blocked |= repository.goes_with_files
                self.has_skipped_git = True
            elif not any(change in doubtful for change in repository.changes):
                safe.append(repository)
        return safe

    async def _revert_git(self, turn: int, repository: GitReversal, changes: Sequence[FileChange]) -> None:
        if repository.goes_with_files:
            self.absent.pop(turn, None)  # The user's own git command may have taken them back.
        indexes = tuple(index for index, change in enumerate(changes) if change in repository.changes)
        try:
            self._log_ahead(repository.inverse, turn, indexes)
            if await repository.run():
                self.changes.append(repository.inverse)
        except ToolError as error:
            self.obstacles.append(str(error))
            self.left[turn] += reversed(repository.changes)

    async def _revert_files_and_moves(self, turn: int, changes: Sequence[FileChange]) -> None:
        """Go from the newest change to the oldest. Between two moves, each file is written only once."""
        batch: list[_IndexedChange] = []
        for index, change in reversed(list(enumerate(changes))):
            if change.git or self._must_ask_about(change):
                continue
            if change.moved_from:
                await self._revert_files(turn, batch)
                batch = []
                await self._revert_move(turn, index, change)
            else:
                batch.append((index, change))
        await self._revert_files(turn, batch)

    async def _revert_move(self, turn: int, index: int, move: FileChange) -> None:
        destination = self._workspace.root / move.path
        origin = self._workspace.root / move.moved_from
        if os.path.lexists(origin) and not os.path.lexists(destination):
            return
        move_back = FileChange(
            move.moved_from, moved_from=move.path, made_folders=disk.missing_folders(origin)
        )
        try:
            self._workspace.require_movable(destination, origin)
            self._log_ahead(move_back, turn, (index,))
            await self._workspace.move(destination, origin)
        except ToolError as error:
            conflict = f"{move.path} was not moved back. {error.reason}"
            if self._workspace.editor.buffer(destination) and not os.path.lexists(origin):
                conflict += " Save it and close it first."
            self.conflicts.append(conflict)
            self.left[turn].append(move)
            return
        disk.remove_empty_folders(destination, move.made_folders)
        self.changes.append(move_back)
        # What is left of later changes to the file goes with it.
        for left in self.left.values():
            for position, change in enumerate(left):
                if change.path == move.path:
                    left[position] = replace(change, path=move_back.path)

    async def _revert_files(self, turn: int, batch: list[_IndexedChange]) -> None:
        changes_by_file: dict[str, list[FileChange]] = {}
        indexes_by_file: dict[str, list[int]] = {}
        for index, change in batch:
            changes_by_file.setdefault(change.path, []).append(change)
            indexes_by_file.setdefault(change.path, []).append(index)
        # Removals come first: a file may stand where a folder was, or the other way round.
        in_order = sorted(changes_by_file.values(), key=lambda changes: changes[-1].before is not None)
        async for changes in self._workspace.store.reading_ahead(in_order):
            indexes = tuple(indexes_by_file[changes[0].path])
            self.left[turn] += await self._revert_file(turn, changes, indexes)

    async def _revert_file(
        self, turn: int, changes: list[FileChange], indexes: tuple[int, ...]
    ) -> list[FileChange]:
        """Take back one file's changes, and return what is left of them."""

        def announce(change: FileChange, settles: bool) -> None:
            self._log_ahead(change, turn, indexes if settles else ())

        name = changes[0].path
        file = FileReversal(self._workspace, name, announce, redoing=turn == REDO)
        try:
            await file.run(changes)
            self._note_problems(name, file)
            left = await self._remaining_changes(file, changes)
            if not (left or file.done):
                self.absent.setdefault(turn, []).extend(changes)
            return left
        except (RetryableError, CheckpointError) as error:
            self.obstacles.append(f"{name}: {error}")
        except (ToolError, FileExistsError, NotADirectoryError) as error:
            self.conflicts.append(f"{name}: {error}")
        except OSError as error:
            self.obstacles.append(f"{name}: {error.strerror}. Fix that and try again.")
        finally:
            self.changes += file.done
        return changes

    def _note_problems(self, name: str, file: FileReversal) -> None:
        lines = {line for conflict in file.conflicts.values() for line in conflict.lines}
        if WHOLE_FILE in lines:
            self.conflicts.append(f"{name} has been changed or deleted since, so it was left as it is.")
        elif lines:
            line_numbers = ", ".join(map(str, sorted(lines)))
            self.conflicts.append(
                f"{name}, line {line_numbers}: this has been changed since, so it stays as it is."
            )
        if file.out_of_reach:
            self.obstacles.append(
                f"{name}: that edit lives only in an unsaved buffer. Do this in the editor."
            )

    async def _remaining_changes(self, file: FileReversal, changes: list[FileChange]) -> list[FileChange]:
        left = []
        for change in changes:
            conflict = file.conflicts.get(change)
            if conflict and conflict.rest:
                left.append(replace(change, after=await self._workspace.store.put(conflict.rest)))
            elif conflict or change in file.out_of_reach:
                left.append(change)
        return left
