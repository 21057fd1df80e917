"""check the settings, the model, the programs and the MCP servers"""

import argparse

from tenon_cli.folder import working_folder
from tenon_cli.options import CliOptions


def configure(parser: argparse.ArgumentParser) -> None:
    about = "also run a task with tools, an image, a cancel and a compaction; it costs a few cents"
    parser.add_argument("--task", action="store_true", help=about)


def run(args: argparse.Namespace) -> int:

    from tenon_cli.onboarding.doctor import Doctor
    from tenon_cli.startup import complete

    return (
        0
        if complete(Doctor(working_folder()).run(CliOptions.of(args).settings(), long_task=args.task))
        else 1
    )
