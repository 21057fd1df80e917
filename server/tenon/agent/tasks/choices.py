"""Changes what the user chooses for a task: its mode, its model, its sandbox and its title."""

from collections.abc import Callable

from tenon.agent.messages.intake import LONGEST_TITLE
from tenon.agent.tasks.runner import TaskRunner
from tenon.core.errors import UsageError
from tenon.core.events import Mode
from tenon.task.history import give_title
from tenon.task.records import ModeChanged, SettingsChosen
from tenon.task.task import Task
from tenon.text.display import one_line


async def set_mode(runner: TaskRunner, task: Task, mode: Mode) -> None:
    async with task.input_lock:
        await task.refresh()
        if await runner.is_in_turn(task):
            task.append(ModeChanged(mode))
        elif task.state.header is None:
            task.state.apply(ModeChanged(mode))
        elif task.state.mode != mode:
            async with runner.locked(task):
                task.append(ModeChanged(mode))
        runner.publish(task)


async def choose(runner: TaskRunner, task: Task, change: Callable[[SettingsChosen], SettingsChosen]) -> None:
    """Change the task's model or sandbox, from its next turn on."""
    async with task.input_lock:
        await task.refresh()
        if task.state.header is not None:  # A task that has yet to begin takes its client's choices.
            async with runner.writable(task):
                task.append(change(task.state.choices))


async def rename(runner: TaskRunner, task: Task, title: str) -> None:
    if len(title) > LONGEST_TITLE:
        raise UsageError(f"The title has over {LONGEST_TITLE} characters. Shorten it.")
    title = " ".join(task.redactor.hide(title).split())
    if not title:
        raise UsageError("The title is empty. Say what the task should be called.")
    async with task.input_lock:
        await task.refresh()
        if not task.log_path.exists():
            raise UsageError("This task has not begun. Send a message first, and then rename it.")
        give_title(task.log_path, title)
        task.given_title = title
        runner.publish(task)
        runner.roster.rename(task.id, one_line(title))
