"""What a command says, and exits with, when the turn that it followed has ended."""

import shlex
from collections.abc import Sequence

from tenon.core.events import TurnEnded
from tenon.core.reports import TaskState
from tenon_cli import streams

EXIT_CODES = {"done": 0, "failed": 1, "limit": 1, "misconfigured": 2, "cancelled": 130}


def conclude(ending: TurnEnded, task_id: str | None, arguments: Sequence[str] = ()) -> int:
    """Say how to continue a task that is not done, with these further arguments. Return the exit code."""
    # A verdict of /verify is a whole answer, which leaves nothing to go on with.
    is_unfinished = not ending.has_succeeded and ending.verdict is None
    if is_unfinished and ending.outcome != "misconfigured" and task_id:
        again = ["tenon", "run", "--resume", task_id, *arguments, "Go on"]
        streams.complain(f"To continue: {shlex.join(again)}")
    if ending.outcome == "done" and not ending.has_succeeded:
        return EXIT_CODES["failed"]
    return EXIT_CODES[ending.outcome]


def tell_of_unmerged_work(state: TaskState | None) -> None:
    if state and state.unmerged:
        streams.complain(
            f"The work is in the task's worktree. `tenon diff {state.task_id}` shows it, "
            f"and `tenon merge {state.task_id}` brings it here."
        )
