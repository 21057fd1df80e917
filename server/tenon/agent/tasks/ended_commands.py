"""Tells the user and the model of background commands that have ended."""

import asyncio
from collections.abc import Container

from tenon.agent.tasks.open_tasks import LogLock
from tenon.core.errors import TenonError
from tenon.task.history import keeping_its_place
from tenon.task.task import Task
from tenon.tools.actions.background_commands import tell_model_of_endings, tell_user_of_endings


class EndedCommands:
    def __init__(self, writable: LogLock, in_turn: Container[str]) -> None:
        """`in_turn` holds the ids of the tasks whose turns are running."""
        self._writable = writable
        self._in_turn = in_turn
        self._reports: set[asyncio.Task[None]] = set()

    @property
    def is_busy(self) -> bool:
        return bool(self._reports)

    def report(self, task: Task) -> None:
        commands = task.background.values()
        if any(command.has_news_for_user or command.has_news_for_model for command in commands):
            report = asyncio.create_task(self._tell(task))
            self._reports.add(report)
            report.add_done_callback(self._reports.discard)

    async def close(self) -> None:
        await asyncio.gather(*self._reports)

    async def _tell(self, task: Task) -> None:
        """Tell the user. Between turns, log the model's news too, so that it outlives the server."""
        await task.reply_ended()
        try:
            async with task.input_lock, self._writable(task):
                with keeping_its_place(task.log_path):
                    tell_user_of_endings(task, task.announce)
                    if task.id not in self._in_turn:
                        await tell_model_of_endings(task)
        except (TenonError, OSError):
            # The log cannot be written just now. The model is told in the next turn here.
            tell_user_of_endings(task, task.emit)
