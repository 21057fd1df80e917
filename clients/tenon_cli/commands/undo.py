"""take back the last turn that changed files"""

import argparse

from tenon_cli.options import add_task_id


def configure(parser: argparse.ArgumentParser) -> None:
    add_task_id(parser)
    parser.add_argument("--all", action="store_true", help="take back the whole task")
    parser.add_argument("--skip", action="store_true", help="give up what cannot be taken back")
    parser.add_argument("--preview", action="store_true", help="list the files that it would touch")


def run(args: argparse.Namespace) -> int:
    from tenon_cli.stored import report, with_agent

    if args.preview:
        return report(with_agent(lambda agent: agent.preview_undo(args.id, everything=args.all)))
    return report(with_agent(lambda agent: agent.undo(args.id, everything=args.all, skip=args.skip)))
