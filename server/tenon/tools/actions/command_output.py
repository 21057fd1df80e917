"""Shows a command's output to the user as it comes, and reports it to the model."""

import asyncio
import re
import time

from tenon.core.events import ToolOutput
from tenon.core.results import ToolOutcome
from tenon.task.task import Task
from tenon.workspace.shell.output import abridged, as_text, plain
from tenon.workspace.shell.processes import Process

_SHOWN_OUTPUT = 8000  # characters
_SHOW_EVERY = 0.1  # seconds


def has_printed(process: Process, regex: str) -> bool:
    return bool(re.search(regex, plain(process.recent.decode(errors="replace")), re.MULTILINE))


async def report(task: Task, process: Process, status: str, summary: str, budget: int) -> ToolOutcome:
    process.recent.clear()
    output = process.output.take()
    secrets = task.workspace.secrets
    # The command may have made a secret file, or changed one.
    await secrets.refresh(after_changes=True)

    def without_secrets() -> str:
        text = as_text(output).strip("\n")
        secrets.read_output(process.line, text)
        return task.redactor.hide(text)

    whole = await asyncio.to_thread(without_secrets)
    shown = await asyncio.to_thread(abridged, whole, min(_SHOWN_OUTPUT, budget // 2))
    text = "\n".join([shown or "(no output)", "", status, *process.explain(whole)])
    return ToolOutcome(
        text,
        summary,
        output=whole[-4000:],
        exit_code=process.exit_code,
        full_text="" if shown == whole else whole,
    )


async def follow(task: Task, call_id: str, process: Process, seconds: float, until: str) -> bool:
    """Shows the output live until it matches, the shell exits or the time is up. Tells whether it exited."""
    deadline, is_new = time.monotonic() + seconds, True
    while True:
        exited = await process.wait(min(_SHOW_EVERY, deadline - time.monotonic()))
        if data := process.live.take():
            task.emit(ToolOutput(call_id, task.redactor.hide(plain(data.decode(errors="replace")))))
        if (
            exited
            or time.monotonic() >= deadline
            or (until and (data or is_new) and has_printed(process, until))
        ):
            return exited
        is_new = False
