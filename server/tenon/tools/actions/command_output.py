"""Shows a command's output to the user as it comes, and reports it to the model."""

import asyncio
import re
import time

from tenon.core.events import ToolOutput
from tenon.core.results import ToolOutcome
from tenon.task.task import Task
from tenon.text.display import listed
from tenon.text.folding import fold
from tenon.workspace.shell.output import abridged, as_text, plain
from tenon.workspace.shell.processes import Process

SHOWN_OUTPUT = 8000  # characters
_SHOW_EVERY = 0.1  # seconds


def has_printed(process: Process, regex: str) -> bool:
    return bool(re.search(regex, plain(process.recent.decode(errors="replace")), re.MULTILINE))


async def without_secrets(task: Task, process: Process, output: bytes) -> str:
    """Return a process's output as plain, redacted text."""
    secrets = task.workspace.secrets
    # The command may have made a secret file, or changed one.
    await secrets.refresh(after_changes=True)
    unread = [task.workspace.files.label(path) for path in secrets.newly_unread()]
    if unread:
        task.owner.warn_once(
            f"These files may hold secrets, but are too large or too many to read: {listed(unread)}. "
            "Outside the sandbox, a command can show their values to the model."
        )

    def redact() -> str:
        text = as_text(output).strip("\n")
        secrets.read_output(process.line, text)
        return task.redactor.hide(text)

    return await asyncio.to_thread(redact)


async def command_result(task: Task, process: Process, status: str, summary: str, budget: int) -> ToolOutcome:
    process.recent.clear()
    full_text = await without_secrets(task, process, process.output.take())
    room = min(SHOWN_OUTPUT, budget // 2)
    folded = await asyncio.to_thread(fold, full_text, process.line, room)
    shown = await asyncio.to_thread(abridged, folded.text, room, folded.line_numbers)
    text = "\n".join([shown or "(no output)", "", status, *process.explain(full_text)])
    return ToolOutcome(
        text,
        summary,
        output=full_text[-4000:],
        exit_code=process.exit_code,
        full_text="" if shown == full_text else full_text,
    )


async def stream_output(task: Task, call_id: str, process: Process, seconds: float, until: str) -> bool:
    """Show the output until `until` matches, the shell exits or the time is up. Return whether it exited."""
    deadline = time.monotonic() + seconds
    is_first_look = True
    while True:
        exited = await process.wait(min(_SHOW_EVERY, deadline - time.monotonic()))
        data = process.live.take()
        if data:
            task.emit(ToolOutput(call_id, task.redactor.hide(plain(data.decode(errors="replace")))))
        if exited or time.monotonic() >= deadline:
            return exited
        if until and (data or is_first_look) and has_printed(process, until):
            return False
        is_first_look = False
