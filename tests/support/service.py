"""A scripted Anthropic Messages service on loopback."""

import itertools
import json
import select
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from support.replies import Call, Cited, HttpError, Search, Think, as_reply
from support.requests import Request
from support.rules import objections, signature
from support.sdk_types import event_errors, request_errors, validators


class Service:
    key = "scripted-key"

    def __init__(self, handler=None):
        self.reset()
        self.closed = False
        validators("messages")  # now, so that the first request is not kept waiting
        self._ids = itertools.count(1)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), handler or Handler)
        self._server.service = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def reset(self):
        """Forget the requests, the script and all that a test has changed."""
        self.requests = []
        self.complaints = []  # broken rules, unscripted requests and failed hooks; any of them fails the test
        self.chunk = 24  # characters in a delta
        self.models = ["claude-sonnet-5-6", "claude-haiku-5-5"]  # as listed; it answers to any name
        self.window = 200_000
        self.rules = []  # further ones, which Tenon may learn of by breaking them
        self.refused = []  # those that it broke
        self._script = []

    def script(self, *replies):
        """Queues one answer for each request to come.

        Each is a `Reply`, one part of one, a list of parts, an `HttpError`, or a function that is given the
        `Request` and returns any of those.
        """
        self._script += replies

    @property
    def last(self):
        return self.requests[-1]

    def close(self):
        self.closed = True
        self._server.shutdown()
        self._server.server_close()

    def answer(self, request):
        self.requests.append(request)
        if request.key != self.key:
            return HttpError(401, "invalid API key")
        problems = itertools.chain(request_errors("messages", request.body), objections(request))
        if problem := next(problems, None if self._script else "the script has no more replies"):
            self.complaints.append(f"request {len(self.requests)}: {problem}")
            return HttpError(400, problem)
        if rule := next((rule for rule in self.rules if rule.is_broken(request)), None):
            self.refused.append(rule)
            return HttpError(rule.status, rule.message)
        reply = self._script.pop(0)
        reply = reply(request) if callable(reply) else reply
        return reply if isinstance(reply, HttpError) else as_reply(reply)

    def listing(self, name):
        thinking = {
            "types": {kind: {"supported": kind != "enabled"} for kind in ("adaptive", "disabled", "enabled")}
        }
        limits = {"max_input_tokens": self.window, "max_tokens": 64_000}
        return {"type": "model", "id": name, "capabilities": {"thinking": thinking}, **limits}

    def events(self, request, reply):
        events = list(self._events(request, reply))
        if not reply.odd:  # The SDK has no type for a ping.
            self.complaints += event_errors("messages", (one for one in events if one["type"] != "ping"))
        return events

    def _events(self, request, reply):
        usage = {"input_tokens": len(request.text) // 4, "output_tokens": 1} | reply.usage
        message = {
            "type": "message",
            "id": "msg_1",
            "role": "assistant",
            "model": request.body["model"],
            "content": [],
        }
        yield {"type": "message_start", "message": message | {"usage": usage}}
        yield {"type": "ping"}
        blocks = []
        for part in reply.parts:
            blocks.append(self._block(request, part, reply.chunk or self.chunk))
            if isinstance(part, Search):
                call, _ = blocks[-1]
                blocks.append((_search_result(part, call["id"]), []))
        for index, (start, deltas) in enumerate(blocks):
            yield {"type": "content_block_start", "index": index, "content_block": start}
            yield from ({"type": "content_block_delta", "index": index, "delta": one} for one in deltas)
            yield {"type": "content_block_stop", "index": index}
        calling = request.native and any(isinstance(part, Call) for part in reply.parts)
        ending = {"stop_reason": reply.stop or ("tool_use" if calling else "end_turn")}
        if reply.stop == "refusal":
            ending["stop_details"] = {"type": "refusal", "explanation": "A scripted explanation."}
        final_usage = {"output_tokens": reply.usage.get("output_tokens", 20)}
        if request.searches:
            searches = sum(isinstance(part, Search) and not part.error for part in reply.parts)
            final_usage["server_tool_use"] = {"web_search_requests": searches, "web_fetch_requests": 0}
        yield {"type": "message_delta", "delta": ending, "usage": final_usage}
        yield {"type": "message_stop"}

    def _block(self, request, part, size):
        def deltas(kind, key, text):
            return [{"type": kind, key: text[at : at + size]} for at in range(0, len(text), size)]

        position = len(request.body["messages"])
        if isinstance(part, Think) and part.redacted:
            return {"type": "redacted_thinking", "data": signature(request, position, "")}, []
        if isinstance(part, Think):
            signed = {"type": "signature_delta", "signature": signature(request, position, part.text)}
            start = {"type": "thinking", "thinking": "", "signature": ""}
            return start, [*deltas("thinking_delta", "thinking", part.text), signed]
        if isinstance(part, Search):
            assert request.searches, "the request declares no search tool"
            start = {"type": "server_tool_use", "id": f"srvtoolu_{next(self._ids)}", "name": "web_search"}
            arguments = json.dumps({"query": part.query})
            return start | {"input": {}}, deltas("input_json_delta", "partial_json", arguments)
        if isinstance(part, Cited):
            citation = {"type": "web_search_result_location", "url": part.url, "title": part.title}
            citation |= {"cited_text": part.text, "encrypted_index": "sealed"}
            cites = {"type": "citations_delta", "citation": citation}
            return {"type": "text", "text": "", "citations": []}, [
                cites,
                *deltas("text_delta", "text", part.text),
            ]
        if isinstance(part, Call) and request.native:
            start = {"type": "tool_use", "id": part.id or f"toolu_{next(self._ids)}", "name": part.name}
            arguments = json.dumps(part.arguments) if part.raw is None else part.raw
            return start | {"input": {}}, deltas("input_json_delta", "partial_json", arguments)
        text = part.xml() if isinstance(part, Call) else part
        return {"type": "text", "text": ""}, deltas("text_delta", "text", text)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        service, path = self.server.service, self.path.partition("?")[0]
        if path == "/v1/models":
            self._send_json(200, {"data": list(map(service.listing, service.models)), "has_more": False})
        elif path.startswith("/v1/models/"):
            self._send_json(200, service.listing(unquote(path.removeprefix("/v1/models/"))))
        else:
            self._refuse(HttpError(404, f"no such path: {self.path}"))

    def do_POST(self):
        service = self.server.service
        data = self.rfile.read(int(self.headers["content-length"]))
        headers = {name.lower(): value for name, value in self.headers.items()}
        if not (request := self.read_request(data, headers)):
            self._refuse(HttpError(404, f"no such path: {self.path}"))
            return
        try:
            reply = service.answer(request)
            if isinstance(reply, HttpError):
                self._refuse(reply)
            else:
                self._stream(service, request, reply)
        except ConnectionError:
            request.hung_up = self.close_connection = True
        except Exception as error:
            service.complaints.append(f"the script raised {error!r}")
            self.close_connection = True

    def read_request(self, data, headers):
        is_known = self.path.partition("?")[0] == "/v1/messages"
        return Request(json.loads(data), headers, self.path) if is_known else None

    def log_message(self, *_):
        pass

    def _refuse(self, error):
        self._send_json(error.status, _error("api_error", error.message), **error.headers)

    def _send_json(self, status, body, **headers):
        data = json.dumps(body).encode()
        self._head(status, {"content-type": "application/json", "content-length": len(data)} | headers)
        self.wfile.write(data)

    def _stream(self, service, request, reply):
        if reply.before:
            reply.before()
        events = service.events(request, reply)
        half = len(events) // 2
        self._head(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        self._send(events[:half])
        if reply.midway:
            reply.midway()
        match reply.fault:
            case None:
                self._send(events[half:])
            case "drop":
                self.close_connection = True
                return
            case "stall":
                while not (service.closed or select.select([self.connection], [], [], 0.05)[0]):
                    pass
                raise ConnectionResetError
            case "garbage":
                self._chunk(b"event: content_block_delta\ndata: {not json\n\n")
            case "end":
                pass
            case kind:
                self._send([_error(kind, "scripted failure")])
        self._chunk(b"")

    def _head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def _send(self, events):
        for event in events:
            self._chunk(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def _chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))


def _search_result(search, call_id):
    content = [
        {"type": "web_search_result", "url": url, "title": title, "encrypted_content": "sealed"}
        for url, title in search.pages.items()
    ]
    if search.error:
        content = {"type": "web_search_tool_result_error", "error_code": search.error}
    return {"type": "web_search_tool_result", "tool_use_id": call_id, "content": content}


def _error(kind, message):
    return {"type": "error", "error": {"type": kind, "message": message}}
