"""list this folder's tasks, newest first, or search them"""

import argparse
import sys
import time

from tenon_cli import streams


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "words", nargs="*", metavar="WORD", help="look for these in titles and in what was said"
    )
    parser.add_argument("--json", action="store_true", help="print one task a line")


def run(args: argparse.Namespace) -> int:
    import asyncio
    import json

    from tenon.core.events import to_wire
    from tenon_cli.stored_tasks import with_agent

    query = " ".join(args.words)
    tasks = with_agent(lambda agent: asyncio.to_thread(agent.tasks, query))
    if args.json:
        streams.write(sys.stdout, "".join(json.dumps(to_wire(task)) + "\n" for task in tasks))
        return 0
    if query and not tasks:
        streams.complain("No task has all of those words in its title or in what was said.")
    elif not tasks:
        streams.complain("There is no task in this folder yet. Start one with `tenon run TASK`.")
    for task in tasks:
        updated = time.strftime("%Y-%m-%d %H:%M", time.localtime(task.updated))
        remarks: list[str] = []
        if task.status != "done" or task.unseen:
            remarks.append(task.status)
        if task.unseen:
            remarks.append("not seen yet")
        if task.unmerged:
            remarks.append("in conflict" if task.conflicts else "unmerged")
        status = f"  ({', '.join(remarks)})" if remarks else ""
        streams.say(f"{task.id}  {updated}  {task.title}{status}")
        if task.match:
            streams.say(f"    {task.match}")
    return 0
