"""Undo and redo, a turn at a time."""

from tenon.core.reports import UndoReport
from tenon.task.records import Redone, Undone
from tenon.task.reversal import Reversal, reverse
from tenon.task.task import Task
from tenon.text.display import count, printable, shorten


async def undo(task: Task, *, everything: bool) -> UndoReport:
    state = task.state
    turns = state.standing_turns()
    if not everything:
        # A turn that changed only what undo cannot cover is not worth an undo of its own.
        changing = [turn for turn in turns if state.changes_of([turn])]
        turns = [turn for turn in turns if turn >= max(changing, default=0)]
    if not turns:
        return UndoReport(f"Nothing to undo in task {task.id}.", complete=True)
    reversal = await reverse(task.workspace, state.changes_of(turns))
    settled = tuple(turns) if reversal.settled else ()
    if settled or reversal.changes:
        task.append(Undone(settled, tuple(reversal.changes)))
    uncovered = sorted(
        {name for turn in turns for record in state.changed[turn] for name in record.uncovered}
    )
    notes = [f"Undo does not cover: {shorten(', '.join(uncovered), 1000)}."] if uncovered else []
    return _report("Undid", reversal, notes)


async def redo(task: Task) -> UndoReport:
    if not task.state.undos:
        return UndoReport(f"Nothing to redo in task {task.id}.", complete=True)
    reversal = await reverse(task.workspace, task.state.undos[-1].changes)
    if reversal.settled:
        task.append(Redone(tuple(reversal.changes)))
    return _report("Redid", reversal, [])


def _report(verb: str, reversal: Reversal, notes: list[str]) -> UndoReport:
    names = list(dict.fromkeys(change.path for change in reversal.changes))
    lines = [
        f"{verb} the changes to {count(len(names), 'file')}: {shorten(', '.join(names), 1000)}"
        if names
        else "No file changed.",
        *(f"Conflict: {conflict}" for conflict in reversal.conflicts),
        *(
            f"{name}: that edit lives only in an unsaved buffer. Do this in the editor."
            for name in reversal.out_of_reach
        ),
        *reversal.failures,
        *notes,
    ]
    return UndoReport(printable("\n".join(lines)), complete=reversal.settled and not reversal.conflicts)
