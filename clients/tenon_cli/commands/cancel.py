"""cancel a task's turn"""

import argparse

from tenon_cli.options import add_task_id


def configure(parser: argparse.ArgumentParser) -> None:
    add_task_id(parser, default="the one that is running")


def run(args: argparse.Namespace) -> int:
    from tenon_cli.running_tasks import cancel_turn
    from tenon_cli.stored_tasks import with_agent

    with_agent(lambda agent: cancel_turn(agent, args.id))
    return 0
