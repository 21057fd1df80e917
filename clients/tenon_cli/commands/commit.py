"""commit a task's lines, and none of yours"""

import argparse
from typing import TYPE_CHECKING

from tenon.core.errors import TenonError
from tenon_cli import streams
from tenon_cli.options import add_task_id

if TYPE_CHECKING:
    from tenon.agent.terminal import TerminalAgent


def configure(parser: argparse.ArgumentParser) -> None:
    add_task_id(parser)
    parser.add_argument(
        "-m", "--message", metavar="TEXT", action="append", help="the message; by default the model drafts it"
    )
    parser.add_argument("--doubtful", action="store_true", help="also commit what may be someone else's")


def run(args: argparse.Namespace) -> int:
    import asyncio

    from tenon.agent.commit.recording import record_commit
    from tenon_cli.stored_tasks import with_agent

    async def find(agent: "TerminalAgent") -> str:
        return agent.find(args.id)

    task_id = with_agent(find)
    if args.message:
        message = "\n\n".join(args.message)  # Each is a paragraph, as in git.
    else:
        draft = with_agent(lambda agent: agent.draft_commit(task_id, doubtful=args.doubtful))
        streams.complain(draft.report)
        message = _confirm(draft.message) if draft.files else ""
        if not message:
            return 1

    plan = with_agent(lambda agent: agent.plan_commit(task_id, doubtful=args.doubtful))
    try:
        done = asyncio.run(record_commit(plan, message, in_terminal=True))
    except TenonError:
        if not args.message:
            streams.complain(f"The message was:\n{message}\n")
        raise
    if done.committed and done.complete:
        streams.say(done.report)
        return 0
    streams.complain(done.report)
    return 1


def _confirm(message: str) -> str:
    """Return the message as the user accepts it, or nothing if they do not."""
    import asyncio

    from tenon_cli.chat.input.external_editor import edit_externally

    while True:
        streams.say(f"\n{message}\n")
        choices = "[y] commit   [e] edit the message" if message else "[e] write the message"
        try:
            answer = input(f"{choices}   [n] cancel: ").strip().lower()
        except EOFError:
            streams.complain("\nNobody confirmed, so nothing was committed. Use `tenon commit -m TEXT`.")
            return ""
        if answer in ("y", "yes") and message:
            return message
        if answer in ("n", "no"):
            streams.complain("Nothing was committed.")
            return ""
        if answer in ("e", "edit"):
            message = asyncio.run(edit_externally(f"{message}\n", "COMMIT_EDITMSG")).strip()
