"""Returns a task to just before one of its turns. The log only grows, so a redo can reverse that."""

import asyncio

from tenon.core.errors import UsageError
from tenon.core.events import HistoryInvalidated
from tenon.core.reports import RewindReport, UndoReport
from tenon.task.records import ModeChanged, RewindUndone, Rewound
from tenon.task.state import TaskLogState
from tenon.task.task import Task
from tenon.task.undo.turns import redo, undo_turns
from tenon.text.display import count, one_line


def list_turns(state: TaskLogState) -> str:
    lines = []
    for number, mark in enumerate(state.timeline, 1):
        prompt = one_line(mark.started.prompt.strip(), 100)
        lines.append(f"{number:>3}. {prompt}")
    return "\n".join(lines)


def turns_since(task: Task, turn: int) -> list[int]:
    """Return the turns that a rewind to this one undoes, as the ledger counts them."""
    state = task.state
    if not 0 < turn <= len(state.timeline):
        turn_count = count(len(state.timeline), "turn")
        problem = f"There is no turn {turn}: task {task.id} has {turn_count}."
        raise UsageError(f"{problem}\n{list_turns(state)}".strip())
    first = state.timeline[turn - 1].number
    return [number for number in state.ledger.standing_turns() if number >= first]


async def rewind(task: Task, turn: int, *, keep_files: bool) -> RewindReport:
    state = task.state
    ledger = state.ledger
    turns = turns_since(task, turn)
    mark = state.timeline[turn - 1]
    # This comes first, so that no command writes to a file that has been put back.
    stopped = await _stop_commands_since(task, mark.number)
    earlier_undos = list(ledger.undos)
    if not turns:
        undone = UndoReport("", complete=True)
    elif keep_files:
        undone = UndoReport("The files stay as they are.", complete=True)
    else:
        undone = await undo_turns(task, turns, skip=False)
    task.append(Rewound(turn, undid=ledger.undos != earlier_undos))
    _forget_commands_since(task, mark.number)
    lines = [f"Rewound to before turn {turn}. A redo takes that back, until the next turn.", undone.message]
    lines += stopped
    # The message goes back to the input, and must not be sent again in another mode by mistake.
    mode = mark.started.mode
    if mode != state.mode:
        task.append(ModeChanged(mode))
        lines.append(f"The task is in {mode} mode again, as that turn was.")
    task.emit(HistoryInvalidated())
    message = "\n".join(filter(None, lines))
    return RewindReport(message, undone.complete, undone.files, undone.doubtful, mark.started.prompt, mode)


async def _stop_commands_since(task: Task, first_turn: int) -> list[str]:
    """Stop the background commands that this turn and later ones started. Return lines for the user."""
    commands = [command for command in task.running_commands() if command.turn >= first_turn]
    await asyncio.gather(*(task.stop_commands(command.number) for command in commands))
    return [
        f"Stopped background command {command.number}: {one_line(command.label, 100)}" for command in commands
    ]


def _forget_commands_since(task: Task, first_turn: int) -> None:
    for command in list(task.background.values()):
        if command.turn >= first_turn:
            del task.background[command.number]
        elif command.end_read_in_turn is not None and command.end_read_in_turn >= first_turn:
            command.end_read_in_turn = None  # The model forgets that with the turn, so it is told again.


async def redo_or_unwind(task: Task, *, skip: bool) -> UndoReport:
    """Reverse the latest undo or rewind, whichever came last."""
    state = task.state
    if not state.rewinds or len(state.ledger.undos) > state.rewinds[-1].undo_count:
        return await redo(task, skip=skip)
    redone = await redo(task, skip=skip) if state.rewinds[-1].undid else UndoReport("", complete=True)
    task.append(RewindUndone())
    task.emit(HistoryInvalidated())
    return UndoReport(f"Took back the rewind.\n{redone.message}".strip(), redone.complete, redone.files)
