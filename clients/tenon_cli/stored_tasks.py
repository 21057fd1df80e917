"""Helpers for the commands that work on stored tasks and ask no model."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

from tenon.core.reports import UndoReport
from tenon_cli import streams
from tenon_cli.agents.opening import open_agent
from tenon_cli.folder import working_folder

if TYPE_CHECKING:
    from tenon.agent.terminal import TerminalAgent

Result = TypeVar("Result")


def with_agent(work: Callable[["TerminalAgent"], Awaitable[Result]]) -> Result:
    """Do the work in the server if one runs, since only that has the editors' text and the running turns."""

    async def run() -> Result:
        agent = open_agent(working_folder())
        try:
            return await work(agent)
        finally:
            await agent.close()

    return asyncio.run(run())


def print_report(report: UndoReport) -> int:
    """Print what an undo, a redo or a rewind did, and return the exit code."""
    if report.complete:
        streams.say(report.message)
        return 0
    streams.complain(report.message)
    return 1
