"""The chat: turns and slash commands, until the user leaves."""

import asyncio
import re

from tenon import __version__
from tenon.config.places import project_dir
from tenon.config.store import require_writable
from tenon.core.errors import TenonError, UsageError
from tenon.text.display import count
from tenon_cli.asking.reader import Interrupted
from tenon_cli.commands.mcp import overview
from tenon_cli.session import Session

_HELP = """\
/new    start a new task
/plan   look and plan, but change nothing
/act    allow changes again
/diff   show what this task changed
/undo   take back the last turn that changed files
/redo   put it back
/stop   end the background commands
/mcp    show the MCP servers and their prompts
/quit   leave (or Ctrl-D)

Enter sends. Alt-Enter, Ctrl-J, or \\ before Enter adds a line.
Up and Ctrl-R find earlier messages. Ctrl-C cancels a turn."""
_COMMANDS = ["/help", *re.findall(r"^/\w+", _HELP, re.MULTILINE)]


async def converse(session: Session) -> int:
    view, root = session.view, session.agent.workspace.root
    mcp = session.agent.mcp
    history = require_writable(project_dir(root)) / "history"
    async with session.running():
        # Servers start while the user types. The first turn reports their faults.
        connecting = asyncio.create_task(mcp.prepare([root]))
        view.note(f"Tenon {__version__} in {root}", "bold")
        view.note("Say what to do. /help lists the commands, and Ctrl-D leaves.")
        if session.task_id:
            view.recall(session.task_id, await session.agent.history(session.task_id))
        while not (session.terminated.is_set() or view.abandoned):
            view.note("")
            try:
                prompt = "plan> " if session.mode == "plan" else "> "
                commands = [*_COMMANDS, *(one.command for one in mcp.prompts())]
                text = (await session.reader.message(prompt, history, commands)).strip()
            except Interrupted:
                continue
            except EOFError:
                break
            if text in ("/quit", "/exit", "quit", "exit"):
                break
            try:
                await _take(session, text)
            except TenonError as error:
                view.warn(str(error), "red")
        connecting.cancel()
    if session.task_id:
        view.note(f"To come back to this task: tenon --resume {session.task_id}")
    return 130 if session.terminated.is_set() else 0


async def _take(session: Session, text: str) -> None:
    # A message may well start with a path, such as /etc/hosts.
    if command := re.fullmatch(r"(/[a-z]+)(?:\s+(.*))?", text, re.DOTALL):
        name, text = command[1], command[2] or ""
        if text and name in _COMMANDS and name not in ("/new", "/plan", "/act"):
            raise UsageError(f"{name} takes nothing after it.")
        await _obey(session, name)
    if text:
        session.view.note("")
        if (await session.turn(text)).outcome != "done" and session.task_id:
            session.view.note("Your next message continues this task.")


async def _obey(session: Session, name: str) -> None:
    agent, view = session.agent, session.view
    match name:
        case "/help":
            view.note(_HELP, "")
        case "/new":
            session.task_id = None
            view.note("Your next message starts a new task.")
        case "/plan":
            session.mode = "plan"
            view.note("Plan mode: Tenon looks and plans, but changes nothing. /act ends it.")
        case "/act":
            session.mode = "act"
            view.note("Act mode: Tenon may edit files and run commands.")
        case "/mcp":
            await agent.mcp.prepare([agent.workspace.root])
            for warning in agent.mcp.file_warnings:
                view.warn(warning)
            view.note(overview(agent.mcp), "")
        case "/stop":
            stopped = await agent.task(session.task_id).stop_commands() if session.task_id else 0
            view.note(f"Stopped {count(stopped, 'background command')}.")
        case "/diff" | "/undo" | "/redo" if session.task_id is None:
            view.note("This task has changed nothing yet.")
        case "/diff":
            if diff := await agent.diff(session.task_id):
                view.show_diff(diff)
            else:
                view.note("This task has no changes.")
        case "/undo" | "/redo":
            rewound = await (agent.undo(session.task_id) if name == "/undo" else agent.redo(session.task_id))
            view.tell(rewound.message, "" if rewound.complete else "yellow")
        case _:
            raise UsageError(f"There is no command {name}. /help lists them.")
