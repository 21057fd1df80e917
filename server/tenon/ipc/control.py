"""Asks the user's server how it is doing, or to end. These functions block."""

import contextlib
import json
from dataclasses import dataclass
from typing import Any

from tenon.ipc.client import ServerUnavailable, join
from tenon.ipc.hello import Hello


@dataclass(frozen=True)
class ServerReport:
    pid: int
    clients: int
    projects: list[str]
    turns: int
    background_commands: int
    is_stopping: bool


def server_status() -> ServerReport | None:
    """Return None if no server runs."""
    return _ask({})


def stop_server(*, now: bool) -> ServerReport | None:
    """Return once the server has ended, or has refused to because a turn runs and `now` is not set."""
    return _ask({"stop": True, "now": now})


def _ask(options: dict[str, Any]) -> ServerReport | None:
    connection = join(Hello("control", options, folder="", environment={}))
    if connection is None:
        return None
    with connection:
        try:
            report = ServerReport(**json.loads(connection.recv_bytes()))
        except (OSError, EOFError):
            raise ServerUnavailable("Tenon's server ended before it answered.") from None
        with contextlib.suppress(OSError, EOFError):
            connection.recv_bytes()  # The server hangs up when it is done.
    return report
