"""show a task's conversation"""

import argparse
from typing import TYPE_CHECKING

from tenon_cli.options import add_task_id

if TYPE_CHECKING:
    from tenon.agent.agent import Agent


def configure(parser: argparse.ArgumentParser) -> None:
    add_task_id(parser)


def run(args: argparse.Namespace) -> int:
    from tenon.core.events import Event
    from tenon_cli.stored_tasks import with_agent
    from tenon_cli.views import open_view

    async def events(agent: "Agent") -> list[Event]:
        snapshot = await agent.snapshot(args.id)
        agent.view(snapshot.state.task_id)
        return list(snapshot.events)

    open_view(whole=True).show_history("", with_agent(events))
    return 0
