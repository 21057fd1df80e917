"""show a task's conversation"""

import argparse

from tenon_cli.options import add_task_id


def configure(parser: argparse.ArgumentParser) -> None:
    add_task_id(parser)


def run(args: argparse.Namespace) -> int:
    from tenon.agent.agent import Agent
    from tenon.core.events import Event
    from tenon_cli.stored_tasks import with_agent
    from tenon_cli.views import open_view

    async def events(agent: Agent) -> list[Event]:
        task_id = agent.find(args.id)
        return [*await agent.history(task_id), *agent.live_events(task_id)]

    open_view(whole=True).show_history("", with_agent(events))
    return 0
