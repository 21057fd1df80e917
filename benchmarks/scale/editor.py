"""The least of an editor, with or without a plugin. Its texts are ASCII, with LF line ends."""

import hashlib
import itertools
import json
import queue
import subprocess
import threading
import time
from collections import defaultdict
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from support import TENON
from support.isolation import stop_server_of

PATIENCE = 1800  # seconds


class Editor:
    def __init__(self, root: Path, environment: dict[str, str], plugin: bool) -> None:
        self.root = root
        self.plugin = plugin
        self.home = environment["TENON_HOME"]
        self.texts: dict[str, str] = {}  # by URI
        self.versions: dict[str, int] = {}
        self.unsaved: set[str] = set()
        self.events: list[Any] = []
        self.endings = queue.SimpleQueue[str]()
        self.process = subprocess.Popen(
            [TENON, "serve"], cwd=root, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._ids = itertools.count(1)
        self._answers: dict[int, Future[Any]] = defaultdict(Future)
        self._sending = threading.Lock()
        threading.Thread(target=self._listen, daemon=True).start()
        capabilities = {
            "window": {"workDoneProgress": True},
            "workspace": {"applyEdit": True, "workspaceEdit": {"documentChanges": True}},
            "experimental": {"tenon": {"version": 1}} if plugin else {},
        }
        self.request("initialize", processId=None, rootUri=root.as_uri(), capabilities=capabilities)
        self._notify("initialized")

    def request(self, method: str, **params: Any) -> Any:
        answer = self._answers[number := next(self._ids)]
        self._send(id=number, method=method, params=params)
        return answer.result(PATIENCE)

    def command(self, name: str, **argument: Any) -> Any:
        return self.request("workspace/executeCommand", command=name, arguments=[argument])

    def uri(self, name: str) -> str:
        return (self.root / name).as_uri()

    def text(self, name: str) -> str:
        return self.texts[self.uri(name)]

    def open(self, name: str) -> None:
        uri = self.uri(name)
        self.texts[uri], self.versions[uri] = (self.root / name).read_text(), 1
        item = {"uri": uri, "languageId": "text", "version": 1, "text": self.texts[uri]}
        self._notify("textDocument/didOpen", textDocument=item)
        self._report()

    def type(self, name: str, text: str) -> None:
        """At the start of the file."""
        start = {"line": 0, "character": 0}
        self._change(self.uri(name), [{"range": {"start": start, "end": start}, "newText": text}])

    def outcome_of(self, task_id: str) -> str:
        """Wait for the end of this task's turn. `endings` also has those of other editors' tasks."""
        while True:
            for event in self.events:
                if event["type"] == "turn_ended" and event["taskId"] == task_id:
                    return str(event["outcome"])
            time.sleep(0.05)

    def leave(self) -> None:
        with self._sending:
            self.process.stdin.close()
        self.process.wait()

    def close(self) -> None:
        """Leave, and stop the server."""
        self.leave()
        stop_server_of(self.home)

    def _change(self, uri: str, edits: list[Any]) -> None:
        text, edits = self.texts[uri], edits[::-1]
        for edit in edits:
            start, end = (_offset(text, edit["range"][side]) for side in ("start", "end"))
            text = text[:start] + edit["newText"] + text[end:]
        self.texts[uri], self.versions[uri] = text, self.versions[uri] + 1
        self.unsaved.add(uri)
        self._notify(
            "textDocument/didChange",
            textDocument={"uri": uri, "version": self.versions[uri]},
            contentChanges=[{"range": edit["range"], "text": edit["newText"]} for edit in edits],
        )

    def _report(self) -> None:
        if self.plugin:
            tabs = list(self.texts)
            self._notify("tenon/editorState", visibleFiles=tabs[:1], openTabs=tabs, unsaved=[*self.unsaved])

    def _serve(self, method: str, params: Any) -> Any:
        match method:
            case "tenon/sync":
                self._report()
            case "tenon/applyEdit":
                fits = hashlib.sha256(self.texts[params["uri"]].encode()).hexdigest() == params["sha256"]
                if fits:
                    self._change(params["uri"], params["edits"])
                return {"applied": fits}
            case "workspace/applyEdit":
                (change,) = params["edit"]["documentChanges"]
                self._change(change["textDocument"]["uri"], change["edits"])
                return {"applied": True}
            case "tenon/event":
                self.events.append(params)
            case "$/progress" if params["value"]["kind"] == "end":
                self.endings.put(params["value"].get("message"))
        return None

    def _listen(self) -> None:
        stream = self.process.stdout
        while header := stream.readline():
            while stream.readline().strip():
                pass
            message = json.loads(stream.read(int(header.partition(b":")[2])))
            if "method" in message:
                result = self._serve(message["method"], message.get("params"))
                if "id" in message:
                    self._send(id=message["id"], result=result)
            elif "error" in message:
                self._answers.pop(message["id"]).set_exception(RuntimeError(message["error"]["message"]))
            else:
                self._answers.pop(message["id"]).set_result(message.get("result"))

    def _notify(self, method: str, **params: Any) -> None:
        self._send(method=method, params=params)

    def _send(self, **message: Any) -> None:
        data = json.dumps({"jsonrpc": "2.0", **message}).encode()
        with self._sending:
            if self.process.stdin.closed:  # The server may still be asking as the editor leaves.
                return
            self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(data), data))
            self.process.stdin.flush()


def _offset(text: str, position: dict[str, int]) -> int:
    start, lines = 0, position["line"]
    while (passed := text.count("\n", start, start + 65536)) < lines and start < len(text):
        start, lines = start + 65536, lines - passed
    for _ in range(lines):
        start = text.index("\n", start) + 1
    return start + position["character"]
