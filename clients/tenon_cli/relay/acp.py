"""The Agent Client Protocol's side of `tenon acp`."""

import sys
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from tenon_cli.relay.dialect import Message, RelayDialect, RequestId

_OPENING_METHODS = ("session/new", "session/load", "session/resume")
_TURN_LOST = "Tenon's server ended in the middle of this turn. Send a message to continue the task."


class AcpDialect(RelayDialect):
    service = "acp"

    def __init__(self, tell_editor: Callable[[Message], None]) -> None:
        super().__init__(tell_editor)
        self._initialize: Message | None = None
        self._requests: dict[RequestId, Message] = {}  # the editor's, until they are answered
        self._sessions: dict[str, dict[str, Any]] = {}  # the parameters that reopen each one
        self._running_calls: set[tuple[str, str]] = set()  # each with its session's id first
        self._warnings: list[str] = []

    def read(self, stream: BinaryIO) -> Iterator[bytes]:
        return (line for line in stream if line.strip())

    def frame(self, body: bytes) -> bytes:
        return body + b"\n"

    def note_from_editor(self, message: Message) -> None:
        match message:
            case {"method": "initialize", "id": int() | str()}:
                self._initialize = message
            case {"method": "session/close", "params": {"sessionId": str(session_id)}}:
                self._sessions.pop(session_id, None)
            case {"method": str(method), "id": int() | str() as request_id, "params": dict(params)}:
                self._requests[request_id] = message
                if method == "session/prompt":
                    self._show_warnings(str(params.get("sessionId")))

    def note_from_server(self, message: Message) -> None:
        match message:
            case {"method": "session/update", "params": {"sessionId": session_id, "update": update}}:
                self._note_update(session_id, update)
            case {"id": request_id} if "method" not in message and request_id in self._requests:
                request = self._requests.pop(request_id)
                if "result" in message:
                    self._note_result(request, message["result"] or {})

    def replay(self) -> list[Message]:
        # The editor has each thread on its screen, so the sessions are resumed and not loaded.
        resumes = [
            {"id": f"tenon-resume-{session_id}", "method": "session/resume", "params": params}
            for session_id, params in self._sessions.items()
        ]
        return [self._initialize, *resumes] if self._initialize else resumes

    def server_lost(self, request_ids: list[RequestId]) -> None:
        for request_id in request_ids:
            self.tell_editor({"method": "$/cancel_request", "params": {"requestId": request_id}})
        for session_id, call_id in self._running_calls:
            self._update(session_id, sessionUpdate="tool_call_update", toolCallId=call_id, status="failed")
        self._running_calls.clear()
        self._requests.clear()

    def reconnected(self) -> None:
        """The editor need not know, since its next prompt just works."""

    def warn(self, text: str) -> None:
        # The protocol can show a text only in a thread, so the user reads it with the next prompt.
        print(f"tenon: {text}", file=sys.stderr, flush=True)
        self._warnings.append(text)

    def answer_for_lost_server(self, method: str, reason: str) -> Message:
        return super().answer_for_lost_server(method, _TURN_LOST if method == "session/prompt" else reason)

    def _note_result(self, request: Message, result: dict[str, Any]) -> None:
        params = request["params"]
        session_id = result.get("sessionId") or params.get("sessionId")
        if request["method"] in _OPENING_METHODS:
            choices = self._sessions.get(session_id, {}).get("_meta", {"tenon": {}})
            self._sessions[session_id] = params | {"sessionId": session_id, "_meta": choices}
        elif "_meta" in result and session_id in self._sessions:
            # The server says here which model, mode and so on the user has chosen.
            self._sessions[session_id]["_meta"] = result["_meta"]

    def _note_update(self, session_id: str, update: dict[str, Any]) -> None:
        match update:
            case {"toolCallId": call_id, "status": "in_progress"}:
                self._running_calls.add((session_id, call_id))
            case {"toolCallId": call_id, "status": "completed" | "failed"}:
                self._running_calls.discard((session_id, call_id))

    def _show_warnings(self, session_id: str) -> None:
        for text in self._warnings:
            content = {"type": "text", "text": f"> {text}\n\n"}
            self._update(session_id, sessionUpdate="agent_message_chunk", content=content)
        self._warnings.clear()

    def _update(self, session_id: str, **update: object) -> None:
        self.tell_editor({"method": "session/update", "params": {"sessionId": session_id, "update": update}})
