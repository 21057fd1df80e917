"""show or stop the server that all windows share"""

import argparse

from tenon.core.errors import TenonError
from tenon.text.display import count
from tenon_cli import streams


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    actions.add_parser("status", help="say whether it runs; the exit code is 1 if not")
    stop = actions.add_parser("stop", help="end it, unless a turn is running")
    stop.add_argument("--now", action="store_true", help="cancel any turns")


def run(args: argparse.Namespace) -> int:
    return _stop(now=args.now) if args.action == "stop" else _status()


def _status() -> int:
    from tenon.ipc.control import server_status

    report = server_status()
    if report is None:
        streams.say("No server is running.")
        return 1
    streams.say(
        f"The server is running as process {report.pid}, with {count(report.clients, 'client')}, "
        f"{count(report.turns, 'turn')} and {count(report.background_commands, 'background command')}."
    )
    for project in report.projects:
        streams.say(f"  {project}")
    return 0


def _stop(*, now: bool) -> int:
    from tenon.ipc.control import stop_server

    report = stop_server(now=now)
    if report is None:
        streams.say("No server is running.")
    elif report.is_stopping:
        streams.say("The server has stopped.")
    else:
        raise TenonError(
            f"The server is running {count(report.turns, 'turn')}. "
            "Wait for the end, or cancel with `tenon server stop --now`."
        )
    return 0
