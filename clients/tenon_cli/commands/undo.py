"""take back the last turn that changed files"""

import argparse
import sys

from tenon_cli.options import add_task_id


def configure(parser: argparse.ArgumentParser) -> None:
    add_task_id(parser)
    parser.add_argument("--all", action="store_true", help="take back the whole task")
    parser.add_argument("--skip", action="store_true", help="give up what cannot be taken back")
    parser.add_argument("--doubtful", action="store_true", help="also take back what may be someone else's")
    parser.add_argument("--preview", action="store_true", help="list the files that it would touch")


def run(args: argparse.Namespace) -> int:
    from tenon.agent.agent import Agent
    from tenon.core.reports import UndoReport
    from tenon_cli.stored_tasks import report, with_agent

    if args.preview:
        return report(with_agent(lambda agent: agent.preview_undo(args.id, everything=args.all)))

    is_attended = sys.stdin.isatty() and sys.stdout.isatty()

    async def undo(agent: Agent) -> tuple[str, UndoReport]:
        task_id = agent.find(args.id)
        return task_id, await agent.undo(
            task_id, everything=args.all, skip=args.skip, doubtful=args.doubtful, will_ask=is_attended
        )

    task_id, undone = with_agent(undo)
    exit_code = report(undone)
    answer = _ask() if undone.doubtful and is_attended else ""
    if answer not in ("y", "yes", "n", "no"):
        return exit_code
    is_yes = answer.startswith("y")
    return report(
        with_agent(lambda agent: agent.undo(task_id, everything=args.all, skip=not is_yes, doubtful=is_yes))
    )


def _ask() -> str:
    try:
        return input("[y] yes   [n] no, keep them   [Enter] decide later: ").strip().lower()
    except EOFError:
        return ""
