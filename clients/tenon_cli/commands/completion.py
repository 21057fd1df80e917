"""print the script that completes Tenon's commands in a shell"""

import argparse
import sys
from collections.abc import Iterator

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
    completers = {"FILE": shtab.FILE, "PROGRAM": shtab.FILE, "DIR": shtab.DIRECTORY}
    for argument in _arguments(parser):
        if argument.metavar in completers:
            vars(argument)["complete"] = completers[str(argument.metavar)]
        elif args.shell == "zsh" and not argument.option_strings and not argument.choices:
            # Where a word with no completer could stand, zsh would list the options but never insert one.
            vars(argument)["complete"] = {"zsh": "()"}
    # As bytes, since Git Bash on Windows cannot read a script with CRLF.
    streams.write(sys.stdout, shtab.complete(parser, args.shell).encode() + b"\n")
    return 0


def _arguments(parser: argparse.ArgumentParser) -> Iterator[argparse.Action]:
    """Yield the arguments of a parser and of all its subcommands."""
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from _arguments(command)
        else:
            yield action
