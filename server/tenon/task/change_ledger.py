"""Which of a task's changes stand, and which have been undone. It is folded from the log."""

from collections.abc import Iterable
from dataclasses import replace

from tenon.task.records import ChangesAmended, FilesChanged, Redone, RevertBegan, Undone
from tenon.workspace.checkpoints.changes import FileChange, squash


class ChangeLedger:
    def __init__(self) -> None:
        self.changed: dict[int, list[FilesChanged]] = {}  # by turn
        self.undos: list[Undone] = []
        self.reverting: list[RevertBegan] = []  # by an undo or a redo that has not ended

    def apply(self, record: FilesChanged | ChangesAmended | RevertBegan | Undone | Redone, turn: int) -> None:
        match record:
            case FilesChanged() if record.changes or record.uncovered or record.unwatched:
                self.changed.setdefault(turn, []).append(record)
            case ChangesAmended(amended):
                for records in self.changed.values():
                    records[:] = [amended if one.journal == amended.journal else one for one in records]
            case RevertBegan():
                self.reverting.append(record)
            case Undone():
                self.reverting = []
                self.undos.append(self._with_its_beginning(record))
            case Redone():
                self.reverting = []
                self.undos[-1:] = [Undone((), record.left)] if record.left else []

    def standing_turns(self) -> list[int]:
        """The turns that changed files and have not been undone."""
        undone = {turn for undo in self.undos for turn in undo.turns}
        return [turn for turn in self.changed if turn not in undone]

    def is_partly_undone(self, turn: int) -> bool:
        return any(left.turn == turn for undo in self.undos for left in undo.left)

    def standing(self, turn: int) -> list[FileChange]:
        """Oldest first."""
        for undo in reversed(self.undos):
            for left in undo.left:
                if left.turn == turn:
                    return list(left.changes)
        return squash(change for record in self.changed.get(turn, ()) for change in record.changes)

    def net_changes(self, turns: Iterable[int]) -> list[FileChange]:
        """Return what stands of these turns' changes to files, doubtful or not."""
        changes = (change for turn in turns for change in self.standing(turn) if not change.git)
        return squash(replace(change, doubtful=False) for change in changes)

    def _with_its_beginning(self, undo: Undone) -> Undone:
        """An undo that goes on with an unfinished one is one with it, so that one redo reverses both."""
        worked_on = {*undo.turns, *(left.turn for left in undo.left)}
        if not (self.undos and any(left.turn in worked_on for left in self.undos[-1].left)):
            return undo
        begun = self.undos.pop()
        others = tuple(left for left in begun.left if left.turn not in worked_on)
        return Undone(begun.turns + undo.turns, begun.changes + undo.changes, others + undo.left)
