"""run one turn in the current folder"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tenon.core.errors import UsageError
from tenon_cli import streams
from tenon_cli.folder import working_folder
from tenon_cli.options import CliOptions, add_access_options, add_model_options, add_task_options

if TYPE_CHECKING:
    from tenon.agent.terminal import TerminalAgent
    from tenon.core.user_message import UserMessage

_MOST_BYTES = 10_000_000


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "tenon run [options] TASK"
    parser.add_argument(
        "task", nargs="+", metavar="TASK", help="what to do; a last word of - adds standard input"
    )
    parser.add_argument(
        "--detach", action="store_true", help="start the turn in the server, print the task's id and return"
    )
    parser.add_argument("--schema", metavar="FILE", help="print only JSON that fits this JSON Schema")
    add_task_options(parser)
    add_model_options(parser)
    add_access_options(parser)


def run(args: argparse.Namespace) -> int:
    from tenon_cli.event_loop import run_async

    start = _detach if args.detach else run_turn
    is_input_read = args.task[-1] == "-"
    message = _read_message(args.task)
    # A slow program may write only after the turn has begun, so the input is looked at twice.
    is_input_handled = is_input_read or _warn_of_unread_input()
    options = replace(CliOptions.of(args), is_single_turn=True)
    if options.schema is not None:
        options = replace(options, answer_schema=_read_schema(options.schema))
    if message.text.split()[:1] == ["/plan"]:  # Whoever writes that expects no edits.
        options = replace(options, plan=True)
    exit_code = run_async(start(message, options))
    if not is_input_handled:
        _warn_of_unread_input()
    return exit_code


async def run_turn(message: "UserMessage", options: CliOptions) -> int:
    from tenon_cli.session import CliSession
    from tenon_cli.turn_ending import conclude, tell_of_unmerged_work
    from tenon_cli.views import open_view

    view = open_view(json=options.json, only_answer=bool(options.answer_schema))
    session = CliSession(working_folder(), options, view, "join", owns_turns=True)
    async with session.running():
        await _warn_of_slash_command(session.agent, message.text)
        # A rule that was not added leaves nothing for the model to go on with.
        can_continue = session.agent.command_in(message.text) != "remember"
        ending = await session.run_turn(message.text, message.attachments)
    if ending:
        tell_of_unmerged_work(session.state)
        return conclude(ending, session.task_id if can_continue else None, options.resume_arguments())

    from tenon_cli.turn_watcher import watch_turn

    _tell_of_joining()
    return await watch_turn(session.task_id, view)


async def _detach(message: "UserMessage", options: CliOptions) -> int:
    import json

    from tenon_cli.agents.opening import open_agent

    # The user is not here, but can answer from any window.
    agent = open_agent(working_folder(), "require", options=options, attended=True)
    try:
        task_id = None if options.resume is None else agent.find(options.resume)
        state = agent.state(task_id)
        await _warn_of_slash_command(agent, message.text)
        message = replace(message, mode="plan" if options.plan else None, worktree=options.worktree)
        task_id = await agent.send(message, task_id)
    finally:
        await agent.close()
    if state and state.running:
        _tell_of_joining()
    streams.say(json.dumps({"taskId": task_id}) if options.json else task_id)
    return 0


def _tell_of_joining() -> None:
    streams.complain("The message joined the task's running turn, which keeps its own options.")


async def _warn_of_slash_command(agent: "TerminalAgent", prompt: str) -> None:
    command = agent.command_in(prompt) if prompt.lstrip().startswith("/") else ""
    if command not in ("", "plan") and await agent.is_for_the_chat(prompt):
        streams.complain(
            f"Warning: /{command} goes to the model as text, since it is no command file or skill."
        )


def _read_message(words: list[str]) -> "UserMessage":
    from tenon.core.user_message import TextAttachment, UserMessage

    if words[-1] != "-":
        return UserMessage(" ".join(words))
    prompt = " ".join(words[:-1])
    piped = _read_input()
    if not prompt:
        return UserMessage(piped)
    if not piped:
        streams.complain("Warning: Standard input was empty.")
        return UserMessage(prompt)
    return UserMessage(prompt, attachments=(TextAttachment(piped, "standard input"),))


def _read_schema(name: str) -> str:
    from tenon.text.answer_schema import InvalidSchemaError, checked_schema
    from tenon.text.encoding import decode

    try:
        return checked_schema(decode(Path(name).read_bytes())[0])
    except OSError as error:
        raise UsageError(
            f"Cannot read the schema {name}: {error.strerror}. Give --schema the path of a JSON file."
        ) from None
    except InvalidSchemaError as error:
        raise UsageError(f"Cannot use {name} as a JSON Schema: {error}. Fix it and try again.") from None


def _warn_of_unread_input() -> bool:
    is_waiting = streams.input_is_waiting()
    if is_waiting:
        streams.complain("Warning: Standard input was left unread. To send it too: tenon run TASK -")
    return is_waiting


def _read_input() -> str:
    from tenon.text.encoding import decode, is_binary

    data = sys.stdin.buffer.read(_MOST_BYTES + 1)
    if len(data) > _MOST_BYTES:
        raise UsageError("Standard input has over 10 MB. Put the text in a file and name that.")
    if is_binary(data):
        raise UsageError("Standard input is binary. Give the task as text, and name the file in it.")
    return decode(data)[0]
