"""A server that misbehaves on request. It speaks the oldest protocol, or with `modern` only the newest."""

import json
import os
import sys

MODERN = "modern" in sys.argv
tools = ["pid", "die", "hang", "grow", *(f"filler_{n}" for n in range(500 * ("large" in sys.argv)))]
ODD_LISTS = {
    "tools": [
        {"name": "pid", "inputSchema": {"type": "object", "required": ["id"]}},
        {"name": "union", "inputSchema": {"anyOf": [{"required": ["id"]}, {"required": ["name"]}]}},
        {"name": "php", "inputSchema": {"type": "object", "properties": [], "required": True}},
        {"name": "bare", "description": 5, "outputSchema": {"type": "array"}, "annotations": "x"},
        {"name": "loose", "inputSchema": {"$schema": 4, "properties": {"a": "string"}, "required": [1]}},
        {"description": "It has no name."},
        None,
    ],
    "resources": [{"uri": "shop://a", "size": "big"}, {"name": "no address"}],
    "resourceTemplates": None,
    "prompts": [{"name": "greet", "arguments": [{"name": "who", "required": True}, 3]}, "x"],
}


def odd_result_of(method):
    if method == "prompts/get":
        image = {"type": "image", "mimeType": "image/png", "data": os.environ["PICTURE"]}
        audio = {"type": "audio", "mimeType": "audio/wav", "data": "AAAA"}
        return {"messages": [{"role": "user", "content": part} for part in (image, audio)]}
    if method == "initialize" and not MODERN:
        return result_of(method, {}) | {"capabilities": {"tools": {}, "resources": {}, "prompts": {}}}
    if method == "server/discover" and MODERN:
        return result_of(method, {}) | {"capabilities": {"tools": {}, "resources": {}, "prompts": {}}}
    if method == "tools/call":
        return {"content": [{"type": "text", "text": "fine"}, {"type": "json", "json": 4711}]}
    return ODD_LISTS if method.endswith("/list") else None


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def result_of(method, params):
    if method == "initialize" and not MODERN:
        about = {"name": "scripted", "version": "0"}
        return {"protocolVersion": "2024-11-05", "serverInfo": about, "capabilities": {"tools": {}}}
    if method == "server/discover" and MODERN:
        return {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}
    if method == "tools/list":
        start = int(params.get("cursor", 0))
        page = [{"name": name, "inputSchema": {"type": "object"}} for name in tools[start : start + 3]]
        return {"tools": page} | ({"nextCursor": str(start + 3)} if tools[start + 3 :] else {})
    if method == "tools/call":
        if params["name"] == "die":
            sys.exit("out of cheese")
        if params["name"] == "grow":
            tools.append("grown")
            send(method="notifications/tools/list_changed")
        return {"content": [{"type": "text", "text": str(os.getpid())}]}
    return None


for request in map(json.loads, sys.stdin):
    params = request.get("params") or {}
    if "id" not in request or params.get("name") == "hang":
        continue
    result = odd_result_of(request["method"]) if "odd" in sys.argv else result_of(request["method"], params)
    if result:
        extra = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"} if MODERN else {}
        send(id=request["id"], result=result | extra)
    else:
        send(id=request["id"], error={"code": -32601, "message": "unknown"})
