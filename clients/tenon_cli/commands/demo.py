"""watch the agent do an example task; needs no key"""

import argparse

from tenon_cli.options import CliOptions, add_model_options


def configure(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser)
    parser.set_defaults(keeps_log=False)  # The scripted demo stays out of the user's data folder.


def run(args: argparse.Namespace) -> int:
    from tenon_cli.demo.runner import run_demo

    return run_demo(CliOptions.of(args))
