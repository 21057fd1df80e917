"""let this folder's own settings, MCP servers and hooks take effect"""

import argparse

from tenon_cli import streams
from tenon_cli.folder import working_folder


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--yes", action="store_true", help="do not ask before trusting hooks")


def run(args: argparse.Namespace) -> int:
    from tenon.agent.trust_prompt import TrustPrompt
    from tenon.config.trust import PROJECT_FILES

    offer = TrustPrompt(working_folder())
    for line in offer.lines():
        streams.say(line)
    if offer.has_new_hooks and not (args.yes or streams.confirm("Let these run?")):
        streams.complain("Nothing was trusted.")
        return 1
    if names := offer.accept():
        streams.say(f"Trusted {', '.join(names)}. After a change, run `tenon trust` again.")
    else:
        streams.say(f"Nothing to trust: this folder has no hooks, and no {' or '.join(PROJECT_FILES)}.")
    return 0
