"""Lets the processes that a turn started on purpose, such as a server, outlive Tenon."""

import asyncio

from tenon.core.events import Notice
from tenon.core.messages import Text
from tenon.core.process_groups import members_of
from tenon.task.records import SentToModel
from tenon.task.task import Task
from tenon.text.display import one_line


async def leave_running(task: Task) -> None:
    """Give up the turn's commands that still run, and name their processes to the user and the model."""
    for process in task.processes_to_leave:
        if not await process.disown():
            continue
        for number, command in list(task.background.items()):
            if command.process is process:
                del task.background[number]
        members = await asyncio.to_thread(members_of, process.group)
        if members:
            noun = "process" if len(members) == 1 else "processes"
            label = one_line(task.redactor.hide(process.line), 100)
            ids = ", ".join(map(str, members))
            text = f"Left running as {noun} {ids} (`kill -TERM -{process.group}` ends it): {label}"
            task.announce(Notice(text, "info", "background"))
            task.append(SentToModel((Text(f"[{text}]"),), keep=True))
