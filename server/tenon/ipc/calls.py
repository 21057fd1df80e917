"""The messages between a terminal and its agent in the server.

They are pickled, since both ends are the same build and have proved to be the same user.
"""

from pathlib import Path
from typing import Any, NamedTuple

from tenon.core.run_options import RunOptions

# From the terminal


class Join(NamedTuple):
    """The first message. Its result is a `Joined`."""

    root: Path
    flags: dict[str, Any]
    attended: bool
    sends_messages: bool
    owns_turns: bool
    listeners: tuple[str, ...]  # the names of the client's callbacks that are wanted, such as "on_event"
    run_options: RunOptions = RunOptions()
    other_folders: tuple[Path, ...] = ()


class Call(NamedTuple):
    id: int  # from 1; 0 stands for the `Join`
    method: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


class CancelCall(NamedTuple):
    id: int


class StopCommand(NamedTuple):
    """Sets the `stop` of a call to `run_users_command`."""

    id: int


# From the server


class Joined(NamedTuple):
    root: Path
    is_async: dict[str, bool]  # for each method


class Result(NamedTuple):
    id: int
    value: Any = None
    error: Exception | None = None


class CommandOutput(NamedTuple):
    """Goes to the `on_output` of a call to `run_users_command`."""

    id: int
    text: str


class Callback(NamedTuple):
    listener: str
    args: tuple[Any, ...]
