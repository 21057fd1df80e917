"""Undo and redo, a turn at a time. A turn counts as undone only when its changes are gone."""

from collections.abc import Iterable

from tenon.core.reports import UndoReport
from tenon.task.change_ledger import ChangeLedger
from tenon.task.records import Redone, RemainingChanges, Undone
from tenon.task.task import Task
from tenon.task.undo.reversal import REDO, Reversal
from tenon.text.display import count, printable, shorten
from tenon.workspace.checkpoints.changes import FileChange, squash
from tenon.workspace.search.git_queries import newest_stash

_MOST_DEEDS = 20
_GO_ON = "Undo again when that is settled, or give it up with `tenon undo --skip` (`/undo skip` in a chat)."
_REDO_AGAIN = (
    "Redo again when that is settled, or give it up with `tenon redo --skip` (`/redo skip` in a chat)."
)
_NOT_THERE = (
    "No file changed: the turn's changes are not in the files. Were they stashed, or is this another branch?"
)


async def undo(task: Task, *, everything: bool, skip: bool, doubtful: bool, will_ask: bool) -> UndoReport:
    turns = _next_turns(task.state.ledger, everything)
    return await undo_turns(task, turns, skip=skip, doubtful=doubtful, will_ask=will_ask)


async def undo_turns(
    task: Task, turns: list[int], *, skip: bool, doubtful: bool = False, will_ask: bool = False
) -> UndoReport:
    """With `doubtful`, it also takes back the changes that may be someone else's."""
    if not turns:
        return UndoReport(f"Nothing to undo in task {task.id}.", complete=True)
    ledger = task.state.ledger
    reversal = Reversal(task, doubtful=doubtful)
    standing = {turn: ledger.standing(turn) for turn in reversed(turns)}
    await task.workspace.store.require(change for changes in standing.values() for change in changes)
    for turn, changes in standing.items():
        await reversal.take_back(turn, changes)
        reversal.remove_folders([change for record in ledger.changed[turn] for change in record.changes])

    notes = await _account_for_absent_changes(task, reversal) + _beyond_undo(ledger, turns)
    left = {turn: rest for turn, rest in reversal.left.items() if rest}
    has_lost = reversal.has_left_git or any(
        record.uncovered for turn in turns for record in ledger.changed[turn]
    )
    if skip:
        if left:
            given_up = _names(change for rest in left.values() for change in rest)
            notes.append(f"Gave up the changes to {_listed(given_up)}.")
        task.append(Undone(tuple(turns), tuple(reversal.changes)))
        return _report("Undid", reversal, notes, complete=True)
    # The user is about to bring those changes back and undo again, which must not reach an earlier turn.
    if reversal.absent and not (reversal.changes or left):
        return UndoReport("\n".join([_NOT_THERE, *map(printable, notes), _GO_ON]), complete=False)
    if reversal.changes or not left or ledger.reverting:
        settled = tuple(turn for turn in turns if turn not in left)
        rests = tuple(RemainingChanges(turn, tuple(rest)) for turn, rest in left.items())
        task.append(Undone(settled, tuple(reversal.changes), rests))
    notes = [*_problems(reversal), *notes]
    if reversal.doubtful:
        notes += _question(reversal.doubtful)
        if not will_ask:
            notes += _how_to_answer(everything=len(turns) > 1)
    elif left:
        notes.append(_GO_ON)
    return _report("Undid", reversal, notes, complete=not (left or has_lost))


async def redo(task: Task, *, skip: bool) -> UndoReport:
    ledger = task.state.ledger
    if not ledger.undos:
        return UndoReport(f"Nothing to redo in task {task.id}.", complete=True)
    reversal = Reversal(task, doubtful=True)
    changes = squash(ledger.undos[-1].changes)
    await task.workspace.store.require(changes)
    await reversal.take_back(REDO, changes)
    reversal.remove_folders(ledger.undos[-1].changes)
    left = () if skip else tuple(reversal.left[REDO])
    if reversal.changes or not left or ledger.reverting:
        task.append(Redone(tuple(reversal.changes), left))
    notes = _problems(reversal)
    if left:
        notes.append(_REDO_AGAIN)
    return _report("Redid", reversal, notes, complete=not (left or reversal.has_left_git))


def preview(task: Task, *, everything: bool) -> UndoReport:
    """Say what `undo` would touch."""
    ledger = task.state.ledger
    turns = _next_turns(ledger, everything)
    if not turns:
        return UndoReport(f"Nothing to undo in task {task.id}.", complete=True)
    changes = squash(change for turn in turns for change in ledger.standing(turn))
    certain = [change for change in changes if not change.doubtful]
    doubtful = [change for change in changes if change.doubtful]
    files = _names(change for change in certain if not change.git)
    lines = [f"Undo would touch {count(len(files), 'file')}.", *_deeds(certain)]
    if doubtful:
        lines += ["It would ask about these, which may be someone else's work:", *_deeds(doubtful)]
    message = printable("\n".join([*lines, *_beyond_undo(ledger, turns)]))
    return UndoReport(message, complete=True, files=files, doubtful=_names(doubtful))


async def _account_for_absent_changes(task: Task, reversal: Reversal) -> list[str]:
    """A plain `git stash` leaves new files, so a turn can be half there. The other half will come back."""
    if not (reversal.changes and reversal.absent):
        return []
    absent = _listed(_names(change for changes in reversal.absent.values() for change in changes))
    stashed_at = await newest_stash(task.workspace.root)
    turns = [turn for turn in reversal.absent if stashed_at + 1 > task.state.ledger.changed[turn][-1].time]
    for turn in turns:
        reversal.left[turn][:0] = reversed(reversal.absent[turn])
    hint = " They may be in your stash." if turns else ""
    return [f"The changes to {absent} were not there.{hint}"]


def _next_turns(ledger: ChangeLedger, everything: bool) -> list[int]:
    """Undo passes over a turn only if that left everything as it was."""
    turns = ledger.standing_turns()
    effective = [
        turn
        for turn in turns
        if ledger.standing(turn) or ledger.is_partly_undone(turn) or _beyond_undo(ledger, [turn])
    ]
    return turns if everything else [turn for turn in turns if turn >= max(effective, default=0)]


def _beyond_undo(ledger: ChangeLedger, turns: list[int]) -> list[str]:
    records = [record for turn in turns for record in ledger.changed[turn]]
    names = {name for record in records for name in (*record.uncovered, *record.unwatched)}
    return [f"Undo does not cover: {_listed(sorted(names))}."] if names else []


def _question(changes: list[FileChange]) -> list[str]:
    deeds = _deeds(changes)
    if len(deeds) > _MOST_DEEDS:
        deeds[_MOST_DEEDS:] = [f"  and {len(deeds) - _MOST_DEEDS:,} more"]
    return ["These changed while a command ran, and may be someone else's work. Should undo also:", *deeds]


def _how_to_answer(*, everything: bool) -> list[str]:
    command = "tenon undo --all" if everything else "tenon undo"
    in_a_chat = "/undo all" if everything else "/undo"
    return [
        f"If so, run `{command} --doubtful` (`{in_a_chat} doubtful` in a chat).",
        f"To keep them and move on, run `{command} --skip` (`{in_a_chat} skip`).",
    ]


def _deeds(changes: list[FileChange]) -> list[str]:
    return list(dict.fromkeys(map(_deed, reversed(changes))))


def _deed(change: FileChange) -> str:
    if change.git:
        return "  put git's HEAD, index and stash back"
    if change.moved_from:
        return f"  move {change.path} back to {change.moved_from}"
    if change.before is None:
        return f"  delete {change.path}"
    return f"  {'change back' if change.after else 'restore'} {change.path}"


def _problems(reversal: Reversal) -> list[str]:
    conflicts = (f"Conflict: {conflict}" for conflict in reversal.conflicts)
    return list(dict.fromkeys([*conflicts, *reversal.obstacles]))


def _names(changes: Iterable[FileChange]) -> tuple[str, ...]:
    """A file that moves counts once, under its last name."""
    names: dict[str, None] = {}
    for change in changes:
        names.pop(change.moved_from, None)
        names[change.path] = None
    return tuple(names)


def _listed(names: Iterable[str]) -> str:
    return shorten(", ".join(names), 1000)


def _report(verb: str, reversal: Reversal, notes: list[str], *, complete: bool) -> UndoReport:
    names = _names(change for change in reversal.changes if not change.git)
    lines = [
        f"{verb} the changes to {count(len(names), 'file')}: {_listed(names)}"
        if names
        else "No file changed."
    ]
    if any(change.git for change in reversal.changes):
        lines.append(f"{verb} the changes to git's HEAD, index and stash.")
    doubtful = () if complete else _names(reversal.doubtful)
    return UndoReport(printable("\n".join([*lines, *notes])), complete, names, doubtful=doubtful)
