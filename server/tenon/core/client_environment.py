"""The environment variables of the client that the running code works for.

One process can serve several clients, each with its own keys and PATH. A context variable follows a turn
into every task and thread that it starts, so code that works for a turn calls `environ()`.
"""

import contextlib
import os
from collections.abc import Iterator, Mapping
from contextvars import ContextVar

_current: ContextVar[Mapping[str, str]] = ContextVar("environ", default=os.environ)


def environ() -> Mapping[str, str]:
    """Return the client's variables, or this process's own where no client is being served."""
    return _current.get()


@contextlib.contextmanager
def use_environ(variables: Mapping[str, str]) -> Iterator[None]:
    token = _current.set(variables)
    try:
        yield
    finally:
        _current.reset(token)
