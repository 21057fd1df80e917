"""Tracks which of a task's changes stand, which means that they have not been undone."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from tenon.task.records import (
    ChangeRevision,
    ChangesAmended,
    ChangesRevised,
    EditsLost,
    EditsRestored,
    FilesChanged,
    Redone,
    RevertBegan,
    Undone,
)
from tenon.workspace.checkpoints.changes import FileChange, squash

LedgerRecord = FilesChanged | ChangesAmended | EditsLost | EditsRestored | RevertBegan | Undone | Redone


@dataclass(frozen=True)
class TurnSplit:
    """A turn's standing changes, before and after a message that was sent during it."""

    turn: int
    earlier: list[FileChange]
    later: list[FileChange]


class ChangeLedger:
    def __init__(self) -> None:
        self.changed: dict[int, list[FilesChanged]] = {}  # by turn
        self.undos: list[Undone] = []
        self.reverting: list[RevertBegan] = []  # the steps of an undo or a redo that has not ended
        self.has_buffer_edits = False  # whether any change has gone to a buffer alone
        self.keeping_turns: set[int] = set()  # the steps that have put a worktree aside
        self._losses: list[EditsLost] = []
        self._undos_at_last_loss = 0
        self._revised: dict[int, dict[FileChange, FileChange]] = {}  # by turn, and by the change as logged

    def apply(self, record: LedgerRecord, turn: int) -> None:
        match record:
            case FilesChanged() if record.changes or record.uncovered or record.unwatched:
                self.changed.setdefault(turn, []).append(record)
                self.has_buffer_edits |= any(change.unsaved for change in record.changes)
            case ChangesAmended(amended):
                for records in self.changed.values():
                    records[:] = [amended if old.journal == amended.journal else old for old in records]
            case EditsLost():
                self._add_loss(record)
            case EditsRestored():
                self._settle_loss(record)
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

    def revise(self, record: ChangesRevised) -> None:
        for revision in record.revisions:
            self._revised.setdefault(revision.turn, {})[revision.logged] = revision.revised

    def standing_turns(self) -> list[int]:
        """Return the turns that changed files and have not been undone."""
        undone = {turn for undo in self.undos for turn in undo.turns}
        return [turn for turn in self.changed if turn not in undone]

    def standing_losses(self) -> list[EditsLost]:
        """Return the lost edits of the turns that have not been undone, oldest first."""
        turns = self.standing_turns() if self._losses else []
        return [loss for loss in self._losses if loss.turn in turns]

    @property
    def redo_restores_losses(self) -> bool:
        """Whether edits were lost since the latest undo, and so are the next thing to redo."""
        return bool(self.standing_losses()) and len(self.undos) <= self._undos_at_last_loss

    def record_of(self, change: FileChange) -> FilesChanged | None:
        """Return the newest record of a change to the same unsaved text."""
        records = [record for records in self.changed.values() for record in records]
        matching = [
            record for record in records if any(_share_buffer(change, made) for made in record.changes)
        ]
        return max(matching, key=lambda record: record.time, default=None)

    def is_partly_undone(self, turn: int) -> bool:
        return any(left.turn == turn for undo in self.undos for left in undo.left)

    def standing(self, turn: int) -> list[FileChange]:
        """Return the turn's changes that have been neither undone nor reverted, oldest first."""
        if turn not in self._revised:
            return self._not_undone(turn)
        return squash(step.revised for step in self.steps(turn))

    def steps(self, turn: int) -> list[ChangeRevision]:
        """Return the turn's changes that have not been undone, each with what reverts have left of it."""
        revised = self._revised.get(turn, {})
        return [
            ChangeRevision(turn, change, revised.get(change, change)) for change in self._not_undone(turn)
        ]

    def _not_undone(self, turn: int) -> list[FileChange]:
        for undo in reversed(self.undos):
            for left in undo.left:
                if left.turn == turn:
                    return list(left.changes)
        return squash(self.logged_changes(turn))

    def logged_changes(self, turn: int) -> list[FileChange]:
        """Return every change that the turn made, undone or not."""
        return [change for record in self.changed.get(turn, ()) for change in record.changes]

    def split(self, turn: int, record_count: int) -> TurnSplit | None:
        """Divide the turn's standing changes after so many records.

        Return None if that cannot be told, since a part of them has been reverted or undone.
        """
        records = self.changed[turn]
        standing = self.standing(turn)

        def changes_in(start: int, end: int) -> list[FileChange]:
            return squash(change for record in records[start:end] for change in record.changes)

        if record_count >= len(records):
            return TurnSplit(turn, standing, [])
        # An earlier rewind may have taken the last records back already.
        for end in range(len(records), -1, -1):
            if changes_in(0, end) == standing:
                return TurnSplit(turn, changes_in(0, min(record_count, end)), changes_in(record_count, end))
        return None

    def net_changes(self, turns: Iterable[int]) -> list[FileChange]:
        """Return what stands of these turns' changes to files, doubtful or not."""
        changes = (change for turn in turns for change in self.standing(turn))
        return squash(replace(change, doubtful=False) for change in changes if not change.git)

    def _add_loss(self, loss: EditsLost) -> None:
        def without_lost(changes: tuple[FileChange, ...]) -> tuple[FileChange, ...]:
            return tuple(
                change for change in changes if not any(_share_buffer(change, lost) for lost in loss.changes)
            )

        for turn in self.standing_turns():
            if turn <= loss.turn:
                records = self.changed[turn]
                records[:] = [replace(record, changes=without_lost(record.changes)) for record in records]
                self._revise_remaining(turn, without_lost)
        self._losses.append(loss)
        self._undos_at_last_loss = len(self.undos)

    def _settle_loss(self, restored: EditsRestored) -> None:
        for index, loss in enumerate(self._losses):
            if (loss.path, loss.turn) == (restored.path, restored.turn):
                self._losses[index : index + 1] = (
                    [replace(loss, changes=restored.left)] if restored.left else []
                )
                break
        self.changed.setdefault(restored.turn, []).append(restored.changed)
        self._revise_remaining(restored.turn, lambda changes: changes + restored.changed.changes)

    def _revise_remaining(
        self, turn: int, revise: Callable[[tuple[FileChange, ...]], tuple[FileChange, ...]]
    ) -> None:
        """Change what the undos have left standing of a partly undone turn."""
        for index, undo in enumerate(self.undos):
            remaining = [
                replace(left, changes=revise(left.changes)) if left.turn == turn else left
                for left in undo.left
            ]
            self.undos[index] = replace(undo, left=tuple(remaining))

    def _add_undo(self, undo: Undone) -> None:
        """Add an undo. If it continues an unfinished one, join them, so that one redo reverses both."""
        worked_on = {*undo.turns, *(left.turn for left in undo.left)}
        if self.undos and any(left.turn in worked_on and not left.kept for left in self.undos[-1].left):
            unfinished = self.undos.pop()
            other_turns = tuple(left for left in unfinished.left if left.turn not in worked_on)
            undo = Undone(
                turns=unfinished.turns + undo.turns,
                changes=unfinished.changes + undo.changes,
                left=other_turns + undo.left,
            )
        self.undos.append(undo)


def _share_buffer(first: FileChange, second: FileChange) -> bool:
    """Tell whether both changes went into one file's buffer, with no save between them."""
    return (
        first.unsaved and second.unsaved and (first.path, first.disk_time) == (second.path, second.disk_time)
    )
