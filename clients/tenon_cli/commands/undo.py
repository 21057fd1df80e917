"""take back the last turn that changed files"""

import argparse
from typing import TYPE_CHECKING

from tenon_cli import streams
from tenon_cli.options import add_task_id

if TYPE_CHECKING:
    from tenon.agent.agent import Agent


def configure(parser: argparse.ArgumentParser) -> None:
    add_task_id(parser)
    parser.add_argument("--all", action="store_true", help="take back the whole task")
    parser.add_argument("--skip", action="store_true", help="give up what cannot be taken back")
    parser.add_argument("--doubtful", action="store_true", help="also take back what may be someone else's")
    parser.add_argument("--preview", action="store_true", help="list the files that it would touch")


def run(args: argparse.Namespace) -> int:
    from tenon.core.reports import UndoReport
    from tenon_cli.stored_tasks import print_report, with_agent

    if args.preview:
        return print_report(with_agent(lambda agent: agent.preview_undo(args.id, everything=args.all)))

    is_attended = streams.is_interactive()

    async def undo(agent: "Agent") -> tuple[str, UndoReport]:
        task_id = agent.find(args.id)
        undone = await agent.undo(
            task_id, everything=args.all, skip=args.skip, doubtful=args.doubtful, will_ask=is_attended
        )
        return task_id, undone

    task_id, undone = with_agent(undo)
    exit_code = print_report(undone)
    answer = _ask_about_doubtful() if undone.doubtful and is_attended else ""
    if answer not in ("y", "yes", "n", "no"):
        return exit_code
    is_yes = answer.startswith("y")
    return print_report(
        with_agent(lambda agent: agent.undo(task_id, everything=args.all, skip=not is_yes, doubtful=is_yes))
    )


def _ask_about_doubtful() -> str:
    try:
        return input("[y] yes   [n] no, keep them   [Enter] decide later: ").strip().lower()
    except EOFError:
        return ""
