"""give a task another title"""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID|last", help="the task")
    parser.add_argument("title", nargs="+", metavar="TITLE", help="its new title")


def run(args: argparse.Namespace) -> int:
    from tenon_cli.stored_tasks import with_agent

    with_agent(lambda agent: agent.rename(args.id, " ".join(args.title)))
    return 0
