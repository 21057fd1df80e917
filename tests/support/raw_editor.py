"""An LSP editor with no library behind it, so that a test can see every message and misbehave at will."""

import contextlib
import itertools
import json
import subprocess
import threading

from lsprotocol import converters

from support.project import TENON
from support.text_editor import splice
from support.waiting import wait_for

_CONVERTER = converters.get_converter()


class RawEditor:
    def __init__(self, project, *, plugin=False, reads=True, **capabilities):
        self.project = project
        self.received = []
        self.texts = {}  # by name
        self.versions = {}
        self._ids = itertools.count(1)
        self._writing = threading.Lock()
        self.process = subprocess.Popen(
            [TENON, "serve"], cwd=project.root, env=project.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        if reads:
            self.start_reading()
        capabilities["window"] = {"workDoneProgress": True}
        if plugin:
            capabilities["experimental"] = {"tenon": {"version": 1}}
        self.initialize_id = self.ask("initialize", capabilities=capabilities, rootUri=project.uri())
        self.notify("initialized")

    def start_reading(self):
        threading.Thread(target=self._read, daemon=True).start()

    def send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        with self._writing:
            self.process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
            self.process.stdin.flush()

    def notify(self, method, **params):
        self.send(method=method, params=params)

    def ask(self, method, **params):
        request_id = next(self._ids)
        self.send(id=request_id, method=method, params=params)
        return request_id

    def answer_to(self, request_id):
        def answers():
            return [message for message in self.sent(None) if message["id"] == request_id]

        return wait_for(answers, f"the answer to request {request_id}", timeout=60)[0]

    def request(self, method, **params):
        return self.answer_to(self.ask(method, **params))["result"]

    def begin(self, prompt="Do it.", **fields):
        arguments = [{"prompt": prompt, **fields}]
        return self.request("workspace/executeCommand", command="tenon.task", arguments=arguments)["taskId"]

    def sent(self, method):
        """The server's messages of this method. Answers have the method None."""
        return [message for message in list(self.received) if message.get("method") == method]

    def open(self, name):
        self.texts[name] = self.project.read(name)
        item = {"languageId": "python", "text": self.texts[name], **self._identifier(name)}
        self.notify("textDocument/didOpen", textDocument=item)

    def type(self, name, old, new):
        start = self.texts[name].rindex(old)
        text, change = splice(self.texts[name], start, start + len(old), new)
        self.report_changes(name, text, [change])

    def report_changes(self, name, text, changes):
        self.texts[name] = text
        self.notify(
            "textDocument/didChange",
            textDocument=self._identifier(name),
            contentChanges=_CONVERTER.unstructure(changes),
        )

    def serve(self, message):
        if message.get("method") in ("tenon/sync", "window/workDoneProgress/create"):
            self.send(id=message["id"], result=None)

    def close(self):
        self.process.kill()
        self.process.wait()
        with contextlib.suppress(OSError):
            self.process.stdin.close()

    def _identifier(self, name):
        self.versions[name] = self.versions.get(name, 0) + 1
        return {"uri": self.project.uri(name), "version": self.versions[name]}

    def _read(self):
        with self.process.stdout as stream, contextlib.suppress(OSError, ValueError):
            while header := stream.readline():
                stream.readline()
                message = json.loads(stream.read(int(header.split(b":")[1])))
                self.received.append(message)
                self.serve(message)
