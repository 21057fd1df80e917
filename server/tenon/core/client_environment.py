"""The environment of the client that the running code works for.

One process can serve several clients, each with its own keys and PATH. A context variable follows a turn
into every task and `asyncio.to_thread` that it starts, so code that works for a turn calls `environ()`.
"""

import contextlib
import os
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from weakref import WeakValueDictionary

TASK_MARK = "TENON_TASK_COMMAND"  # A task's commands and hooks get this variable. It names the data folder.

# A shell changes these from one command to the next.
_SHELL_BOOKKEEPING = frozenset({"_", "OLDPWD", "PWD", "SHLVL"})

Fingerprint = frozenset[tuple[str, str]]


class ClientEnvironment(dict[str, str]):
    """The variables of a client of the shared server, with the rest of what a program inherits from it."""

    def __init__(
        self, variables: Mapping[str, str], folder: str, umask: int, *, is_task_command: bool = False
    ) -> None:
        super().__init__(variables)
        self.folder = folder
        self.umask = umask
        self.is_task_command = is_task_command  # whether a task's command or hook started the client
        _known[id(self)] = self


_current: ContextVar[Mapping[str, str]] = ContextVar("environ", default=os.environ)
_known = WeakValueDictionary[int, ClientEnvironment]()


def environ() -> Mapping[str, str]:
    """Return the client's variables, or this process's own where no client is being served."""
    return _current.get()


def remote_environment() -> ClientEnvironment | None:
    """Return the client's environment, or None if the client is this very process."""
    current = environ()
    return current if isinstance(current, ClientEnvironment) else None


def all_environments() -> list[Mapping[str, str]]:
    """Return the variables of the current client, and of every other that the server still works for."""
    # Other threads add to the dictionary, so only a copy of its references is safe to go through.
    others = [reference() for reference in _known.valuerefs()]
    return [environ(), *filter(None, others)]


def fingerprint(variables: Mapping[str, str]) -> Fingerprint:
    """Return a value that is equal for two runs from one shell. What they share is kept under it."""
    return frozenset((name, value) for name, value in variables.items() if name not in _SHELL_BOOKKEEPING)


@contextlib.contextmanager
def use_environ(variables: Mapping[str, str]) -> Iterator[None]:
    token = _current.set(variables)
    try:
        yield
    finally:
        _current.reset(token)
