"""The chat for a pipe, `--json` or a dumb terminal: a line, then a turn."""

import asyncio
from pathlib import Path

from tenon.core.errors import TenonError, UsageError
from tenon_cli.chat.shared_text import CHAT_COMMANDS, QUIT_WORDS, greet, say_goodbye
from tenon_cli.options import CliOptions
from tenon_cli.result_walk import ResultWalk
from tenon_cli.session import CliSession
from tenon_cli.user_input.reader import Interrupted
from tenon_cli.views import open_view


async def run_plain_chat(root: Path, options: CliOptions, first_message: str) -> int:
    view = open_view(json=options.json)
    session = CliSession(root, options, view, "start", owns_turns=False)
    async with session.running():
        # Servers start while the user types. The first turn reports their faults.
        connecting = asyncio.create_task(session.agent.connect_mcp())
        greet(view, session.agent.root)
        if session.task_id:
            await session.reopen(session.task_id)
        if options.review:
            await _review(session)
        while not (options.review or session.terminated.is_set() or view.is_reader_gone):
            view.note("")
            try:
                text = first_message or await session.reader.message(
                    "plan> " if session.mode == "plan" else "> "
                )
            except Interrupted:
                continue
            except EOFError:
                break
            first_message = ""
            text = text.strip()
            if text in QUIT_WORDS:
                break
            try:
                if text:
                    await _submit(session, text)
            except TenonError as error:
                view.warn(str(error), "red")
        connecting.cancel()
    say_goodbye(view, session.task_id)
    return 130 if session.terminated.is_set() else 0


async def _submit(session: CliSession, text: str) -> None:
    view = session.view
    previous_task = session.task_id
    submitted = await session.submit(text, CHAT_COMMANDS)
    agent = session.agent
    if submitted.notice:
        view.tell(submitted.notice, "" if submitted.ok else "yellow")
    if submitted.draft:
        view.note(f"You can send this next:\n{submitted.draft}", "")
    if submitted.attachments.note():
        view.note(submitted.attachments.note())
    if submitted.sent and session.ending.outcome != "done":
        view.note("Your next message continues this task.")
    elif previous_task and not session.task_id:
        view.note("Your next message starts a new task.")
    elif submitted.command == "help":
        view.note(await agent.listing(CHAT_COMMANDS), "")
    elif submitted.command == "changes":
        await _review(session)
    elif submitted.command == "diff":
        diff = await agent.diff(session.task_id) if session.task_id else ""
        if diff:
            view.show_diff(diff)
        else:
            view.note("This task has no changes.")


async def _review(session: CliSession) -> None:
    view = session.view
    walk = await ResultWalk.begin(session.agent, view, session.task_id)
    await walk.show()
    while not (walk.is_over or session.terminated.is_set()):
        view.note("\n".join(walk.choices()), "")
        try:
            line = (await session.reader.answer(walk.label, keep=True)).strip()
        except (Interrupted, EOFError):
            line = "q"
        if not walk.is_answer(line):
            view.tell("  That is not one of the answers.", "yellow")
            continue
        try:
            await session.answer_review(walk, line)
        except UsageError as error:
            view.warn(str(error), "red")
        if walk.is_paused:
            await walk.show()
