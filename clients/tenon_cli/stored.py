"""For the commands that work on stored tasks and ask no model."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from tenon.agent.agent import Agent
from tenon.policy.pending import PendingApprovals
from tenon.task.undo import UndoReport
from tenon_cli import streams
from tenon_cli.folder import working_folder

Result = TypeVar("Result")


def with_agent(work: Callable[[Agent], Awaitable[Result]]) -> Result:
    async def run() -> Result:
        agent = Agent(working_folder(), lambda task_id, event: None, PendingApprovals(attended=False))
        try:
            return await work(agent)
        finally:
            await agent.close()

    return asyncio.run(run())


def report(rewound: UndoReport) -> int:
    (streams.say if rewound.complete else streams.complain)(rewound.message)
    return 0 if rewound.complete else 1
