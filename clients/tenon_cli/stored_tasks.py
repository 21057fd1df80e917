"""Helpers for the commands that work on stored tasks and ask no model."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from tenon.agent.agent import Agent
from tenon.core.reports import UndoReport
from tenon_cli import streams
from tenon_cli.folder import working_folder

Result = TypeVar("Result")


def with_agent(work: Callable[[Agent], Awaitable[Result]]) -> Result:
    async def run() -> Result:
        agent = Agent.open(working_folder())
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
