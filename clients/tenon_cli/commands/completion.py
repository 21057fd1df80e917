"""print the script that completes Tenon's commands in a shell"""

import argparse
import sys

from tenon_cli import streams

_SET_UP = """\
To turn it on, add the line for your shell to its file:
  ~/.bashrc                    eval "$(tenon completion bash)"
  ~/.zshrc, after compinit     eval "$(tenon completion zsh)"
  ~/.config/fish/config.fish   tenon completion fish | source"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))
    parser.epilog = _SET_UP
    parser.formatter_class = argparse.RawDescriptionHelpFormatter


def run(args: argparse.Namespace) -> int:
    import shtab

    parser = args.whole_parser()
    _complete_paths(parser, {"FILE": shtab.FILE, "PROGRAM": shtab.FILE, "DIR": shtab.DIRECTORY})
    # As bytes, since Git Bash on Windows cannot read a script with CRLF.
    streams.write(sys.stdout, shtab.complete(parser, args.shell).encode() + b"\n")
    return 0


def _complete_paths(parser: argparse.ArgumentParser, completers: dict[str, object]) -> None:
    """Give each argument that takes a path the completer for its metavar."""
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                _complete_paths(command, completers)
        elif action.metavar in completers:
            vars(action)["complete"] = completers[str(action.metavar)]
