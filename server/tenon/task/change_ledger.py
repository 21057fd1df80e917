"""Tracks which of a task's changes stand, which means that they have not been undone."""

from collections.abc import Iterable
from dataclasses import replace

from tenon.task.records import ChangesAmended, FilesChanged, Redone, RevertBegan, Undone
from tenon.workspace.checkpoints.changes import FileChange, squash


class ChangeLedger:
    def __init__(self) -> None:
        self.changed: dict[int, list[FilesChanged]] = {}  # by turn
        self.undos: list[Undone] = []
        self.reverting: list[RevertBegan] = []  # the steps of an undo or a redo that has not ended

    def apply(self, record: FilesChanged | ChangesAmended | RevertBegan | Undone | Redone, turn: int) -> None:
        match record:
            case FilesChanged() if record.changes or record.uncovered or record.unwatched:
                self.changed.setdefault(turn, []).append(record)
            case ChangesAmended(amended):
                for records in self.changed.values():
                    records[:] = [amended if old.journal == amended.journal else old for old in records]
            case RevertBegan():
                self.reverting.append(record)
            case Undone():
                self.reverting = []
                self._add_undo(record)
            case Redone():
                self.reverting = []
                if self.undos:
                    self.undos.pop()
                if record.left:
                    self.undos.append(Undone((), record.left))

    def standing_turns(self) -> list[int]:
        """Return the turns that changed files and have not been undone."""
        undone = {turn for undo in self.undos for turn in undo.turns}
        return [turn for turn in self.changed if turn not in undone]

    def is_partly_undone(self, turn: int) -> bool:
        return any(left.turn == turn for undo in self.undos for left in undo.left)

    def standing(self, turn: int) -> list[FileChange]:
        """Return the turn's changes that have not been undone, oldest first."""
        for undo in reversed(self.undos):
            for left in undo.left:
                if left.turn == turn:
                    return list(left.changes)
        return squash(self.logged_changes(turn))

    def logged_changes(self, turn: int) -> list[FileChange]:
        """Return every change that the turn made, undone or not."""
        return [change for record in self.changed.get(turn, ()) for change in record.changes]

    def net_changes(self, turns: Iterable[int]) -> list[FileChange]:
        """Return what stands of these turns' changes to files, doubtful or not."""
        changes = (change for turn in turns for change in self.standing(turn))
        return squash(replace(change, doubtful=False) for change in changes if not change.git)

    def _add_undo(self, undo: Undone) -> None:
        """Add an undo. If it continues an unfinished one, join them, so that one redo reverses both."""
        worked_on = {*undo.turns, *(left.turn for left in undo.left)}
        if self.undos and any(left.turn in worked_on for left in self.undos[-1].left):
            unfinished = self.undos.pop()
            other_turns = tuple(left for left in unfinished.left if left.turn not in worked_on)
            undo = Undone(
                turns=unfinished.turns + undo.turns,
                changes=unfinished.changes + undo.changes,
                left=other_turns + undo.left,
            )
        self.undos.append(undo)
