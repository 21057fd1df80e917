"""Undo and redo, a turn at a time. A turn counts as undone only when its changes are gone."""

import time
from collections.abc import Iterable
from dataclasses import replace

from tenon.core.reports import UndoReport
from tenon.task.change_ledger import ChangeLedger, TurnSplit
from tenon.task.records import EditsRestored, FilesChanged, Redone, RemainingChanges, Undone
from tenon.task.task import Task
from tenon.task.undo.reversal import REDO, Reversal
from tenon.text.display import count, printable, shorten
from tenon.workspace.checkpoints.changes import FileChange, squash
from tenon.workspace.search.git_queries import newest_stash

_MOST_ACTIONS = 20
_NO_FILES_TIME = 1  # With this `disk_time`, a change counts as saved to any file.
_UNDO_AGAIN = (
    "Undo again when that is settled, or give it up with `tenon undo --skip` (`/undo skip` in a chat)."
)
_REDO_AGAIN = (
    "Redo again when that is settled, or give it up with `tenon redo --skip` (`/redo skip` in a chat)."
)
_NOT_THERE = (
    "No file changed: the turn's changes are not in the files. Were they stashed, or is this another branch?"
)


async def undo_turns(
    task: Task,
    turns: list[int],
    *,
    skip: bool,
    doubtful: bool = False,
    will_ask: bool = False,
    split: TurnSplit | None = None,
) -> UndoReport:
    """Undo these turns. With `doubtful`, also take back the changes that may be someone else's.

    The earlier changes of a `split` turn stay.
    """
    if not turns:
        return UndoReport(f"Nothing to undo in task {task.id}.", complete=True)
    ledger = task.state.ledger
    reversal = Reversal(task, doubtful=doubtful)
    standing = {turn: ledger.standing(turn) for turn in reversed(turns)}
    if split:
        standing[split.turn] = split.later
        reversal.split_turn = split.turn
    await task.workspace.store.require(change for changes in standing.values() for change in changes)
    for turn, changes in standing.items():
        await reversal.take_back(turn, changes)
        reversal.remove_folders(ledger.logged_changes(turn))

    notes = await _account_for_absent_changes(task, reversal)
    notes += _uncovered_notes(ledger, turns)
    lost = dict.fromkeys(loss.path for loss in ledger.standing_losses() if loss.turn in turns)
    if lost:
        notes.append(f"The edits to {_listed(lost)} were gone already, with the editor's unsaved text.")
    left = {turn: rest for turn, rest in reversal.left.items() if rest}
    has_uncovered = any(record.uncovered for turn in turns for record in ledger.changed[turn])
    if skip:
        if left:
            given_up = _names(change for rest in left.values() for change in rest)
            notes.append(f"Gave up the changes to {_listed(given_up)}.")
        task.append(Undone(tuple(turns), tuple(reversal.changes)))
        return _report("Undid", reversal, notes, complete=True)
    # The user is about to bring those changes back and undo again, which must not reach an earlier turn.
    if reversal.absent and not (reversal.changes or left):
        return UndoReport("\n".join([_NOT_THERE, *map(printable, notes), _UNDO_AGAIN]), complete=False)
    if reversal.changes or not left or ledger.reverting:
        remaining = {turn: RemainingChanges(turn, tuple(rest)) for turn, rest in left.items()}
        if split and split.earlier:
            stuck = left.get(split.turn, [])
            remaining[split.turn] = RemainingChanges(split.turn, (*split.earlier, *stuck), kept=not stuck)
        settled = tuple(turn for turn in turns if turn not in remaining)
        task.append(Undone(settled, tuple(reversal.changes), tuple(remaining.values())))
    notes = [*_problems(reversal), *notes]
    if reversal.doubtful:
        notes += _question_about_doubtful(reversal.doubtful)
        if not will_ask:
            notes += _how_to_answer(everything=len(turns) > 1)
    elif left:
        notes.append(_UNDO_AGAIN)
    complete = not (left or has_uncovered or reversal.has_skipped_git)
    return _report("Undid", reversal, notes, complete=complete)


async def redo(task: Task, *, skip: bool) -> UndoReport:
    ledger = task.state.ledger
    if ledger.redo_restores_losses:
        return await _restore_lost_edits(task, skip=skip)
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
    if not changes and ledger.redo_restores_losses:
        # That undo had found the turn's edits gone already.
        return await _restore_lost_edits(task, skip=skip)
    notes = _problems(reversal)
    if left:
        notes.append(_REDO_AGAIN)
    return _report("Redid", reversal, notes, complete=not (left or reversal.has_skipped_git))


async def _restore_lost_edits(task: Task, *, skip: bool) -> UndoReport:
    """Merge the edits that went away with a buffer into the files, without the typing around them."""
    workspace = task.workspace
    losses = task.state.ledger.standing_losses()
    await workspace.store.require(change for loss in losses for change in loss.changes)
    # Nothing is logged ahead: after a crash, an edit that is in its file is found there.
    reversal = Reversal(task, doubtful=True, logs_ahead=False)
    for loss in losses:
        removals = [_removal_of(change, loss.path) for change in reversed(loss.changes)]
        done_before = len(reversal.changes)
        await reversal.take_back(REDO, removals)
        holder = workspace.editor.holder_id(workspace.root / loss.path)
        changed = FilesChanged(tuple(reversal.changes[done_before:]), time.time(), holder=holder)
        left = [] if skip else reversed(reversal.left[REDO])
        edits = tuple(replace(removal, before=removal.after, after=removal.before) for removal in left)
        task.append(EditsRestored(loss.path, loss.turn, changed, edits))
    is_complete = not task.state.ledger.standing_losses()
    notes = _problems(reversal)
    if not is_complete:
        notes.append(_REDO_AGAIN)
    return _report("Brought back", reversal, notes, complete=is_complete)


def _removal_of(change: FileChange, path: str) -> FileChange:
    """Return the loss of an edit as a change. Taking that back goes to a buffer if there is one."""
    return FileChange(path, before=change.after, after=change.before, unsaved=True, disk_time=_NO_FILES_TIME)


def preview(task: Task, *, everything: bool) -> UndoReport:
    """Say what `undo` would touch."""
    ledger = task.state.ledger
    turns = next_turns(ledger, everything)
    if not turns:
        return UndoReport(f"Nothing to undo in task {task.id}.", complete=True)
    changes = squash(change for turn in turns for change in ledger.standing(turn))
    certain = [change for change in changes if not change.doubtful]
    doubtful = [change for change in changes if change.doubtful]
    files = _names(change for change in certain if not change.git)
    lines = [f"Undo would touch {count(len(files), 'file')}.", *_describe_actions(certain)]
    if doubtful:
        lines += ["It would ask about these, which may be someone else's work:", *_describe_actions(doubtful)]
    message = printable("\n".join([*lines, *_uncovered_notes(ledger, turns)]))
    return UndoReport(message, complete=True, files=files, doubtful=_names(doubtful))


async def _account_for_absent_changes(task: Task, reversal: Reversal) -> list[str]:
    """Keep the changes that were not in the files for a later undo if they may be stashed, and say so.

    A plain `git stash` leaves new files, so a turn can be half there. The other half will come back.
    """
    if not (reversal.changes and reversal.absent):
        return []
    absent = _listed(_names(change for changes in reversal.absent.values() for change in changes))
    stashed_at = await newest_stash(task.workspace.root)
    hint = ""
    for turn, changes in reversal.absent.items():
        last_changed_at = task.state.ledger.changed[turn][-1].time
        if stashed_at + 1 > last_changed_at:  # Git keeps whole seconds.
            reversal.left[turn] = [*reversed(changes), *reversal.left[turn]]
            hint = " They may be in your stash."
    return [f"The changes to {absent} were not there.{hint}"]


def next_turns(ledger: ChangeLedger, everything: bool) -> list[int]:
    """Return the turns to undo, oldest first. Undo passes over a turn only if that left all as it was."""
    turns = ledger.standing_turns()
    if everything:
        return turns

    def has_effect(turn: int) -> bool:
        if turn in ledger.keeping_turns or any(loss.turn == turn for loss in ledger.standing_losses()):
            return True
        return bool(
            ledger.standing(turn) or ledger.is_partly_undone(turn) or _uncovered_notes(ledger, [turn])
        )

    newest_with_effect = max(filter(has_effect, turns), default=0)
    return [turn for turn in turns if turn >= newest_with_effect]


def _uncovered_notes(ledger: ChangeLedger, turns: list[int]) -> list[str]:
    """Return a note on what these turns changed that undo cannot take back, if there is any."""
    names: set[str] = set()
    for turn in turns:
        for record in ledger.changed[turn]:
            names.update(record.uncovered, record.unwatched)
    return [f"Undo does not cover: {_listed(sorted(names))}."] if names else []


def _question_about_doubtful(changes: list[FileChange]) -> list[str]:
    actions = _describe_actions(changes)
    if len(actions) > _MOST_ACTIONS:
        actions[_MOST_ACTIONS:] = [f"  and {len(actions) - _MOST_ACTIONS:,} more"]
    return ["These changed while a command ran, and may be someone else's work. Should undo also:", *actions]


def _how_to_answer(*, everything: bool) -> list[str]:
    command = "tenon undo --all" if everything else "tenon undo"
    in_a_chat = "/undo all" if everything else "/undo"
    return [
        f"If so, run `{command} --doubtful` (`{in_a_chat} doubtful` in a chat).",
        f"To keep them and move on, run `{command} --skip` (`{in_a_chat} skip`).",
    ]


def _describe_actions(changes: list[FileChange]) -> list[str]:
    return list(dict.fromkeys(map(_describe_action, reversed(changes))))


def _describe_action(change: FileChange) -> str:
    if change.git:
        return "  put git's HEAD, index and stash back"
    if change.moved_from:
        return f"  move {change.path} back to {change.moved_from}"
    if change.before is None:
        return f"  delete {change.path}"
    if change.after is None:
        return f"  restore {change.path}"
    return f"  change back {change.path}"


def _problems(reversal: Reversal) -> list[str]:
    conflicts = (f"Conflict: {conflict}" for conflict in reversal.conflicts)
    return list(dict.fromkeys([*conflicts, *reversal.obstacles]))


def _names(changes: Iterable[FileChange]) -> tuple[str, ...]:
    """Return the changed files' names. A file that moves counts once, under its last name."""
    names: dict[str, None] = {}
    for change in changes:
        names.pop(change.moved_from, None)
        names[change.path] = None
    return tuple(names)


def _listed(names: Iterable[str]) -> str:
    return shorten(", ".join(names), 1000)


def _report(verb: str, reversal: Reversal, notes: list[str], *, complete: bool) -> UndoReport:
    names = _names(change for change in reversal.changes if not change.git)
    if names:
        lines = [f"{verb} the changes to {count(len(names), 'file')}: {_listed(names)}"]
    else:
        lines = ["No file changed."]
    if any(change.git for change in reversal.changes):
        lines.append(f"{verb} the changes to git's HEAD, index and stash.")
    doubtful = () if complete else _names(reversal.doubtful)
    return UndoReport(printable("\n".join([*lines, *notes])), complete, names, doubtful=doubtful)
