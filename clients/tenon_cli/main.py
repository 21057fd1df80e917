"""The entry point: parses the command line and runs one subcommand."""

import argparse
import contextlib
import gc
import importlib
import keyword
import os
import signal
import sys
import threading
from collections.abc import Sequence
from typing import NoReturn

from tenon import __version__
from tenon.core.errors import TenonError, UsageError
from tenon.core.lazy_imports import import_lazily
from tenon_cli import streams
from tenon_cli.commands import chat

_GC_PAUSE = 3.0  # seconds
_BRIEF_COMMANDS = ("run", "tasks", "wait", "approve", "reject", "cancel")  # Scripts call these often.
# Each is a module in commands/. Its docstring is its help.
COMMANDS = (
    "run",
    "attach",
    "serve",
    "acp",
    "tasks",
    "rename",
    "delete",
    "wait",
    "approve",
    "reject",
    "cancel",
    "show",
    "diff",
    "review",
    "undo",
    "redo",
    "rewind",
    "merge",
    "discard",
    "commit",
    "server",
    "setup",
    "doctor",
    "mcp",
    "trust",
    "context",
    "import",
    "demo",
    "install",
    "path",
    "completion",
)


def main() -> NoReturn:
    # Start-up makes many objects and little garbage.
    gc.disable()
    gc.set_threshold(50_000)
    threading.Timer(_GC_PAUSE, gc.enable).start()
    import_lazily(own_modules=len(sys.argv) > 1 and sys.argv[1] in _BRIEF_COMMANDS)
    # Imported only now, it loads no more than is used.
    from tenon.agent.process_setup import set_up_environment

    streams.set_up()
    set_up_environment()
    code = _run()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError):
            stream.flush()
    # An ordinary exit would take its time over an SDK that may still be loading.
    os._exit(code)


def _run() -> int:
    import logging

    from tenon.agent.process_setup import log_to_file

    try:
        args = _parse(sys.argv[1:])
        if args.keeps_log:
            log_to_file()
        if args.command != "serve":
            signal.signal(signal.SIGTERM, signal.default_int_handler)
        return int(args.run(args))
    except SystemExit as stop:
        return int(stop.code or 0)
    except KeyboardInterrupt:
        return 130
    except TenonError as error:
        streams.complain(f"Error: {error}")
        return error.exit_code
    except OSError as error:
        streams.complain(f"Error: {error}. Check the path, its permissions and the free space.")
    except Exception as error:
        logging.getLogger(__name__).exception("The command failed")
        streams.complain(f"Error: Tenon hit a bug ({error!r}). tenon.log has the details.")
    return 1


def _parse(words: list[str]) -> argparse.Namespace:
    if words[:1] == ["help"] and set(words[1:]) <= set(COMMANDS):
        words = [*words[1:], "--help"]
    # Building every command's parser would take a tenth of a brief command's time.
    names = words[:1] if words and words[0] in COMMANDS else COMMANDS
    try:
        return _parser(names).parse_args(words)
    except argparse.ArgumentError as error:
        if error.argument_name != "COMMAND":
            _parser(names).error(str(error))
    return _parse_task(words)


def _parse_task(words: list[str]) -> argparse.Namespace:
    """Take words that name no command as a chat's first message, unless they look like a typo."""
    import difflib
    import shlex

    chat_parser = argparse.ArgumentParser(prog="tenon", usage="tenon [options] [TASK]", allow_abbrev=False)
    chat.configure(chat_parser)
    chat_parser.add_argument("task", nargs="+", metavar="TASK")
    chat_parser.set_defaults(run=chat.run, keeps_log=True, command=None)
    args, unknown = chat_parser.parse_known_intermixed_args(words)
    name = args.task[0]
    nearest = difflib.get_close_matches(name, COMMANDS, n=1, cutoff=0.7)
    is_typo = nearest and len(args.task) == 1
    if sys.stdin.isatty() and not is_typo:
        if unknown:
            chat_parser.error(f"unrecognized arguments: {' '.join(unknown)}")
        return args
    guess = f"Did you mean `tenon {nearest[0]}`?" if nearest else "`tenon --help` lists them."
    raise UsageError(
        f"There is no command `{name}`. {guess}\nTo give it as a task: tenon run {shlex.join(words)}"
    )


def _parser(names: Sequence[str] = COMMANDS) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tenon",
        usage="tenon [options] [TASK]\n       tenon run [options] TASK\n       tenon COMMAND ...",
        description="A coding agent for your editor and your terminal. Without a command, it starts a chat.",
        epilog="New here? `tenon demo` needs no key, and `tenon setup` chooses a model.",
        allow_abbrev=False,
        exit_on_error=False,
    )
    parser.add_argument("--version", action="version", version=f"tenon {__version__}")
    chat.configure(parser)
    parser.set_defaults(run=chat.run, keeps_log=True, whole_parser=_parser)
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND", prog="tenon")
    for name in names:
        module_name = f"{name}_" if keyword.iskeyword(name) else name
        module = importlib.import_module(f"tenon_cli.commands.{module_name}")
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, allow_abbrev=False
        )
        command.set_defaults(run=module.run)
        if hasattr(module, "configure"):
            module.configure(command)
    return parser
