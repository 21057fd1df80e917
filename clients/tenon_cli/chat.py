"""The chat: turns and slash commands, until the user leaves."""

import asyncio

from tenon import __version__
from tenon.agent.slash_commands import listing, offers
from tenon.config.places import project_dir
from tenon.config.store import require_writable
from tenon.core.errors import TenonError
from tenon_cli.asking.reader import Interrupted
from tenon_cli.session import Session

_HANDLES = ("diff", "help", "quit")
_KEYS = """\
Enter sends. Alt-Enter, Ctrl-J, or \\ before Enter adds a line.
Up and Ctrl-R find earlier messages. Ctrl-C cancels a turn, and Ctrl-D leaves."""


async def converse(session: Session) -> int:
    agent, view, root = session.agent, session.view, session.agent.workspace.root
    unsent = ""
    history = require_writable(project_dir(root)) / "history"
    async with session.running():
        # Servers start while the user types. The first turn reports their faults.
        connecting = asyncio.create_task(agent.mcp.prepare([root]))
        view.note(f"Tenon {__version__} in {root}", "bold")
        view.note("Say what to do. /help lists the commands, and Ctrl-D leaves.")
        if session.task_id:
            await session.reopen(session.task_id)
        while not (session.terminated.is_set() or view.abandoned):
            view.note("")
            try:
                prompt = "plan> " if session.mode == "plan" else "> "
                commands = [offer.text for offer in await offers(agent, _HANDLES)]
                text = (await session.reader.message(prompt, history, commands, unsent)).strip()
            except Interrupted:
                unsent = ""
                continue
            except EOFError:
                break
            if text in ("/quit", "/exit", "quit", "exit"):
                break
            unsent = ""
            try:
                if text:
                    await _take(session, text)
            except TenonError as error:
                view.warn(str(error), "red")
                unsent = "" if text.startswith("/") and " " not in text else text
        connecting.cancel()
    if session.task_id:
        view.note(f"To come back to this task: tenon --resume {session.task_id}")
    return 130 if session.terminated.is_set() else 0


async def _take(session: Session, text: str) -> None:
    agent, view, before = session.agent, session.view, session.task_id
    submitted = await session.submit(text, _HANDLES)
    if submitted.notice:
        view.tell(submitted.notice, "" if submitted.ok else "yellow")
    if submitted.sent and session.ending.outcome != "done":
        view.note("Your next message continues this task.")
    elif before and not session.task_id:
        view.note("Your next message starts a new task.")
    elif submitted.command == "help":
        view.note(f"{await listing(agent, _HANDLES)}\n\n{_KEYS}", "")
    elif submitted.command == "diff":
        if diff := session.task_id and await agent.diff(session.task_id):
            view.show_diff(diff)
        else:
            view.note("This task has no changes.")
