"""run one turn in the current folder"""

import argparse
import sys
from dataclasses import replace

from tenon.core.errors import UsageError
from tenon_cli import streams
from tenon_cli.folder import working_folder
from tenon_cli.options import CliOptions, add_model_options, add_task_options

_MOST_BYTES = 10_000_000


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "tenon run [options] TASK"
    parser.add_argument(
        "task", nargs="+", metavar="TASK", help="what to do; a last word of - adds standard input"
    )
    add_task_options(parser)
    add_model_options(parser)


def run(args: argparse.Namespace) -> int:
    from tenon.agent.process_setup import preload_provider
    from tenon_cli.event_loop import run_async

    options = CliOptions.of(args)
    preload_provider(working_folder(), options.settings())
    reads_input = args.task[-1] == "-"
    prompt = " ".join(args.task[:-1] if reads_input else args.task)
    piped = _read_input() if reads_input else ""
    if not prompt:
        prompt = piped
        piped = ""
    elif reads_input and not piped:
        streams.complain("Warning: Standard input was empty.")
    return run_async(_run_turn(prompt, piped, options, has_read_input=reads_input))


async def _run_turn(prompt: str, piped: str, options: CliOptions, *, has_read_input: bool) -> int:
    import shlex

    from tenon.agent.slash_commands import command_in, is_for_the_chat
    from tenon.core.user_message import TextAttachment
    from tenon_cli.session import EXIT_CODES, CliSession
    from tenon_cli.views import open_view

    command = command_in(prompt)
    if command == "plan":  # Whoever writes that expects no edits.
        options = replace(options, plan=True)
    session = CliSession(working_folder(), options, open_view(json=options.json))
    if command != "plan" and await is_for_the_chat(session.agent, prompt):
        streams.complain(
            f"Warning: /{command} goes to the model as text, since it is no command file or skill."
        )
    attachments = (TextAttachment(piped, "standard input"),) if piped else ()
    # A slow program may write only after the turn has begun, so the input is looked at twice.
    is_input_handled = has_read_input or _warn_of_unread_input()
    async with session.running():
        ending = await session.run_turn(prompt, attachments)
    if not is_input_handled:
        _warn_of_unread_input()
    if ending.outcome not in ("done", "misconfigured") and session.task_id:
        again = ["tenon", "run", "--resume", session.task_id, *options.resume_arguments(), "Go on"]
        streams.complain(f"To continue: {shlex.join(again)}")
    return EXIT_CODES[ending.outcome]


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
