"""show a task's conversation"""

import argparse

from tenon_cli.options import add_task_id


def configure(parser: argparse.ArgumentParser) -> None:
    add_task_id(parser)


def run(args: argparse.Namespace) -> int:
    from tenon_cli.stored import with_agent
    from tenon_cli.views import open_view

    open_view(whole=True).recall("", with_agent(lambda agent: agent.history(args.id)))
    return 0
