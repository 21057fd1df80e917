"""put back what the last undo took"""

import argparse

from tenon_cli.options import add_task_id


def configure(parser: argparse.ArgumentParser) -> None:
    add_task_id(parser)
    parser.add_argument("--skip", action="store_true", help="give up what cannot be put back")


def run(args: argparse.Namespace) -> int:
    from tenon_cli.stored_tasks import print_report, with_agent

    return print_report(with_agent(lambda agent: agent.redo(args.id, skip=args.skip)))
