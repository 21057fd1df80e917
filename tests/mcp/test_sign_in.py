import json
import shlex
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit
from urllib.request import urlopen

import pytest

from support import TENON


class Guarded(BaseHTTPRequestHandler):
    """An MCP server that wants a token, and the authorization server that gives it."""

    def do_GET(self):
        base, url = f"http://{self.headers['Host']}", urlsplit(self.path)
        if "oauth-protected-resource" in url.path:
            self.reply(200, {"resource": f"{base}/mcp", "authorization_servers": [base]})
        elif "oauth-authorization-server" in url.path:
            ends = {
                f"{name}_endpoint": f"{base}/{name}" for name in ("authorization", "token", "registration")
            }
            able = {"response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]}
            self.reply(200, {"issuer": base} | ends | able)
        elif url.path == "/authorization":
            asked = dict(parse_qsl(url.query))
            self.server.clients.append(asked["client_id"])
            granted = urlencode({"code": "c", "state": asked["state"]})
            self.reply(302, {}, Location=f"{asked['redirect_uri']}?{granted}")
        else:
            self.reply(405, {})

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/registration":
            self.reply(201, json.loads(body) | {"client_id": "tenon"})
        elif self.path == "/token":
            self.reply(200, {"access_token": "sesame", "token_type": "Bearer", "expires_in": 3600})
        elif self.headers["Authorization"] != "Bearer sesame":
            self.reply(401, {}, **{"WWW-Authenticate": "Bearer"})
        elif "id" in (request := json.loads(body)):
            about = {"name": "guarded", "version": "0"}
            result = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": about}
            self.reply(200, {"jsonrpc": "2.0", "id": request["id"], "result": result})
        else:
            self.reply(202, {})

    def reply(self, status, body, **headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Type": "application/json"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


@pytest.fixture
def clients():
    return []


@pytest.fixture
def url(clients):
    with ThreadingHTTPServer(("127.0.0.1", 0), Guarded) as server:
        server.clients = clients
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/mcp"
        server.shutdown()


@pytest.mark.parametrize("given", [{}, {"oauth": {"clientId": "mine"}}])
async def test_a_header_or_a_sign_in_opens_a_guarded_server(project, connect, url, clients, given):
    right, wrong = ({"url": url, "headers": {"Authorization": f"Bearer {key}"}} for key in ("sesame", "no"))
    hub = await connect(keyed=right, s={"url": url} | given, wrong=wrong)
    keyed, guarded, refused = hub.status()
    assert "HTTP 401" in refused.error
    assert keyed.state == "ready" and "tenon mcp login s" in guarded.error

    command = [TENON, "mcp", "login", "s"]
    env = project.env | {"BROWSER": shlex.join([sys.executable, "-c", "pass", "%s"])}
    with subprocess.Popen(command, cwd=project.root, env=env, stdout=subprocess.PIPE, text=True) as login:
        urlopen(login.stdout.readline().split()[-1], timeout=30).close()
        assert "Connected to s" in login.stdout.read()
    await hub.server("s").connected()
    assert hub.status()[1].state == "ready"
    assert clients == ["mine" if given else "tenon"]
