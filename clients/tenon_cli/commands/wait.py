"""wait until a task's turn ends or needs you"""

import argparse

from tenon_cli.options import add_task_id


def configure(parser: argparse.ArgumentParser) -> None:
    add_task_id(parser)
    parser.add_argument("--json", action="store_true", help="print one event a line")


def run(args: argparse.Namespace) -> int:
    from tenon_cli.event_loop import run_async
    from tenon_cli.turn_watcher import watch_turn
    from tenon_cli.views import open_view

    return run_async(watch_turn(args.id, open_view(json=args.json)))
