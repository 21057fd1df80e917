"""list this folder's tasks, newest first"""

import argparse
import time

from tenon_cli import streams
from tenon_cli.folder import working_folder


def run(args: argparse.Namespace) -> int:
    from tenon.agent.project_data import stored_tasks

    tasks = stored_tasks(working_folder())
    if not tasks:
        streams.complain("There is no task in this folder yet. Start one with `tenon run TASK`.")
    for task in tasks:
        updated = time.strftime("%Y-%m-%d %H:%M", time.localtime(task.updated))
        status = "" if task.status == "done" else f"  ({task.status})"
        streams.say(f"{task.id}  {updated}  {task.title}{status}")
    return 0
