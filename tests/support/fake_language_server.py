"""A small language server with faults to order: `fake_language_server.py LOG [MODE...]`.

A line with BAD is an error, and so is one with USE while no open file has DEFINE.
"""

import json
import os
import re
import sys
import time

log, *modes = sys.argv[1:]
texts = {}
held = []


def send(**message):
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    sys.stdout.buffer.flush()


def span(line, start, end):
    return {"start": {"line": line, "character": start}, "end": {"line": line, "character": end}}


def problems(uri):
    is_defined = any("DEFINE" in text for text in texts.values())
    return [
        {"range": span(number, 0, 1), "message": line, "severity": 1}
        for number, line in enumerate(texts[uri].splitlines())
        if "BAD" in line or ("USE" in line and not is_defined)
    ]


def occurrences(params):
    """The places of the word that starts at the position, in UTF-8 columns."""
    uri = params["textDocument"]["uri"]
    lines = texts[uri].encode().splitlines()
    word = re.match(rb"\w+", lines[params["position"]["line"]][params["position"]["character"] :])[0]
    return [
        {"uri": uri, "range": span(number, *found.span())}
        for number, line in enumerate(lines)
        for found in re.finditer(word, line)
    ]


def take_text(params):
    document = params["textDocument"]
    uri = document["uri"]
    texts[uri] = document["text"] if "text" in document else params["contentChanges"][0]["text"]
    if "pull" in modes:
        return
    version = {} if "unversioned" in modes else {"version": document["version"]}
    held.append({"uri": uri, "diagnostics": problems(uri), **version})
    while held and "SLOW" not in texts[uri]:
        send(method="textDocument/publishDiagnostics", params=held.pop(0))


def answer(method, params):
    if method == "initialize":
        offers = {"referencesProvider": True, "renameProvider": True, "positionEncoding": "utf-8"}
        return {"capabilities": offers | ({"diagnosticProvider": {}} if "pull" in modes else {})}
    if method == "textDocument/diagnostic":
        return {"kind": "full", "items": problems(params["textDocument"]["uri"])}
    if method == "$/ping":
        return None
    places = occurrences(params)
    if method == "textDocument/rename":
        edits = [{"range": place["range"], "newText": params["newName"]} for place in places]
        return {"changes": {places[0]["uri"]: edits}}
    return places


with open(log, "a") as file:
    print(json.dumps({"pid": os.getpid(), "environment": dict(os.environ)}), file=file)
while header := sys.stdin.buffer.readline():
    while sys.stdin.buffer.readline().strip():
        pass
    message = json.loads(sys.stdin.buffer.read(int(header.split()[1])))
    method = message["method"]
    if f"crash:{method}" in modes:
        sys.exit("out of cheese")
    if f"hang:{method}" in modes:
        time.sleep(600)
    if "id" in message:
        send(id=message["id"], result=answer(method, message["params"]))
    elif method in ("textDocument/didOpen", "textDocument/didChange"):
        take_text(message["params"])
