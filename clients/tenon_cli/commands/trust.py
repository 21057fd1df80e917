"""let this folder's own settings, MCP servers and hooks take effect"""

import argparse

from tenon_cli import streams
from tenon_cli.folder import working_folder


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--yes", action="store_true", help="do not ask before trusting")


def run(args: argparse.Namespace) -> int:
    from tenon.agent.trust_prompt import TrustPrompt

    prompt = TrustPrompt(working_folder())
    if prompt.text():
        streams.say(prompt.text())
    if prompt.card() and not (args.yes or streams.confirm("Trust these?")):
        streams.complain("Nothing was trusted.")
        return 1
    streams.say(prompt.accept())
    return 0
