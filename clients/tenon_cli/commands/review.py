"""go through what a task changed, and keep or revert each hunk"""

import argparse
import sys

from tenon.core.errors import UsageError
from tenon_cli.commands import chat
from tenon_cli.options import add_model_options, add_task_id


def configure(parser: argparse.ArgumentParser) -> None:
    add_task_id(parser)
    add_model_options(parser)


def run(args: argparse.Namespace) -> int:
    if not sys.stdin.isatty():
        raise UsageError("A review needs a terminal. `tenon diff` prints the changes.")
    args.resume = args.id or "last"
    args.review = True
    return chat.run(args)
