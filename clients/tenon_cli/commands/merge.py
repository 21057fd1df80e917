"""bring the work in a task's worktree into this folder"""

import argparse
from dataclasses import replace
from typing import TYPE_CHECKING

from tenon_cli import streams
from tenon_cli.options import CliOptions, add_access_options, add_model_options, add_task_id

if TYPE_CHECKING:
    from tenon.agent.terminal import TerminalAgent
    from tenon.core.reports import MergeReport


def configure(parser: argparse.ArgumentParser) -> None:
    add_task_id(parser, "the newest with unmerged work")
    parser.add_argument("--resolve", action="store_true", help="have the task resolve any conflict")
    parser.add_argument(
        "--protected", action="store_true", help="also merge settings, hooks and secret files"
    )
    add_model_options(parser)
    add_access_options(parser)


def run(args: argparse.Namespace) -> int:
    from tenon.core.user_message import UserMessage
    from tenon_cli.commands.run import run_turn
    from tenon_cli.event_loop import run_async
    from tenon_cli.stored_tasks import print_report, with_agent

    async def merge(agent: "TerminalAgent") -> tuple[str, "MergeReport"]:
        task_id = agent.find(args.id) if args.id else await agent.find_unmerged()
        return task_id, await agent.merge(task_id, resolve=args.resolve, protected=args.protected)

    task_id, report = with_agent(merge)
    if not report.prompt:
        return print_report(report)
    streams.complain(report.message)
    options = replace(CliOptions.of(args), resume=task_id)
    return run_async(run_turn(UserMessage(report.prompt), options))
