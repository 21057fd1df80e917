"""delete a task for good, with its log and checkpoints"""

import argparse

from tenon_cli import streams


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID|last", help="the task, whose changes stay in your files")
    parser.add_argument("--discard", action="store_true", help="also if its worktree has unmerged work")


def run(args: argparse.Namespace) -> int:
    from tenon_cli.stored_tasks import with_agent

    report = with_agent(lambda agent: agent.delete(args.id, discard=args.discard))
    if not report.deleted:
        streams.complain(f"{report.message} Merge it first, or add --discard.")
        return 1
    streams.say(report.message)
    return 0
