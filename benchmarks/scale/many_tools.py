"""An MCP server with as many tools as its argument says. Each repeats a text."""

import json
import sys
from typing import Any

SCHEMA = {
    "type": "object",
    "properties": {"text": {"type": "string"}, "times": {"type": "integer"}},
    "required": ["text"],
}


def result(method: str, params: Any) -> dict[str, Any] | None:
    if method == "initialize":
        about = {"name": "many", "version": "1"}
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        names = [f"repeat_text_{number}" for number in range(int(sys.argv[1]))]
        return {
            "tools": [{"name": one, "description": "Repeats. " * 30, "inputSchema": SCHEMA} for one in names]
        }
    if method == "tools/call":
        text = params["arguments"]["text"] * params["arguments"].get("times", 1)
        return {"content": [{"type": "text", "text": f"{params['name']}: {text}"}]}
    return None


if __name__ == "__main__":
    for message in map(json.loads, sys.stdin):
        if "id" in message:
            found = result(message["method"], message.get("params"))
            answer = {"result": found} if found else {"error": {"code": -32601, "message": "Unknown method"}}
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)
