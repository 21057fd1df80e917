"""show what a task changed"""

import argparse
import os
import sys
from typing import TYPE_CHECKING

from tenon_cli import streams
from tenon_cli.options import add_task_id

if TYPE_CHECKING:
    from tenon.agent.terminal import TerminalAgent


def configure(parser: argparse.ArgumentParser) -> None:
    add_task_id(parser)


def run(args: argparse.Namespace) -> int:
    from tenon_cli.stored_tasks import with_agent
    from tenon_cli.views import open_view

    async def changes(agent: "TerminalAgent") -> bytes | str:
        lost = await agent.lost_edits(args.id)
        if lost:
            streams.complain(lost)
        if sys.stdout.isatty():
            return await agent.diff(args.id)
        changed = await agent.changes(args.id)
        if any(os.path.isabs(change.path) or os.path.isabs(change.moved_from) for change in changed):
            streams.complain(
                "Warning: The patch changes files outside this folder. "
                "Apply it with `git apply --unsafe-paths`."
            )
        return await agent.git_patch(args.id)

    diff = with_agent(changes)
    if isinstance(diff, bytes):
        streams.write(sys.stdout, diff)
    elif diff:
        open_view(whole=True).show_diff(diff)
    else:
        streams.complain("The task has no changes.")
    return 0
