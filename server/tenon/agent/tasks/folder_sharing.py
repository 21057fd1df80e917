"""Knows which tasks of a process are changing which folders, so that each model can hear of the others."""

from tenon.task.task import Task
from tenon.text.display import one_line

_MOST_NAMED = 5


class FolderSharing:
    def __init__(self) -> None:
        # For each task in a turn, whether it is known to write. That holds until the turn ends, so that
        # other models do not hear of it anew with every command.
        self._writes: dict[Task, bool] = {}

    def start_turn(self, task: Task) -> None:
        self._writes[task] = False

    def end_turn(self, task: Task) -> None:
        del self._writes[task]

    def describe_others(self, task: Task) -> str:
        """Tell a model of the other tasks that change its folder, or one above or below it."""
        others = [other for other in self._writes if other is not task.owner and _overlap(task, other)]
        lines = [_describe(other, task) for other in others if self._is_writing(other)]
        if not lines:
            return ""
        advice = "These are editing files or running commands here too. Leave their changes alone."
        return "\n".join([advice, *lines[:_MOST_NAMED]])

    def _is_writing(self, task: Task) -> bool:
        state = task.state
        if state.unfinished or state.turns in state.ledger.changed:
            self._writes[task] = True
        return self._writes[task]


def _overlap(first: Task, second: Task) -> bool:
    first_root = first.workspace.root
    second_root = second.workspace.root
    return first_root.is_relative_to(second_root) or second_root.is_relative_to(first_root)


def _describe(other: Task, reader: Task) -> str:
    line = f"- Task {other.id}"
    if other.workspace.root != reader.workspace.root:
        line += f" in {one_line(str(other.workspace.root), 1000)}"
    # Another project may use another provider, so what the user wrote there stays there.
    if other.state.header and other.workspace.project_root == reader.workspace.project_root:
        line += f": {one_line(other.state.header.title, 80)}"
    return line
