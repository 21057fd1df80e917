"""The client that the running code works for. Like its variables, this follows a turn into every task."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from tenon.core.editor import Editor
from tenon.core.events import Notice


@dataclass(frozen=True)
class Sender:
    editor: Editor | None
    other_folders: Sequence[Path]
    notify: Callable[[Notice], None]
    known_editors: set[Editor]  # those that its user has been told are in use
    cancelled: asyncio.Event = field(default_factory=asyncio.Event)
    notices: set[Notice] = field(default_factory=set)  # that were given for this turn


_current: ContextVar[Sender | None] = ContextVar("sender", default=None)


def current_sender() -> Sender | None:
    return _current.get()


def notify_sender(notice: Notice) -> None:
    """Give the user a notice, unless this turn has given it already."""
    sender = _current.get()
    if sender and notice not in sender.notices:
        sender.notices.add(notice)
        sender.notify(notice)


@contextlib.contextmanager
def use_sender(sender: Sender) -> Iterator[None]:
    token = _current.set(sender)
    try:
        yield
    finally:
        _current.reset(token)
