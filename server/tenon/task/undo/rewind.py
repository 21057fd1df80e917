"""Returns a task to just before one of its turns. The log only grows, so a redo can reverse that."""

from tenon.core.errors import UsageError
from tenon.core.events import HistoryInvalidated
from tenon.core.reports import RewindReport, UndoReport
from tenon.task.records import ModeChanged, RewindUndone, Rewound
from tenon.task.state import TaskLogState
from tenon.task.task import Task
from tenon.task.undo.turns import redo, undo_turns
from tenon.text.display import count, one_line


def list_turns(state: TaskLogState) -> str:
    return "\n".join(
        f"{n:>3}. {one_line(mark.started.prompt.strip(), 100)}" for n, mark in enumerate(state.timeline, 1)
    )


async def rewind(task: Task, turn: int, *, keep_files: bool) -> RewindReport:
    state, ledger = task.state, task.state.ledger
    if not 0 < turn <= len(state.timeline):
        has = count(len(state.timeline), "turn")
        raise UsageError(f"There is no turn {turn}: task {task.id} has {has}.\n{list_turns(state)}".strip())
    mark, undos = state.timeline[turn - 1], list(ledger.undos)
    turns = [number for number in ledger.standing_turns() if number >= mark.number]
    files = UndoReport("The files stay as they are." if turns else "", complete=True)
    if turns and not keep_files:
        files = await undo_turns(task, turns, skip=False)
    task.append(Rewound(turn, undid=ledger.undos != undos))
    lines = [f"Rewound to before turn {turn}. A redo takes that back, until the next turn.", files.message]
    # The message goes back to the input, and must not be sent again in another mode by mistake.
    mode = mark.started.mode
    if mode != state.mode:
        task.append(ModeChanged(mode))
        lines.append(f"The task is in {mode} mode again, as that turn was.")
    task.emit(HistoryInvalidated())
    message = "\n".join(filter(None, lines))
    return RewindReport(message, files.complete, files.files, files.doubtful, mark.started.prompt, mode)


async def redo_or_unwind(task: Task, *, skip: bool) -> UndoReport:
    """Reverses the latest undo or rewind."""
    state = task.state
    if not state.rewinds or len(state.ledger.undos) > state.rewinds[-1].undos:
        return await redo(task, skip=skip)
    files = await redo(task, skip=skip) if state.rewinds[-1].undid else UndoReport("", complete=True)
    task.append(RewindUndone())
    task.emit(HistoryInvalidated())
    return UndoReport(f"Took back the rewind.\n{files.message}".strip(), files.complete, files.files)
