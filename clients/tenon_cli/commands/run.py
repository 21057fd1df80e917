"""run one turn in the current folder"""

import argparse
import sys

from tenon.core.errors import UsageError
from tenon_cli import streams
from tenon_cli.folder import working_folder
from tenon_cli.options import Options, add_model_options, add_task_options

_MOST_BYTES = 10_000_000


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "tenon run [options] TASK"
    parser.add_argument("task", nargs="+", metavar="TASK", help="what to do; - reads it from standard input")
    add_task_options(parser)
    add_model_options(parser)


def run(args: argparse.Namespace) -> int:
    import shlex

    from tenon_cli.startup import complete, warm_up

    options = Options.of(args)
    warm_up(working_folder(), options)
    prompt = _read_task() if args.task == ["-"] else " ".join(args.task)

    from tenon_cli.session import EXIT_CODES, Session
    from tenon_cli.views import open_view

    async def turn() -> int:
        session = Session(working_folder(), options, open_view(json=options.json))
        async with session.running():
            ending = await session.turn(prompt)
        if ending.outcome != "done" and session.task_id:
            again = shlex.join(["tenon", "run", "--resume", session.task_id, *options.to_repeat(), "Go on"])
            streams.complain(f"To continue: {again}")
        return EXIT_CODES[ending.outcome]

    return complete(turn())


def _read_task() -> str:
    from tenon.text.encoding import decode, is_binary

    data = sys.stdin.buffer.read(_MOST_BYTES + 1)
    if len(data) > _MOST_BYTES:
        raise UsageError("Standard input has over 10 MB. Put the text in a file and name that.")
    if is_binary(data):
        raise UsageError("Standard input is binary. Give the task as text, and name the file in it.")
    return decode(data)[0]
