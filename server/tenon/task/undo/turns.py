"""Undo and redo, a turn at a time. A turn counts as undone only when its changes are gone."""

from collections.abc import Iterable

from tenon.core.reports import UndoReport
from tenon.task.ledger import Ledger
from tenon.task.records import Left, Redone, Undone
from tenon.task.task import Task
from tenon.task.undo.reversal import REDO, Reversal
from tenon.text.display import count, printable, shorten
from tenon.workspace.checkpoints.changes import FileChange, squash
from tenon.workspace.search.ignoring import newest_stash

_GO_ON = "Undo again when that is settled, or give it up with `tenon undo --skip` (`/undo skip` in a chat)."
_NOT_THERE = (
    "No file changed: the turn's changes are not in the files. Were they stashed, or is this another branch?"
)


async def undo(task: Task, *, everything: bool, skip: bool) -> UndoReport:
    return await undo_turns(task, _next_turns(task.state.ledger, everything), skip=skip)


async def undo_turns(task: Task, turns: list[int], *, skip: bool) -> UndoReport:
    ledger, reversal = task.state.ledger, Reversal(task)
    if not turns:
        return UndoReport(f"Nothing to undo in task {task.id}.", complete=True)
    standing = {turn: ledger.standing(turn) for turn in reversed(turns)}
    await task.workspace.store.require(change for changes in standing.values() for change in changes)
    for turn, changes in standing.items():
        await reversal.take_back(turn, changes)
        reversal.remove_folders([change for record in ledger.changed[turn] for change in record.changes])

    stashed = await _keep_what_may_be_stashed(task, reversal) if reversal.changes else False
    notes, left = _beyond_undo(ledger, turns), {turn: rest for turn, rest in reversal.left.items() if rest}
    if absent := _names(change for changes in reversal.absent.values() for change in changes):
        notes += [
            f"The changes to {_listed(absent)} were not there.{' They may be in your stash.' * bool(stashed)}"
        ] * bool(reversal.changes)
    # The user is about to bring those changes back and undo again, which must not reach an earlier turn.
    in_vain = not (reversal.changes or left) and any(standing.values())
    if skip:
        notes += [
            f"Gave up the changes to {_listed(_names(one for rest in left.values() for one in rest))}."
        ] * bool(left)
        task.append(Undone(tuple(turns), tuple(reversal.changes)))
        return _report("Undid", reversal.changes, notes, complete=True)
    if in_vain:
        return UndoReport("\n".join([_NOT_THERE, *map(printable, notes), _GO_ON]), complete=False)
    if reversal.changes or not left or ledger.reverting:
        settled = tuple(turn for turn in turns if turn not in left)
        task.append(
            Undone(
                settled,
                tuple(reversal.changes),
                tuple(Left(turn, tuple(rest)) for turn, rest in left.items()),
            )
        )
    return _report(
        "Undid", reversal.changes, [*_problems(reversal), *notes, *[_GO_ON] * bool(left)], complete=not left
    )


async def redo(task: Task, *, skip: bool) -> UndoReport:
    ledger, reversal = task.state.ledger, Reversal(task)
    if not ledger.undos:
        return UndoReport(f"Nothing to redo in task {task.id}.", complete=True)
    changes = squash(ledger.undos[-1].changes)
    await task.workspace.store.require(changes)
    await reversal.take_back(REDO, changes)
    reversal.remove_folders(ledger.undos[-1].changes)
    left = () if skip else tuple(reversal.left[REDO])
    if reversal.changes or not left or ledger.reverting:
        task.append(Redone(tuple(reversal.changes), left))
    advice = [_GO_ON.replace("Undo", "Redo").replace("undo", "redo")] if left else []
    return _report("Redid", reversal.changes, [*_problems(reversal), *advice], complete=not left)


def preview(task: Task, *, everything: bool) -> UndoReport:
    """What `undo` would touch."""
    ledger = task.state.ledger
    turns = _next_turns(ledger, everything)
    if not turns:
        return UndoReport(f"Nothing to undo in task {task.id}.", complete=True)
    changes = squash(change for turn in turns for change in ledger.standing(turn))
    lines = [
        f"Undo would touch {count(len(_names(changes)), 'file')}.",
        *dict.fromkeys(map(_deed, reversed(changes))),
    ]
    return UndoReport(printable("\n".join([*lines, *_beyond_undo(ledger, turns)])), True, _names(changes))


async def _keep_what_may_be_stashed(task: Task, reversal: Reversal) -> bool:
    """A plain `git stash` leaves new files, so a turn can be half there. The other half will come back."""
    stashed_at = await newest_stash(task.workspace.root) if reversal.absent else 0
    turns = [turn for turn in reversal.absent if stashed_at + 1 > task.state.ledger.changed[turn][-1].time]
    for turn in turns:
        reversal.left[turn][:0] = reversed(reversal.absent[turn])
    return bool(turns)


def _next_turns(ledger: Ledger, everything: bool) -> list[int]:
    """A turn that changed only what undo cannot cover is not worth an undo of its own."""
    turns = ledger.standing_turns()
    worthwhile = [
        turn
        for turn in turns
        if ledger.standing(turn)
        or ledger.is_partly_undone(turn)
        or any(one.doubtful for one in ledger.changed[turn])
    ]
    return turns if everything else [turn for turn in turns if turn >= max(worthwhile, default=0)]


def _beyond_undo(ledger: Ledger, turns: list[int]) -> list[str]:
    records = [record for turn in turns for record in ledger.changed[turn]]
    uncovered = sorted({name for record in records for name in record.uncovered})
    doubtful = sorted({name for record in records for name in record.doubtful})
    notes = [f"Undo does not cover: {_listed(uncovered)}."] * bool(uncovered)
    return notes + [
        f"Undo does not cover: {_listed(doubtful)}. That may be your work, or another task's."
    ] * bool(doubtful)


def _deed(change: FileChange) -> str:
    if change.moved_from:
        return f"  move {change.path} back to {change.moved_from}"
    if change.before is None:
        return f"  delete {change.path}"
    return f"  {'change back' if change.after else 'restore'} {change.path}"


def _problems(reversal: Reversal) -> list[str]:
    return list(dict.fromkeys([*(f"Conflict: {one}" for one in reversal.conflicts), *reversal.obstacles]))


def _names(changes: Iterable[FileChange]) -> tuple[str, ...]:
    """A file that moves counts once, under its last name."""
    names: dict[str, None] = {}
    for change in changes:
        names.pop(change.moved_from, None)
        names[change.path] = None
    return tuple(names)


def _listed(names: Iterable[str]) -> str:
    return shorten(", ".join(names), 1000)


def _report(verb: str, done: list[FileChange], notes: list[str], *, complete: bool) -> UndoReport:
    names = _names(done)
    first = (
        f"{verb} the changes to {count(len(names), 'file')}: {_listed(names)}"
        if names
        else "No file changed."
    )
    return UndoReport(printable("\n".join([first, *notes])), complete, names)
