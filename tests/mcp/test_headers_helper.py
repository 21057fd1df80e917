"""A `headersHelper`, against a server of the test's own that takes one token at a time."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tenon.core.errors import TenonError
from tenon.mcp.server_types import RequestCallbacks

RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "shop", "version": "1"},
    },
    "tools/list": {"tools": [{"name": "stock", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "in stock"}]},
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.headers.get_all("authorization") != [self.server.token]:
            self.send_error(401)
            return
        self.send_response(200 if "id" in request else 202)
        self.send_header("content-type", "application/json")
        self.end_headers()
        if "id" in request:
            answer = {"jsonrpc": "2.0", "id": request["id"], "result": RESULTS[request["method"]]}
            self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def shop(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.entry = {"type": "http", "url": f"http://127.0.0.1:{server.server_port}/mcp"}
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def python(code):
    """Return a command that both sh and cmd run."""
    return f'"{sys.executable}" -c "import os, sys; {code}"'


async def test_the_helpers_headers_win_and_are_renewed(project, connect, shop):
    shop.token = "first"
    project.write("s.json", '{"authorization": "first"}')
    helper = python("print(open(os.environ['CLAUDE_CODE_MCP_SERVER_NAME'] + '.json').read())")
    hub = await connect(s=shop.entry | {"headers": {"Authorization": "stale"}, "headersHelper": helper})
    assert hub.status()[0].state == "ready"
    shop.token = "second"
    project.write("s.json", '{"authorization": "second"}')
    assert (await hub.server("s").call_tool("stock", {}, RequestCallbacks())).text == "in stock"
    shop.token = "third"
    with pytest.raises(TenonError, match="headersHelper"):
        await hub.server("s").call_tool("stock", {}, RequestCallbacks())


async def test_a_failing_helper_is_named_without_its_output(connect, shop):
    hub = await connect(
        failing=shop.entry | {"headersHelper": python("sys.stderr.write('locked'); sys.exit(3)")},
        plain=shop.entry | {"headersHelper": "echo hush"},
    )
    failing, plain = (status.error for status in hub.status())
    assert "exit code 3 (locked)" in failing and "JSON object" in plain and "hush" not in plain


async def test_a_projects_helper_needs_trust_and_gets_no_secrets(project, connect, shop, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "hush")
    entry = shop.entry | {"headersHelper": python("print(os.environ)") + " > seen.txt"}
    for_this_folder = {project.root.as_posix(): {"mcpServers": {"s": entry}}}
    project.write(".mcp.json", json.dumps({"projects": for_this_folder}))
    await connect()
    assert not project.exists("seen.txt")
    assert json.dumps(entry["headersHelper"]) in project.tenon("trust").stdout
    await connect()
    assert "CLAUDE_PROJECT_DIR" in project.read("seen.txt") and "hush" not in project.read("seen.txt")


async def test_a_helper_that_prints_too_much_is_refused(connect, shop):
    hub = await connect(s=shop.entry | {"headersHelper": python("print(' ' * 200_000 + '{}')")})
    assert "printed over 64 KiB" in hub.status()[0].error
