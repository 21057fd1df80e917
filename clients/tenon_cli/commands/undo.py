"""take back the last turn that changed files"""

import argparse

from tenon_cli.options import add_task_id


def configure(parser: argparse.ArgumentParser) -> None:
    add_task_id(parser)
    parser.add_argument("--all", action="store_true", help="take back the whole task")


def run(args: argparse.Namespace) -> int:
    from tenon_cli.stored import report, with_agent

    return report(with_agent(lambda agent: agent.undo(args.id, everything=args.all)))
