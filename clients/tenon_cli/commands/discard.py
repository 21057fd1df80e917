"""drop a task's worktree, with its unmerged work"""

import argparse

from tenon_cli.options import add_task_id


def configure(parser: argparse.ArgumentParser) -> None:
    add_task_id(parser, "the newest with unmerged work")


def run(args: argparse.Namespace) -> int:
    from tenon_cli.stored_tasks import print_report, with_agent

    return print_report(with_agent(lambda agent: agent.discard(args.id)))
