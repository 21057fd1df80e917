"""Takes back the first changes of an edit that could not be finished."""

import time
from collections.abc import Sequence

from tenon.task.records import FilesChanged
from tenon.task.task import Task
from tenon.task.undo.reversal import Reversal
from tenon.workspace.checkpoints.changes import FileChange


async def roll_back(task: Task, changes: Sequence[FileChange]) -> list[FileChange]:
    """Take back changes that are logged already, and return those that are left."""
    task = task.ledger_owner
    turn = task.state.turns
    # Nothing is logged ahead: after a crash the changes still count as made, and undo finds what is left.
    reversal = Reversal(task, doubtful=True, logs_ahead=False)
    await reversal.take_back(turn, changes)
    reversal.remove_folders(changes)
    task.append(FilesChanged(tuple(reversal.changes), time.time()))
    return reversal.left[turn]
