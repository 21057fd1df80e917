"""Relays the Language Server Protocol between standard input and output and the server."""

import contextlib
import json
import os
import threading
from collections.abc import Iterator
from multiprocessing.connection import Connection
from typing import BinaryIO

from tenon.ipc.client import join_or_start
from tenon.ipc.hello import Hello


def relay() -> int:
    incoming = os.fdopen(os.dup(0), "rb")
    outgoing = os.fdopen(os.dup(1), "wb")
    connection = join_or_start(Hello("lsp"))
    threading.Thread(target=_pass_to_editor, args=(connection, outgoing), daemon=True).start()
    is_shut_down = False
    for body in _bodies(incoming):
        with contextlib.suppress(ValueError, AttributeError):
            method = json.loads(body).get("method")
            is_shut_down |= method == "shutdown"
            if method == "exit":
                return 0 if is_shut_down else 1
        connection.send_bytes(body)
    return 0


def _bodies(stream: BinaryIO) -> Iterator[bytes]:
    length = 0
    for line in stream:
        name, _, value = line.partition(b":")
        if name.lower() == b"content-length" and value.strip().isdigit():
            length = int(value)
        elif length and not line.strip():
            yield stream.read(length)
            length = 0


def _pass_to_editor(connection: Connection, stream: BinaryIO) -> None:
    with contextlib.suppress(OSError, EOFError):
        while True:
            body = connection.recv_bytes()
            stream.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
            stream.flush()
    os._exit(1)
