"""chat in the terminal"""

import argparse
import sys

from tenon.core.errors import UsageError
from tenon_cli import streams
from tenon_cli.folder import working_folder
from tenon_cli.options import CliOptions, add_access_options, add_model_options, add_task_options


def configure(parser: argparse.ArgumentParser) -> None:
    add_task_options(parser)
    add_model_options(parser)
    add_access_options(parser)


def run(args: argparse.Namespace) -> int:
    if not sys.stdin.isatty():
        raise UsageError(
            "The chat needs a terminal. Use `tenon run TASK`, or `tenon run -` for a piped task."
        )

    from tenon_cli.event_loop import run_async

    root = working_folder()
    options = CliOptions.of(args)

    first_message = " ".join(getattr(args, "task", ())).strip()
    if streams.on_screen() and not options.json:
        from tenon_cli.chat.screen import ScreenChat

        return run_async(ScreenChat(root, options).run(first_message))

    from tenon_cli.chat.plain import run_plain_chat

    return run_async(run_plain_chat(root, options, first_message))
