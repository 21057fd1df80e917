"""What the slash commands share that run as a turn with no model."""

import asyncio

from tenon.context.customizations.registry import load_customizations
from tenon.task.records import MessageWithdrawn
from tenon.task.task import Task


async def is_replaced(name: str, task: Task) -> bool:
    """Tell whether a command file or a skill of the user's has this name, and so comes first."""
    project = task.workspace.original
    customizations = await asyncio.to_thread(lambda: load_customizations(project.root, project.bounds()))
    return customizations.slash_command(name) is not None


def withdraw_opening_message(task: Task, text: str) -> None:
    """Take the command out of the inbox, so that the model never gets it."""
    place = next(index for index, waiting in enumerate(task.state.inbox) if waiting.message.text == text)
    task.append(MessageWithdrawn(place))


def has_new_message(task: Task) -> bool:
    """Tell whether a message has come in this turn. Those from earlier turns go on waiting."""
    return any(event.queued in task.state.waiting_messages for event in task.state.queued)
