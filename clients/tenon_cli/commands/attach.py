"""open the chat on a task, running or not"""

import argparse
from typing import TYPE_CHECKING

from tenon_cli.commands import chat
from tenon_cli.options import add_access_options, add_model_options, add_task_id

if TYPE_CHECKING:
    from tenon.agent.terminal import TerminalAgent


def configure(parser: argparse.ArgumentParser) -> None:
    add_task_id(parser)
    add_model_options(parser)
    add_access_options(parser)


def run(args: argparse.Namespace) -> int:
    from tenon_cli.stored_tasks import with_agent

    args.resume = args.id or with_agent(_most_urgent)
    return chat.run(args)


async def _most_urgent(agent: "TerminalAgent") -> str:
    """Choose a task that waits, runs or has not been seen, and else the last."""
    return agent.roster().reopen or "last"
