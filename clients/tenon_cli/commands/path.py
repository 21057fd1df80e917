"""print the folder of an editor's plugin or configuration"""

import argparse

from tenon.core.errors import TenonError
from tenon_cli import streams


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("editor", choices=("nvim", "helix", "emacs"))


def run(args: argparse.Namespace) -> int:
    from pathlib import Path

    package = Path(__file__).resolve().parents[1]
    for folder in (package / args.editor, package.parents[1] / "editors" / args.editor):
        if folder.is_dir():
            streams.say(str(folder))
            return 0
    raise TenonError(f"The folder `{args.editor}` is missing from {package}. Install Tenon again.")
