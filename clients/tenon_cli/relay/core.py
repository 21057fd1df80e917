"""Passes JSON-RPC messages between an editor and the server, and replaces a server that is lost.

The main thread holds all state. Other threads only read and write, so that neither side can block the other.
"""

import contextlib
import json
import os
import signal
import threading
import time
import uuid
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any, BinaryIO

from tenon.ipc.address import find_address
from tenon.ipc.client import ServerUnavailable, join_or_start
from tenon.ipc.control import other_build_warnings
from tenon.ipc.hello import GOODBYE, Hello
from tenon_cli.relay.dialect import Message, RelayDialect, RequestId
from tenon_cli.relay.login_path import adopt_login_path
from tenon_cli.relay.mailbox import Mailbox

if TYPE_CHECKING:
    from tenon.daemon.private_server import PrivateServer

_SHORT_LIFE = 15.0  # seconds; a server that is lost sooner may have died of its start
_MOST_SHORT_LIVES = 10  # in a row
_LAST_WRITES_LIMIT = 1.0  # seconds for the editor to take what is left for it
_LEAVING_LIMIT = 20.0  # seconds from the end of the editor's input, in case the server is frozen
_LOST = "Tenon's server ended before it answered. Check whether this took effect, and if not, try again."


def relay(dialect_class: type[RelayDialect], options: dict[str, Any] | None = None) -> int:
    """Serve the editor on standard input and output until it leaves. Return the exit code.

    The options go to the service in each hello.
    """
    # The protocol gets private descriptors: a stray print would corrupt it, and a child would read from it.
    incoming = os.fdopen(os.dup(0), "rb")
    outgoing = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    adopt_login_path()
    return Relay(dialect_class, options or {}, incoming, outgoing).run()


class Relay:
    def __init__(
        self,
        dialect_class: type[RelayDialect],
        options: dict[str, Any],
        incoming: BinaryIO,
        outgoing: BinaryIO,
    ) -> None:
        self._dialect = dialect_class(self._tell_editor)
        self._hello = Hello(self._dialect.service, options)
        self._incoming = incoming
        self._outgoing = outgoing
        self._events = Mailbox[Callable[[], None]]()
        self._output = Mailbox[bytes | None]()
        self._connection: Connection | None = None
        self._private_server: PrivateServer | None = None
        self._connected_at = 0.0
        self._short_lives = 0
        self._was_stopped = False  # The server said goodbye.
        self._editor_requests: dict[RequestId, str] = {}  # the method of each that is unanswered
        self._server_requests: dict[RequestId, RequestId] = {}  # the server's id for each that the editor has
        self._orphans: set[RequestId] = set()  # unanswered requests of lost servers

    def run(self) -> int:
        _start_thread(self._read_editor)
        writer = _start_thread(self._write_editor)
        try:
            self._connect()
            while self._dialect.exit_code is None:
                self._events.take()()
            return self._dialect.exit_code
        finally:
            if self._private_server:
                self._private_server.close()
            self._output.put(None)
            writer.join(_LAST_WRITES_LIMIT)

    def _from_editor(self, body: bytes) -> None:
        message = _parse(body)
        request_id = _id_of(message)
        if "method" not in message and request_id is not None:
            self._pass_answer(request_id, message, body)
            return
        # The replay must not hold this message yet, or the server would get it twice.
        if self._connection is None and not self._dialect.ends_session(message):
            self._reconnect()
        self._dialect.note_from_editor(message)
        if self._dialect.exit_code is not None:
            return
        if request_id is not None:
            self._editor_requests[request_id] = str(message["method"])
        if self._connection:
            self._send(body)
        else:
            self._fail_editor_requests()

    def _pass_answer(self, request_id: RequestId, message: Message, body: bytes) -> None:
        self._orphans.discard(request_id)
        server_id = self._server_requests.pop(request_id, None)
        if server_id is not None:
            self._dialect.note_from_editor(message)
            self._send(body if server_id == request_id else _encode(message | {"id": server_id}))

    def _from_server(self, body: bytes) -> None:
        if body == GOODBYE:
            self._was_stopped = True
            return
        message = _parse(body)
        request_id = _id_of(message)
        if request_id is not None and "method" in message:
            # The editor may yet answer a lost server's request that had the same id.
            editor_id = uuid.uuid4().hex if request_id in self._orphans else request_id
            self._server_requests[editor_id] = request_id
            if editor_id != request_id:
                message["id"] = editor_id
                body = _encode(message)
        elif request_id is not None and self._editor_requests.pop(request_id, None) is None:
            return  # This answers the replay.
        self._output.put(self._dialect.frame(body), len(body))
        self._dialect.note_from_server(message)

    def _connect(self) -> None:
        """Join or start a server, and bring it up to date."""
        while True:
            self._connection = self._open_connection()
            self._connected_at = time.monotonic()
            self._was_stopped = False
            try:
                self._replay(self._connection)
            except (OSError, EOFError):
                self._drop_connection()
            else:
                _start_thread(partial(self._read_server, self._connection))
                return

    def _reconnect(self) -> None:
        self._connect()
        self._dialect.reconnected()

    def _open_connection(self) -> Connection:
        keeps_dying = self._short_lives >= _MOST_SHORT_LIVES
        reason = "Tenon's server keeps ending as soon as it has started. tenon.log may say why."
        if self._private_server:
            if keeps_dying:
                raise ServerUnavailable(reason)
            return self._private_server.connect(self._hello)
        if not keeps_dying:
            for warning in other_build_warnings():
                self._dialect.warn(warning)
            try:
                return join_or_start(self._hello)
            except ServerUnavailable as error:
                reason = str(error)

        from tenon.daemon.private_server import PrivateServer

        self._dialect.warn(
            f"{reason} This window works alone: a terminal does not see its unsaved text, "
            "and its turns end when it closes."
        )
        self._short_lives = 0
        self._private_server = PrivateServer()
        return self._private_server.connect(self._hello)

    def _replay(self, connection: Connection) -> None:
        for message in self._dialect.replay():
            connection.send_bytes(_encode(message))
            is_answered = "id" not in message
            while not is_answered:
                body = connection.recv_bytes()
                self._from_server(body)
                reply = _parse(body)
                is_answered = "method" not in reply and reply.get("id") == message["id"]

    def _server_lost(self) -> None:
        self._drop_connection()
        if self._dialect.is_closing:
            return
        # A server that the user stopped stays stopped while it can, and a deleted data folder stays deleted.
        is_needed = not self._was_stopped or (self._dialect.holds_unsaved_text() and find_address())
        if is_needed or self._editor_requests:
            self._reconnect()

    def _drop_connection(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None
        died_young = not self._was_stopped and time.monotonic() - self._connected_at < _SHORT_LIFE
        self._short_lives = self._short_lives + 1 if died_young else 0
        self._fail_editor_requests()
        unanswered = list(self._server_requests)
        self._server_requests.clear()
        self._orphans.update(unanswered)
        self._dialect.server_lost(unanswered)

    def _fail_editor_requests(self) -> None:
        for request_id, method in list(self._editor_requests.items()):
            # An editor gives up on a server that fails `initialize`, so the replay gets that answer.
            if method != "initialize":
                del self._editor_requests[request_id]
                self._tell_editor({"id": request_id, **self._dialect.answer_for_lost_server(method, _LOST)})

    def _editor_left(self) -> None:
        self._dialect.exit_code = 0

    def _send(self, body: bytes) -> None:
        if self._connection:
            with contextlib.suppress(OSError):  # The reader reports the loss, after what came before it.
                self._connection.send_bytes(body)

    def _tell_editor(self, message: Message) -> None:
        body = _encode(message)
        self._output.put(self._dialect.frame(body), len(body))

    def _read_editor(self) -> None:
        try:
            for body in self._dialect.read(self._incoming):
                self._events.wait_for_room()
                self._events.put(partial(self._from_editor, body), len(body))
        finally:
            self._events.put(self._editor_left)
            last_resort = threading.Timer(_LEAVING_LIMIT, os._exit, [1])
            last_resort.daemon = True
            last_resort.start()

    def _read_server(self, connection: Connection) -> None:
        with contextlib.suppress(OSError, EOFError):
            while True:
                # What an editor does not read piles up in the server, which drops it in the end.
                self._output.wait_for_room()
                self._events.wait_for_room()
                body = connection.recv_bytes()
                self._events.put(partial(self._from_server, body), len(body))
        self._events.put(self._server_lost)

    def _write_editor(self) -> None:
        try:
            while (data := self._output.take()) is not None:
                self._outgoing.write(data)
                self._outgoing.flush()
        except OSError:
            self._events.put(self._editor_left)


def _start_thread(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


def _parse(body: bytes) -> Message:
    """Return the message, or an empty one if it is malformed. The server is the one to complain of that."""
    try:
        message = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    return message if isinstance(message, dict) else {}


def _id_of(message: Message) -> RequestId | None:
    request_id = message.get("id")
    return request_id if isinstance(request_id, int | str) else None


def _encode(message: Message) -> bytes:
    return json.dumps({"jsonrpc": "2.0", **message}).encode()
