"""show what a task changed"""

import argparse
import sys

from tenon_cli import streams
from tenon_cli.options import add_task_id


def configure(parser: argparse.ArgumentParser) -> None:
    add_task_id(parser)


def run(args: argparse.Namespace) -> int:
    from tenon_cli.stored_tasks import with_agent
    from tenon_cli.views import open_view

    if not sys.stdout.isatty():
        streams.write(sys.stdout, with_agent(lambda agent: agent.git_patch(args.id)))
        return 0
    diff = with_agent(lambda agent: agent.diff(args.id))
    if diff:
        open_view(whole=True).show_diff(diff)
    else:
        streams.complain("The task has no changes.")
    return 0
