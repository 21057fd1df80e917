"""print the folder of an editor's plugin or configuration"""

import argparse

from tenon_cli import streams


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("editor", choices=("nvim", "helix", "emacs"))


def run(args: argparse.Namespace) -> int:
    from tenon_cli.install.locations import editor_folder

    streams.say(str(editor_folder(args.editor)))
    return 0
