"""What the relay must know of a protocol: how messages are framed, and what a new server must be told."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from tenon.ipc.hello import Service

Message = dict[str, Any]  # of JSON-RPC
RequestId = int | str


class RelayDialect(ABC):
    """One protocol's side of a relay. Only `read` is called outside the relay's main thread."""

    service: Service

    def __init__(self, tell_editor: Callable[[Message], None]) -> None:
        self.tell_editor = tell_editor
        self.is_closing = False  # The editor has begun to leave, so no server is started for it any more.
        self.exit_code: int | None = None  # Setting this ends the relay.

    @abstractmethod
    def read(self, stream: BinaryIO) -> Iterator[bytes]:
        """Yield the body of each message on the editor's stream."""

    @abstractmethod
    def frame(self, body: bytes) -> bytes:
        """Return a message as the editor's stream carries it."""

    @abstractmethod
    def note_from_editor(self, message: Message) -> None:
        """Remember what a later server will need of this message."""

    @abstractmethod
    def note_from_server(self, message: Message) -> None:
        """Follow a message that has just been passed to the editor."""

    @abstractmethod
    def replay(self) -> list[Message]:
        """Return the messages that bring a new server up to date, beginning with the editor's `initialize`.

        The relay awaits the answer to each request among them, and passes on nothing of the editor's
        meanwhile. The editor gets such an answer only if it is still waiting for one with that id.
        """

    @abstractmethod
    def server_lost(self, request_ids: list[RequestId]) -> None:
        """End what the lost server began in the editor, such as these requests, which are unanswered."""

    @abstractmethod
    def reconnected(self) -> None:
        """Tell the editor that a new server has taken the replay."""

    @abstractmethod
    def warn(self, text: str) -> None:
        """Show the user a warning, as soon as the protocol allows it."""

    def ends_session(self, message: Message) -> bool:
        """Tell whether the editor's message is part of its leaving, for which no server is started."""
        return False

    def holds_unsaved_text(self) -> bool:
        """Tell whether the editor has text that other windows would miss while it is not connected."""
        return False

    def answer_for_lost_server(self, method: str, reason: str) -> Message:
        """Return the `error` or `result` of a request that no server will answer."""
        return {"error": {"code": -32603, "message": reason}}
