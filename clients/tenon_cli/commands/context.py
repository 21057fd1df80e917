"""list the rules, commands, skills, subagents and hooks in force"""

import argparse

from tenon_cli import streams


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", nargs="?", metavar="ID|last", help="also show what fills this task's window")


def run(args: argparse.Namespace) -> int:
    from tenon_cli.stored_tasks import with_agent

    streams.say(with_agent(lambda agent: agent.context_report(args.id)))
    return 0
