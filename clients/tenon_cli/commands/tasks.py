"""list this folder's tasks, newest first"""

import argparse
import time

from tenon_cli import streams
from tenon_cli.folder import working_folder


def run(args: argparse.Namespace) -> int:
    from tenon.task.history import TaskHistory

    tasks = TaskHistory(working_folder()).summaries()
    if not tasks:
        streams.complain("There is no task in this folder yet. Start one with `tenon run TASK`.")
    for task in tasks:
        streams.say(
            f"{task.id}  {time.strftime('%Y-%m-%d %H:%M', time.localtime(task.updated))}  {task.title}"
            + f"  ({task.status})" * (task.status != "done")
        )
    return 0
