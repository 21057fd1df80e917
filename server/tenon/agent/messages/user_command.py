"""A shell command that the user typed. Nothing is asked, and its output goes with their next message."""

import asyncio
from collections.abc import Callable

from tenon.core.cancellation import uninterrupted
from tenon.core.chat_input import UserCommandResult
from tenon.core.user_message import TextAttachment
from tenon.text.display import one_line
from tenon.workspace.shell.output import abridged, as_text, plain
from tenon.workspace.shell.processes import Process

_POLL_INTERVAL = 0.1  # seconds
_MOST_ATTACHED = 30_000  # characters


async def follow_user_command(
    line: str, process: Process, on_output: Callable[[str], None], stop: asyncio.Event
) -> UserCommandResult:
    """Pass on the output until the command ends or `stop` is set."""
    exited = False
    try:
        while not (exited or stop.is_set()):
            exited = await process.wait(_POLL_INTERVAL)
            on_output(plain(process.live.take().decode(errors="replace")))
    finally:
        if not exited:
            await uninterrupted(process.stop())
    ending = f"Exit code {process.exit_code}." if exited else "It was stopped."
    output = abridged(as_text(process.output.take()).strip("\n"), _MOST_ATTACHED) or "(no output)"
    attachment = TextAttachment(f"The user ran: {line}\n{output}\n{ending}", f"!{one_line(line, 40)}")
    return UserCommandResult(exited and process.exit_code == 0, ending, attachment)
