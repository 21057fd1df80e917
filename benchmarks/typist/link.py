"""Runs `tenon serve` for the editor, and carries the messages between them.

It can delay them. It also adds commands of its own, so that a task starts without the typist's keyboard.
"""

import contextlib
import json
import queue
import shlex
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from support import TENON

Message = dict[str, Any]

PATIENCE = 120  # seconds
_OWN_ID = "typist"


class Link:
    def __init__(self, root: Path, log: Path) -> None:
        self.delay = 0.0  # seconds, each way
        self.opened: set[str] = set()  # the names of the files that the editor has reported
        self._root, self._log = root, log
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._server: subprocess.Popen[bytes] | None = None
        self._answers = queue.SimpleQueue[Message]()
        self._endings = queue.SimpleQueue[Message]()
        _spawn(self._serve)

    def write_program(self, path: Path) -> Path:
        port = self._listener.getsockname()[1]
        relay = shlex.join([sys.executable, str(Path(__file__).with_name("relay.py")), str(port)])
        path.write_text(f'#!/bin/sh\n[ "$1" = serve ] && exec {relay}\nexec {shlex.quote(TENON)} "$@"\n')
        path.chmod(0o755)
        return path

    def execute(self, command: str, **argument: Any) -> Any:
        params = {"command": command, "arguments": [argument]}
        self._to_server(
            {"jsonrpc": "2.0", "id": _OWN_ID, "method": "workspace/executeCommand", "params": params}
        )
        answer = self._answers.get(timeout=PATIENCE)
        if "error" in answer:
            raise RuntimeError(f"{command} failed: {answer['error']['message']}")
        return answer["result"]

    def await_ending(self, task_id: str) -> Message:
        """Wait for the end of this task's turn. The editor also hears of the project's other tasks."""
        while True:
            ending = self._endings.get(timeout=PATIENCE)
            if ending["taskId"] == task_id:
                return ending

    def close(self) -> None:
        self._listener.close()
        if self._server:
            self._server.terminate()
            self._server.wait()

    def _serve(self) -> None:
        editor, _ = self._listener.accept()
        editor.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with self._log.open("wb") as log:
            self._server = subprocess.Popen(
                [TENON, "serve"], cwd=self._root, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log
            )
        assert self._server.stdin and self._server.stdout
        self._to_server = self._lane(self._server.stdin)
        _spawn(self._from_server, self._server.stdout, self._lane(editor.makefile("wb")))
        for message in _messages(editor.makefile("rb")):
            self._to_server(message)
            if message.get("method") == "textDocument/didOpen":
                self.opened.add(message["params"]["textDocument"]["uri"].rpartition("/")[2])

    def _from_server(self, source: IO[bytes], to_editor: Callable[[Message], None]) -> None:
        for message in _messages(source):
            if message.get("id") == _OWN_ID:
                self._answers.put(message)
                continue
            to_editor(message)
            if message.get("method") == "tenon/event" and message["params"]["type"] == "turn_ended":
                self._endings.put(message["params"])

    def _lane(self, sink: IO[bytes]) -> Callable[[Message], None]:
        """Gives a function that sends a message, which arrives after the delay and in order."""
        on_the_way = queue.SimpleQueue[tuple[float, Message]]()

        def deliver() -> None:
            while True:
                due, message = on_the_way.get()
                time.sleep(max(due - time.monotonic(), 0))
                body = json.dumps(message).encode()
                sink.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
                sink.flush()

        _spawn(deliver)
        return lambda message: on_the_way.put((time.monotonic() + self.delay, message))


def _messages(source: IO[bytes]) -> Iterator[Message]:
    length = 0
    for line in source:
        if line.lower().startswith(b"content-length:"):
            length = int(line.partition(b":")[2])
        elif not line.strip():
            yield json.loads(source.read(length))


def _spawn(work: Callable[..., None], *arguments: Any) -> None:
    def run() -> None:
        with contextlib.suppress(OSError):  # One end has gone.
            work(*arguments)

    threading.Thread(target=run, daemon=True).start()
