"""The Language Server Protocol's side of `tenon serve`."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from tenon_cli.relay.dialect import Message, RelayDialect, RequestId
from tenon_cli.relay.lsp_state import EditorState

_REQUEST_FAILED = -32803
_CONTENT_MODIFIED = -32801  # Editors show nothing of this error.
_WARNING = 2


class LspDialect(RelayDialect):
    service = "lsp"

    def __init__(self, tell_editor: Callable[[Message], None]) -> None:
        super().__init__(tell_editor)
        self._state = EditorState()
        self._is_initialized = False  # The editor has its answer to `initialize`.
        self._warnings: list[str] = []
        self._progress_tokens: set[int | str] = set()
        self._marked_uris: set[str] = set()  # documents with diagnostics of the server's

    def read(self, stream: BinaryIO) -> Iterator[bytes]:
        length = 0
        for line in stream:
            name, _, value = line.partition(b":")
            if name.lower() == b"content-length" and value.strip().isdigit():
                length = int(value)
            elif length and not line.strip():
                yield stream.read(length)
                length = 0

    def frame(self, body: bytes) -> bytes:
        return b"Content-Length: %d\r\n\r\n%b" % (len(body), body)

    def note_from_editor(self, message: Message) -> None:
        if message.get("method") == "shutdown":
            self.is_closing = True
        elif message.get("method") == "exit":
            self.exit_code = 0 if self.is_closing else 1
        # The server refuses a malformed message too, so there is nothing to remember of one.
        with contextlib.suppress(LookupError, TypeError, AttributeError, ValueError):
            self._state.follow(message)

    def note_from_server(self, message: Message) -> None:
        match message:
            case {"result": {"capabilities": dict(capabilities)}} if not self._is_initialized:
                self._is_initialized = True
                self._state.encoding = capabilities.get("positionEncoding", "utf-16")
                self._show_warnings()
            case {"method": "$/progress", "params": {"token": token, "value": {"kind": "begin"}}}:
                self._progress_tokens.add(token)
            case {"method": "$/progress", "params": {"token": token, "value": {"kind": "end"}}}:
                self._progress_tokens.discard(token)
            case {"method": "textDocument/publishDiagnostics", "params": {"uri": uri, "diagnostics": []}}:
                self._marked_uris.discard(uri)
            case {"method": "textDocument/publishDiagnostics", "params": {"uri": uri}}:
                self._marked_uris.add(uri)

    def replay(self) -> list[Message]:
        return self._state.replay()

    def server_lost(self, request_ids: list[RequestId]) -> None:
        for request_id in request_ids:
            self._notify("$/cancelRequest", {"id": request_id})
        for token in self._progress_tokens:
            self._notify("$/progress", {"token": token, "value": {"kind": "end", "message": "Interrupted"}})
        for uri in self._marked_uris:
            self._notify("textDocument/publishDiagnostics", {"uri": uri, "diagnostics": []})
        if self._progress_tokens and not self._state.has_plugin:
            self.warn("The server ended in the middle of a turn. Send the task a message to continue it.")
        self._progress_tokens.clear()
        self._marked_uris.clear()

    def reconnected(self) -> None:
        if self._state.has_plugin and self._is_initialized:
            self._notify("tenon/reconnected", {})

    def warn(self, text: str) -> None:
        self._warnings.append(text)
        if self._is_initialized:
            self._show_warnings()

    def ends_session(self, message: Message) -> bool:
        # Editors close their documents on the way out.
        return self.is_closing or message.get("method") in ("shutdown", "exit", "textDocument/didClose")

    def holds_unsaved_text(self) -> bool:
        return self._state.holds_unsaved_text()

    def answer_for_lost_server(self, method: str, reason: str) -> Message:
        if method == "shutdown":
            return {"result": None}
        # The editor asks these of its own accord, and will ask again.
        is_automatic = method.startswith("textDocument/") or method == "tenon/nextEdit"
        return {"error": {"code": _CONTENT_MODIFIED if is_automatic else _REQUEST_FAILED, "message": reason}}

    def _show_warnings(self) -> None:
        for text in self._warnings:
            self._notify("window/showMessage", {"type": _WARNING, "message": f"Tenon: {text}"})
        self._warnings.clear()

    def _notify(self, method: str, params: dict[str, Any]) -> None:
        self.tell_editor({"method": method, "params": params})
