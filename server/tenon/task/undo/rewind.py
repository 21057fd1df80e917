"""Returns a task to before one of its messages. The log only grows, so a redo can reverse that."""

import asyncio

from tenon.core.errors import UsageError
from tenon.core.events import HistoryInvalidated
from tenon.core.reports import RewindReport, UndoReport
from tenon.task.background import BackgroundCommand
from tenon.task.change_ledger import TurnSplit
from tenon.task.drafts import draft_attachments
from tenon.task.records import ModeChanged, RewindUndone, Rewound
from tenon.task.rewind_points import RewindPoint
from tenon.task.state import TaskLogState
from tenon.task.task import Task
from tenon.task.undo.turns import redo, undo_turns
from tenon.text.display import count, one_line


def list_turns(state: TaskLogState) -> str:
    lines = []
    for turn, point in state.rewind_points():
        indent = "    " if point.queued else ""
        prompt = one_line(point.message.text.strip(), 100)
        lines.append(f"{indent}{_name_of(turn, point):>3}. {prompt}")
    return "\n".join(lines)


def _name_of(turn: int, point: RewindPoint) -> str:
    return f"m{point.queued}" if point.queued else str(turn)


def find_point(task: Task, name: int | str) -> tuple[int, RewindPoint]:
    """Return a point with its turn. Its name is a turn's number, or `m` and a queued message's."""
    state = task.state
    wanted = str(name).lstrip("0") or "0"
    for turn, point in state.rewind_points():
        if _name_of(turn, point) == wanted:
            return turn, point
    problem = f"There is no turn {one_line(wanted)}: task {task.id} has {count(len(state.timeline), 'turn')}."
    if wanted.startswith("m"):
        problem = f"Task {task.id} has no message {one_line(wanted)}."
    raise UsageError(f"{problem}\n{list_turns(state)}".strip())


def turns_since(task: Task, point: RewindPoint) -> list[int]:
    """Return the turns with changes that a rewind to this point undoes, as the ledger counts them."""
    ledger = task.state.ledger
    turns = [number for number in ledger.standing_turns() if number >= point.number]
    if point.number in turns and point.change_count >= len(ledger.changed[point.number]):
        turns.remove(point.number)
    return turns


def _split_at(task: Task, turn: int, point: RewindPoint) -> TurnSplit | None:
    """Divide the point's turn, if that has changes both before and after the point."""
    if not point.change_count or point.number not in turns_since(task, point):
        return None
    split = task.state.ledger.split(point.number, point.change_count)
    if split is None:
        raise UsageError(
            f"A part of turn {turn} has been reverted or undone, so the files cannot go back to there. "
            "Rewind the whole turn, or keep the files."
        )
    return split


async def rewind(task: Task, name: int | str, *, keep_files: bool) -> RewindReport:
    state = task.state
    ledger = state.ledger
    turn, point = find_point(task, name)
    turns = turns_since(task, point)
    split = None if keep_files else _split_at(task, turn, point)
    # This comes first, so that no command writes to a file that has been put back.
    stopped = await _stop_commands_since(task, point)
    earlier_undos = list(ledger.undos)
    if not turns:
        undone = UndoReport("", complete=True)
    elif keep_files:
        undone = UndoReport("The files stay as they are.", complete=True)
    else:
        undone = await undo_turns(task, turns, skip=False, split=split)
    task.append(Rewound(turn, undid=ledger.undos != earlier_undos, message=point.queued))
    _forget_commands_since(task, point)
    place = f"your message in turn {turn}" if point.queued else f"turn {turn}"
    lines = [f"Rewound to before {place}. A redo takes that back, until the next turn.", undone.message]
    lines += stopped
    # The message goes back to the input, and must not be sent again in another mode by mistake.
    if point.mode != state.mode:
        task.append(ModeChanged(point.mode))
        lines.append(f"The task is in {point.mode} mode again, as that turn was.")
    task.emit(HistoryInvalidated())
    return RewindReport(
        "\n".join(filter(None, lines)),
        undone.complete,
        undone.files,
        undone.doubtful,
        prompt=point.message.text,
        mode=point.mode,
        attachments=draft_attachments(point.message, task.workspace.files),
    )


def _began_since(command: BackgroundCommand, point: RewindPoint) -> bool:
    return command.turn >= point.number and command.number > point.command_count


async def _stop_commands_since(task: Task, point: RewindPoint) -> list[str]:
    """Stop the background commands that were started after the point. Return lines for the user."""
    commands = [command for command in task.running_commands() if _began_since(command, point)]
    await asyncio.gather(*(task.stop_commands(command.number) for command in commands))
    return [
        f"Stopped background command {command.number}: {one_line(command.label, 100)}" for command in commands
    ]


def _forget_commands_since(task: Task, point: RewindPoint) -> None:
    for command in list(task.background.values()):
        if _began_since(command, point):
            del task.background[command.number]
        elif command.end_read_in_turn is not None and command.end_read_in_turn >= point.number:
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
