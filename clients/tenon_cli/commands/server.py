"""show or stop the server that all windows share"""

import argparse
from typing import TYPE_CHECKING

from tenon.core.errors import TenonError
from tenon.text.display import count
from tenon_cli import streams

if TYPE_CHECKING:
    from tenon.ipc.control import ServerReport


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    actions.add_parser("status", help="say whether it runs; the exit code is 1 if not")
    stop = actions.add_parser("stop", help="end it, unless a turn or a background command is running")
    stop.add_argument("--now", action="store_true", help="cancel any turns, and end background commands")


def run(args: argparse.Namespace) -> int:
    return _stop(now=args.now) if args.action == "stop" else _status()


def _status() -> int:
    from tenon.ipc.control import other_build_warnings, server_status

    for warning in other_build_warnings():
        streams.complain(f"Warning: {warning}")
    report = server_status()
    if report is None:
        streams.say("No server is running.")
        return 1
    streams.say(f"The server is running as {report.describe()}.")
    for project in report.projects:
        streams.say(f"  {project}")
    return 0


def _stop(*, now: bool) -> int:
    from tenon.ipc.control import stop_server

    reports = stop_server(now=now)
    if not reports:
        streams.say("No server is running.")
    for report in reports:
        if report.is_stopping:
            streams.say(_describe_stop(report))
    for report in reports:
        if report.asked_by_a_task:
            raise TenonError(
                "A command that a task runs cannot stop Tenon's server. Stop it from your own terminal."
            )
        if not report.is_stopping:
            raise TenonError(
                f"The server is running {_describe_work(report)}. "
                "Wait for the end, or force it with `tenon server stop --now`."
            )
    return 0


def _describe_stop(report: "ServerReport") -> str:
    sentences = ["The server has stopped."]
    work = _describe_work(report)
    if work:
        sentences.append(f"That ended {work}.")
    if report.clients:
        sentences.append("A window that is still open starts another when it needs one.")
    return " ".join(sentences)


def _describe_work(report: "ServerReport") -> str:
    amounts = {"turn": report.turns, "background command": report.background_commands}
    return " and ".join(count(amount, noun) for noun, amount in amounts.items() if amount)
