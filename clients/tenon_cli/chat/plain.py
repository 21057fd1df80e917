"""The chat for a pipe, `--json` or a dumb terminal: a line, then a turn."""

import asyncio

from tenon.agent.slash_commands import listing
from tenon.core.errors import TenonError
from tenon_cli.chat.shared_text import HANDLES, LEAVING, greet, take_leave
from tenon_cli.session import CliSession
from tenon_cli.user_input.reader import Interrupted


async def converse(session: CliSession, first: str) -> int:
    agent, view, root = session.agent, session.view, session.agent.root
    async with session.running():
        # Servers start while the user types. The first turn reports their faults.
        connecting = asyncio.create_task(agent.connect_mcp())
        greet(view, root)
        if session.task_id:
            await session.reopen(session.task_id)
        while not (session.terminated.is_set() or view.abandoned):
            view.note("")
            try:
                text = first or await session.reader.message("plan> " if session.mode == "plan" else "> ")
            except Interrupted:
                continue
            except EOFError:
                break
            first, text = "", text.strip()
            if text in LEAVING:
                break
            try:
                if text:
                    await _take(session, text)
            except TenonError as error:
                view.warn(str(error), "red")
        connecting.cancel()
    take_leave(view, session.task_id)
    return 130 if session.terminated.is_set() else 0


async def _take(session: CliSession, text: str) -> None:
    agent, view, before = session.agent, session.view, session.task_id
    submitted = await session.submit(text, HANDLES)
    if submitted.notice:
        view.tell(submitted.notice, "" if submitted.ok else "yellow")
    if submitted.draft:
        view.note(f"Its text was:\n{submitted.draft}", "")
    if submitted.sent and session.ending.outcome != "done":
        view.note("Your next message continues this task.")
    elif before and not session.task_id:
        view.note("Your next message starts a new task.")
    elif submitted.command == "help":
        view.note(await listing(agent, HANDLES), "")
    elif submitted.command == "diff":
        if diff := session.task_id and await agent.diff(session.task_id):
            view.show_diff(diff)
        else:
            view.note("This task has no changes.")
