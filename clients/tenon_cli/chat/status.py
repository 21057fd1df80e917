"""How things stand, in the row below the input and in the window's title."""

from collections import Counter

from rich.text import Text

from tenon.core.reports import TaskState
from tenon.core.roster import RosterStatus
from tenon.text.display import count, one_line
from tenon_cli.chat.task_switcher import TaskSwitcher


def status_row(tasks: TaskSwitcher, model: str, width: int) -> Text:
    """Return the row below the input. If it is too long, the hint is dropped first, and the gauge stays."""
    state = tasks.state
    # Between turns, the model to name is the one that answers next.
    if state and state.model and (state.running or not model):
        model = state.model
    gauge = Text(" · ".join(filter(None, [one_line(model, 40), state.usage if state else ""])), "dim")
    row = Text.assemble((tasks.mode, "magenta bold" if tasks.mode == "plan" else "green"))
    if tasks.wants_worktree or (state and state.worktree):
        row.append(" · worktree", "cyan")
    row.append(_other_task_counts(tasks), "yellow")
    hint = " · Esc interrupts" if tasks.is_running else " · Shift-Tab switches"
    if row.cell_len + len(hint) + gauge.cell_len + 2 < width:
        row.append(hint, "dim")
    row.truncate(max(width - gauge.cell_len - 2, 4), overflow="ellipsis", pad=True)
    return Text.assemble(row, " ", gauge)


def state_rows(state: TaskState | None) -> list[Text]:
    if state is None:
        return []
    rows = [Text(f"Queued: {message.text}", "cyan") for message in state.queued]
    if rows:
        rows.append(Text("/unqueue takes the newest back.", "dim"))
    rows += [
        Text(f"In the background ({running.id}): {running.command}", "dim") for running in state.background
    ]
    if state.parent:
        rows.append(Text(f"This is a subagent. /resume {state.parent} returns to its task.", "cyan"))
    elif state.elsewhere:
        rows.append(
            Text("This task is running in a Tenon of its own, where it cannot be steered from here.", "cyan")
        )
    elif state.unfinished:
        rows.append(Text("This task was interrupted. Your next message continues it.", "yellow"))
    elif state.plan_ready:
        rows.append(Text("The plan is ready. /go carries it out, or say what to change.", "cyan"))
    elif state.conflicts and not state.running:
        rows.append(Text("The merge left a conflict. /merge resolve hands it to the task.", "yellow"))
    elif state.unmerged and not state.running:
        rows.append(Text("The work is unmerged. /changes reviews it, and /merge brings it here.", "cyan"))
    return rows


def title(tasks: TaskSwitcher, folder: str) -> str:
    state = tasks.state
    name = one_line(state.title if state and state.title else folder, 40)
    if any(entry.status == "waiting" for entry in tasks.roster.tasks):
        return f"Waiting for you · Tenon · {name}"
    return f"Working · Tenon · {name}" if tasks.is_running else f"Tenon · {name}"


def _other_task_counts(tasks: TaskSwitcher) -> str:
    numbers = Counter(entry.status for entry in tasks.roster.tasks if entry.task_id != tasks.shown)
    statuses: tuple[RosterStatus, ...] = ("waiting", "failed", "running", "done")
    return "".join(f" · {count(numbers[status], 'task')} {status}" for status in statuses if numbers[status])
