"""A scripted service on loopback that speaks OpenAI's Chat Completions and Responses."""

import contextlib
import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.openai_streams import chat_chunks, response_events
from support.replies import Reply
from support.requests import Request
from support.sdk_types import event_errors, request_errors

DONE = "[DONE]"
_WIRES = {"/chat/completions": "chat", "/responses": "responses"}
_ENVELOPE = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 0, "model": "scripted"}


@dataclass
class Plain:
    """An answer that is not a stream."""

    status: int
    body: object


def delta(finish=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


def piece(name=None, arguments="", **fields):
    """Part of a tool call."""
    return delta(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


def says(text):
    return [delta(content=text), delta("stop"), DONE]


def refuses(message, status=400, **fields):
    return Plain(status, {"error": {"message": message, **fields}})


class ChatService:
    def __init__(self):
        self.key = None  # None takes any
        self.pages = {}  # what a GET of each path gives
        self.asked = []  # the paths of those
        self.requests = []
        self.complaints = []  # what broke the SDK's types; any of them fails the test
        self.odd = False  # whether the script breaks those types on purpose
        self.accent = ""  # see `chat_chunks`
        self.rules = []
        self.refused = []  # the rules that were broken
        self._script = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.service = self
        self.root = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.root}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def bodies(self):
        return [request.body for request in self.requests]

    @property
    def keys(self):
        return [request.key for request in self.requests]

    def script(self, *answers):
        """Each is a `Plain`, a list of chunks, or a `Reply`, which comes in the format that was asked for."""
        self._script += answers

    def answer(self, request):
        """A `Plain`, or the events, among which are the functions to call on the way."""
        self.requests.append(request)
        if self.key not in (None, request.key):
            return refuses("Incorrect API key provided", 401)
        path = request.path.partition("?")[0]
        wire = next((wire for route, wire in _WIRES.items() if path.endswith(route)), None)
        self.complaints += request_errors(wire, request.body) if wire else ()
        if rule := next((rule for rule in self.rules if rule.is_broken(request)), None):
            self.refused.append(rule)
            return refuses(rule.message, rule.status)
        answer = self._script.pop(0) if self._script else refuses("the script has no more replies", 418)
        if isinstance(answer, Plain):
            return answer
        if not isinstance(answer, Reply):
            return self._checked(wire, answer)
        events = (
            response_events(request, answer)
            if wire == "responses"
            else chat_chunks(request, answer, self.accent)
        )
        events, half = self._checked(wire, events), len(events) // 2
        return list(filter(None, [answer.before, *events[:half], answer.midway, *events[half:]]))

    def _checked(self, wire, events):
        if self.odd or not wire:
            return events
        if wire == "chat":
            events = [one if one == DONE else _ENVELOPE | one for one in events]
        self.complaints += event_errors(wire, (one for one in events if one != DONE))
        return events

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        assert not self.complaints, self.complaints


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        service = self.server.service
        service.asked.append(self.path)
        page = service.pages.get(self.path.partition("?")[0])
        self._send(Plain(200, page) if page else refuses("no such path", 404))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.headers["content-type"] != "application/json":
            self._send(refuses("the body must be JSON", 415))
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        with contextlib.suppress(ConnectionError):
            self._send(self.server.service.answer(Request(body, headers, self.path)))

    def log_message(self, *_):
        pass

    def _send(self, answer):
        is_plain = isinstance(answer, Plain)
        self.send_response(answer.status if is_plain else 200)
        self.send_header("content-type", "application/json" if is_plain else "text/event-stream")
        self.end_headers()
        self.wfile.write(json.dumps(answer.body).encode() if is_plain else b": waiting\n\n")
        for one in () if is_plain else answer:
            if callable(one):
                one()
            else:
                self.wfile.write(f"data: {one if isinstance(one, str) else json.dumps(one)}\n\n".encode())
