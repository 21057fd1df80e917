"""Tracks the merges, handovers and discards of a task's worktree. The ledger counts each as a turn."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from tenon.task.change_ledger import ChangeLedger
from tenon.task.records import WorktreeStepKind, WorktreeStepSettled
from tenon.text.display import one_line
from tenon.workspace.checkpoints.changes import FileChange

_MOST_DESCRIBED = 5


@dataclass(frozen=True)
class WorktreeStep:
    turn: int
    kind: WorktreeStepKind
    outcome: WorktreeStepSettled | None = None  # None if it failed, or Tenon died during it


class WorktreeSteps:
    def __init__(self, ledger: ChangeLedger) -> None:
        self.all: list[WorktreeStep] = []  # oldest first
        self._ledger = ledger
        self._undos_before: dict[int, int] = {}  # how many there were when each step began

    def begin(self, turn: int, kind: WorktreeStepKind) -> None:
        self.all.append(WorktreeStep(turn, kind))
        self._undos_before[turn] = len(self._ledger.undos)

    def settle(self, outcome: WorktreeStepSettled) -> None:
        if self.all:
            self.all[-1] = replace(self.all[-1], outcome=outcome)
            # A step that changed no file is still undone together with the turn before it.
            self._ledger.changed.setdefault(self.all[-1].turn, [])
            if outcome.kept:
                self._ledger.keeping_turns.add(self.all[-1].turn)

    def among(self, turns: Iterable[int]) -> list[WorktreeStep]:
        wanted = set(turns)
        return [step for step in self.all if step.turn in wanted]

    def standing(self) -> list[WorktreeStep]:
        """Return the steps that have not been undone, oldest first."""
        return self.among(self._ledger.standing_turns()) if self.all else []

    def conflicts(self) -> tuple[str, ...]:
        """Return the files in which the last merge found conflicts, until the task is given them."""
        outcomes = [step.outcome for step in self.standing() if step.outcome]
        return outcomes[-1].conflicts if outcomes else ()

    def has_discarded_since_undo(self) -> bool:
        discards = [step for step in self.standing() if step.kind == "discard"]
        return any(self._undos_before[step.turn] >= len(self._ledger.undos) for step in discards)

    def has_taken(self, name: str, turn: int) -> bool:
        """Tell whether a merge or a discard after this turn has dealt with a file of the worktree."""
        if Path(name).is_absolute():
            return False
        return any(
            step.turn > turn
            and step.kind != "handover"
            and step.outcome
            and name not in step.outcome.conflicts
            for step in self.standing()
        )

    def handed_over(self) -> set[str]:
        """Return the files whose conflicts have ever been handed to the task."""
        outcomes = [step.outcome for step in self.all if step.kind == "handover" and step.outcome]
        return {move.path for outcome in outcomes for move in outcome.bases}

    def has_unfinished_merge(self, turn: int) -> bool:
        """Tell whether this turn is a merge that was cut short, and of which nothing has been undone."""
        is_unfinished = WorktreeStep(turn, "merge") in self.standing()
        return is_unfinished and not self._ledger.is_partly_undone(turn)

    def describe(self) -> str:
        """Tell the model what has become of its work. The text changes with each step and each undo."""
        standing = self.standing()
        lines = []
        for step in self.all:
            sentences = _describe(step)
            if sentences and step not in standing:
                sentences.append("They have undone that, so it is in your worktree again, unmerged.")
            if sentences:
                lines.append(" ".join(sentences))
        return "\n".join(lines[-_MOST_DESCRIBED:])

    def merged_changes(self, project_root: Path) -> list[FileChange]:
        """Return what stands of the merges' changes, named as in the project's own folder."""
        return changes_inside(project_root, self._ledger.net_changes(self._ledger.standing_turns()))


def changes_inside(project_root: Path, changes: Iterable[FileChange]) -> list[FileChange]:
    """Return the changes that a worktree's task has made to the project's own folder, named from there."""

    def relative(name: str) -> str:
        return Path(name).relative_to(project_root).as_posix() if name else ""

    return [
        replace(change, path=relative(change.path), moved_from=relative(change.moved_from))
        for change in changes
        if Path(change.path).is_relative_to(project_root)
    ]


def _describe(step: WorktreeStep) -> list[str]:
    if step.outcome is None or step.kind == "handover":
        return []
    if step.kind == "discard":
        names = _listed(move.path for move in step.outcome.bases)
        return [f"The user discarded your work on {names or 'the worktree'}."]
    sentences = []
    merged = [move.path for move in step.outcome.bases if move.before != move.after]
    if merged:
        sentences.append(f"The user merged into their own folder your work on {_listed(merged)}.")
    if merged and step.outcome.conflicts:
        sentences.append(f"Conflicts kept back changes to {_listed(step.outcome.conflicts)}.")
    return sentences


def _listed(names: Iterable[str]) -> str:
    return one_line(", ".join(names), 300)
