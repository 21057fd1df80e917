"""Asks the user's servers how they are doing, or to end. These functions block."""

import contextlib
import json
import os
from dataclasses import dataclass, fields
from multiprocessing.connection import Connection
from typing import Any

from tenon.core.client_environment import TASK_MARK
from tenon.ipc.address import other_addresses
from tenon.ipc.client import ServerUnavailable, connect, join
from tenon.ipc.hello import Hello
from tenon.text.display import count

_OTHER_BUILD_PATIENCE = 2.0  # seconds; a stuck server of another build must not hold up this one's commands


@dataclass(frozen=True)
class ServerReport:
    """What a server says of itself. Servers of other builds send it too, so fields are only ever added."""

    pid: int
    clients: int
    projects: list[str]
    turns: int
    background_commands: int
    is_stopping: bool
    asked_by_a_task: bool = False  # A task's command may not stop the server.

    def describe(self) -> str:
        return (
            f"process {self.pid}, with {count(self.clients, 'client')}, {count(self.turns, 'turn')} "
            f"and {count(self.background_commands, 'background command')}"
        )


def server_status() -> ServerReport | None:
    """Return the report of this build's server, or None if none runs."""
    connection = join(_hello({}))
    return _read_report(connection) if connection else None


def stop_server(*, now: bool) -> list[ServerReport]:
    """End the servers of all builds, and return once they have gone. Without `now`, a busy one refuses."""
    hello = _hello({"stop": True, "now": now})
    connection = join(hello)
    reports = [_read_report(connection)] if connection else []
    return reports + _ask_other_builds(hello)


def other_build_warnings() -> list[str]:
    """Return a warning for each server of another build of Tenon that still has clients or work."""
    return [
        f"Another version of Tenon still runs as {report.describe()}. This one does not see its editors' "
        "unsaved text. Let its turns end, and restart any editor that stays with it."
        for report in _ask_other_builds(_hello({}))
        if report.clients or report.turns or report.background_commands
    ]


def _hello(options: dict[str, Any]) -> Hello:
    mark = {TASK_MARK: os.environ.get(TASK_MARK, "")}
    return Hello("control", options, folder="", environment=mark)


def _ask_other_builds(hello: Hello) -> list[ServerReport]:
    reports = []
    for address in other_addresses():
        with contextlib.suppress(ServerUnavailable):
            connection = connect(address, hello, _OTHER_BUILD_PATIENCE)
            if connection:
                reports.append(_read_report(connection))
    return reports


def _read_report(connection: Connection) -> ServerReport:
    with connection:
        try:
            values = json.loads(connection.recv_bytes())
        except (OSError, EOFError):
            raise ServerUnavailable("Tenon's server ended before it answered.") from None
        known = {field.name for field in fields(ServerReport)}
        report = ServerReport(**{name: value for name, value in values.items() if name in known})
        if report.is_stopping:
            with contextlib.suppress(OSError, EOFError):
                connection.recv_bytes()  # The connection ends with the server's process.
    return report
