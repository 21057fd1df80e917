"""open the chat on a task, running or not"""

import argparse

from tenon_cli.commands import chat
from tenon_cli.options import add_model_options, add_task_id


def configure(parser: argparse.ArgumentParser) -> None:
    add_task_id(parser)
    add_model_options(parser)


def run(args: argparse.Namespace) -> int:
    args.resume = args.id or "last"
    return chat.run(args)
