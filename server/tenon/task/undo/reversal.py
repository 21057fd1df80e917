"""Takes a list of changes back, and keeps track of what is left of it."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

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

_Placed = tuple[int, FileChange]  # with its place in the list


class Reversal:
    def __init__(self, task: Task, *, doubtful: bool) -> None:
        """With `doubtful`, it also takes back the changes that may be someone else's."""
        self.changes: list[FileChange] = []  # what was done; reversing these is a redo
        self.left: dict[int, list[FileChange]] = {}  # by turn, oldest first: what could not be taken back
        self.absent: dict[int, list[FileChange]] = {}  # by turn: those that the files did not hold
        self.doubtful: list[FileChange] = []  # those that are left for the user to decide
        self.conflicts: list[str] = []  # sentences
        self.obstacles: list[str] = []  # sentences on what another try may fix
        self.has_left_git = False  # as it is, though the files went back
        self._takes_doubtful = doubtful
        self._is_held_up = False
        self._task = task
        self._workspace = task.workspace

    async def take_back(self, turn: int, changes: Sequence[FileChange]) -> None:
        """Call it for the newest turn first."""
        doubtful = [change for change in changes if change.doubtful and not self._takes_doubtful]
        self.left[turn] = []
        async with self._workspace.writing:
            await self._workspace.editor.sync()
            repositories = [] if self._is_held_up else await self._safe_repositories(changes, doubtful)
            if self._is_held_up:
                self.doubtful += doubtful
                self.left[turn] = list(changes)
                return
            files = [
                (place, change)
                for place, change in reversed(list(enumerate(changes)))
                if not change.git and (self._takes_doubtful or not change.doubtful)
            ]
            for are_moves, run in groupby(files, key=lambda placed: bool(placed[1].moved_from)):
                if are_moves:
                    for placed in run:
                        await self._move_back(turn, *placed)
                else:
                    await self._files_back(turn, list(run))
            for repository in repositories:
                await self._git_back(turn, repository, changes)
        # A file that the agent made has gone, with whatever a formatter did to it afterwards.
        removed = {change.path for change in self.changes if not (change.after or change.moved_from)}
        doubtful = [change for change in doubtful if change.path not in removed]
        self.doubtful += doubtful
        self.left[turn] = [*reversed(self.left[turn]), *doubtful]

    async def _safe_repositories(
        self, changes: Sequence[FileChange], doubtful: list[FileChange]
    ) -> list[GitReversal]:
        """Where files go back only together with git, and git cannot, this turn and those before it wait."""
        safe = []
        files = [change for change in changes if not change.git]
        for name in dict.fromkeys(change.path for change in changes if change.git):
            own = [change for change in changes if change.git and change.path == name]
            repository = await GitReversal.of(self._workspace, own)
            if doubtful and repository.goes_with_files:
                self._is_held_up = True
            elif refusal := await repository.refusal(files):
                self.obstacles.append(refusal)
                self._is_held_up |= repository.goes_with_files
                self.has_left_git = True
            elif not any(change in doubtful for change in repository.changes):
                safe.append(repository)
        return safe

    async def _git_back(self, turn: int, repository: GitReversal, changes: Sequence[FileChange]) -> None:
        if repository.goes_with_files:
            self.absent.pop(turn, None)  # The user's own git command may have taken them back.
        places = tuple(place for place, change in enumerate(changes) if change in repository.changes)
        try:
            self._task.append(RevertBegan(repository.inverse, turn, places))
            if await repository.run():
                self.changes.append(repository.inverse)
        except ToolError as error:
            self.obstacles.append(str(error))
            self.left[turn] += reversed(repository.changes)

    def remove_folders(self, changes: Sequence[FileChange]) -> None:
        """A folder may outlive the file that it was made for."""
        for change in reversed(changes):
            path = self._workspace.root / change.path
            if (
                change.made_folders
                and not change.before
                and os.path.realpath(path.parent) == str(path.parent)
            ):
                disk.remove_empty_folders(path, change.made_folders)

    async def _move_back(self, turn: int, place: int, change: FileChange) -> None:
        now, origin = self._workspace.root / change.path, self._workspace.root / change.moved_from
        if os.path.lexists(origin) and not os.path.lexists(now):
            return
        back = FileChange(
            change.moved_from, moved_from=change.path, made_folders=disk.missing_folders(origin)
        )
        try:
            self._workspace.require_movable(now, origin)
            self._task.append(RevertBegan(back, turn, (place,)))
            await self._workspace.move(now, origin)
        except ToolError as error:
            self.conflicts.append(f"{change.path} was not moved back. {error.reason}")
            self.left[turn].append(change)
            return
        disk.remove_empty_folders(now, change.made_folders)
        self.changes.append(back)
        for left in self.left.values():  # What is left of later changes to the file goes with it.
            left[:] = [replace(one, path=back.path) if one.path == change.path else one for one in left]

    async def _files_back(self, turn: int, run: list[_Placed]) -> None:
        by_file: dict[str, list[FileChange]] = {}
        places: dict[str, tuple[int, ...]] = {}
        for place, change in run:
            by_file.setdefault(change.path, []).append(change)
            places[change.path] = (*places.get(change.path, ()), place)
        # Removals come first: a file may stand where a folder was, or the other way round.
        in_order = sorted(by_file.values(), key=lambda own: own[-1].before is not None)
        async for own in self._workspace.store.reading_ahead(in_order):
            self.left[turn] += await self._file_back(turn, own, places[own[0].path])

    async def _file_back(
        self, turn: int, changes: list[FileChange], places: tuple[int, ...]
    ) -> list[FileChange]:
        """Gives what is left of them."""

        def announce(change: FileChange, settles: bool) -> None:
            self._task.append(RevertBegan(change, turn, places if settles else ()))

        name = changes[0].path
        file = FileReversal(self._workspace, name, announce, redoing=turn == REDO)
        try:
            await file.run(changes)
            left = await self._left_of(file, changes)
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

    async def _left_of(self, file: FileReversal, changes: list[FileChange]) -> list[FileChange]:
        name, lines = changes[0].path, {line for clash in file.clashes.values() for line in clash.lines}
        if WHOLE_FILE in lines:
            self.conflicts.append(f"{name} has been changed or deleted since, so it was left as it is.")
        elif lines:
            places = ", ".join(map(str, sorted(lines)))
            self.conflicts.append(
                f"{name}, line {places}: this has been changed since, so it stays as it is."
            )
        if file.out_of_reach:
            self.obstacles.append(
                f"{name}: that edit lives only in an unsaved buffer. Do this in the editor."
            )
        left = []
        for change in changes:
            if (clash := file.clashes.get(change)) and clash.rest:
                left.append(replace(change, after=await self._workspace.store.put(clash.rest)))
            elif clash or change in file.out_of_reach:
                left.append(change)
        return left
