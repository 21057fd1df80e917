"""A scripted Chat Completions service on loopback. A test gives the chunks, so that it can give odd ones."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DONE = "[DONE]"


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
        self.bodies = []
        self.keys = []
        self._script = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.service = self
        self.root = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.root}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def script(self, *answers):
        """Each is a `Plain` or a list of chunks."""
        self._script += answers

    def answer(self, body, key):
        self.bodies.append(body)
        self.keys.append(key)
        if self.key not in (None, key):
            return refuses("Incorrect API key provided", 401)
        return self._script.pop(0) if self._script else refuses("the script has no more replies", 418)

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        service = self.server.service
        service.asked.append(self.path)
        page = service.pages.get(self.path)
        self._send(Plain(200, page) if page else refuses("no such path", 404))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.headers["content-type"] != "application/json":
            self._send(refuses("the body must be JSON", 415))
            return
        key = self.headers.get("authorization", "").removeprefix("Bearer ")
        self._send(self.server.service.answer(body, key))

    def log_message(self, *_):
        pass

    def _send(self, answer):
        if isinstance(answer, Plain):
            status, kind, text = answer.status, "application/json", json.dumps(answer.body)
        else:
            events = (f"data: {one if isinstance(one, str) else json.dumps(one)}\n\n" for one in answer)
            status, kind, text = 200, "text/event-stream", ": waiting\n\n" + "".join(events)
        self.send_response(status)
        self.send_header("content-type", kind)
        self.end_headers()
        self.wfile.write(text.encode())
