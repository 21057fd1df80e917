"""The local provider with the real llama.cpp and SmolLM2-135M. The hub is a stand-in on loopback."""

import asyncio
import hashlib
import json
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path

import httpx2
import pytest

from tenon.config.settings import ServiceSettings, Settings
from tenon.context.prompt import make_setup
from tenon.core.errors import TenonError, UsageError
from tenon.core.events import DownloadProgress, TextDelta
from tenon.core.messages import Message, Text
from tenon.models import token_limits
from tenon.models.local import client as local
from tenon.models.local import files as local_files
from tenon.models.local.client import LocalModel
from tenon.models.model import ModelRequest
from tenon.tools.catalogue import TOOLS

HELLO = ModelRequest("", (Message("user", (Text("Say hello."),)),), max_tokens=4)


def needs(found, what):
    if not found:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")
    return found


@pytest.fixture
def gguf():
    path = needs(os.environ.get("SMOLLM2_GGUF"), "SMOLLM2_GGUF: see docs/internals/architecture.md")
    return os.path.abspath(path)


@pytest.fixture
async def model_named(tmp_path, monkeypatch):
    needs(find_spec("xllamacpp"), "the `local` extra")
    monkeypatch.setenv("TENON_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("LLAMA_ARG_THREADS", "1")
    monkeypatch.delenv("HF_HUB_ETAG_TIMEOUT", raising=False)  # Windows refuses a very long one.
    made = []

    def make(name):
        made.append(LocalModel(ServiceSettings(provider="local", model=str(name), context_window=2048)))
        return made[-1]

    yield make
    for model in made:
        await model.close()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The files of the repository acme/tiny."""
    files = {}

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            if self.path.startswith("/api/models/acme/tiny/tree/"):
                body = json.dumps(
                    [{"type": "file", "path": f, "size": 1, "oid": "0"} for f in files]
                ).encode()
            else:
                body = files.get(self.path.rpartition("/")[2])
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body or b"")))
            self.send_header("ETag", hashlib.sha256(body or b"").hexdigest())
            self.send_header("X-Repo-Commit", "a" * 40)
            self.end_headers()
            return body or b""

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
        yield files
        server.shutdown()


async def test_a_small_model_gives_a_valid_call(model_named, gguf):
    model, events = model_named(gguf), []
    await model.start(None)
    assert (await model.limits()).window == 2048
    setup = make_setup(Settings(provider="local", model=gguf))
    task = Message("user", (Text("<task>\nWho wrote song.txt?\n</task>"),))
    (call,) = (await model.reply(ModelRequest(setup.system, (task,), setup.tools), events.append)).blocks
    assert (call.name, TOOLS[call.name].validate(call.arguments).path) == ("read_file", "song.txt")
    assert events and not any(isinstance(event, TextDelta) for event in events)


async def test_a_child_that_is_too_busy_to_answer_still_has_a_window(model_named, gguf, monkeypatch):
    monkeypatch.setattr(token_limits, "LOOKUP_TIMEOUT", 0)
    model = model_named(gguf)
    await model.start(None)
    assert (await model.limits()).window == 2048


async def test_the_child_starts_once_wants_its_key_and_restarts(model_named, gguf):
    model = model_named(gguf)
    await model.start(None)
    first = model._child
    await model.start(None)
    assert model._child is first
    async with httpx2.AsyncClient(trust_env=False) as keyless:
        answer = await keyless.post(f"{model._client._endpoint.url}/chat/completions", json={})
    assert answer.status_code == 401
    first.kill()
    await first.wait()
    assert (await model.reply(HELLO, lambda event: None)).blocks[0].text
    second = model._child
    await model.close()
    assert second is not first and second.returncode is not None


async def test_the_child_ends_when_tenon_is_killed(model_named, gguf):
    program = (
        "import asyncio, sys; from tenon.models.local.client import *\n"
        "async def main():\n"
        "    model = LocalModel(ServiceSettings(model=sys.argv[1], context_window=1024))\n"
        "    await model.start(None)\n"
        "    print(model._client._client.base_url.port, flush=True)\n"
        "    await asyncio.Event().wait()\n"
        "asyncio.run(main())"
    )
    parent = await asyncio.create_subprocess_exec(sys.executable, "-c", program, gguf, stdout=-1)
    port = int(await parent.stdout.readline())
    (await asyncio.open_connection("127.0.0.1", port))[1].close()
    parent.kill()
    await parent.wait()
    with pytest.raises(ConnectionError):
        async with asyncio.timeout(30):
            while True:
                (await asyncio.open_connection("127.0.0.1", port))[1].close()
                await asyncio.sleep(0.05)


async def test_a_download_shows_progress_and_is_kept(model_named, gguf, hub):
    weights, events = Path(gguf).read_bytes(), []
    hub |= {"tiny-q8_0.gguf": weights, "tiny-f16.gguf": b"other"}
    await model_named("acme/tiny:Q8_0").start(events.append)
    assert events[0].done < len(weights)
    assert events[-1] == DownloadProgress("tiny-q8_0.gguf", len(weights), len(weights))
    hub.clear()
    assert (await model_named("acme/tiny").reply(HELLO, lambda event: None)).blocks[0].text


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("models/gone.gguf", "There is no model file .*gone.gguf"),
        (__file__, "is not a GGUF file"),
        ("acme/gone", "no repository acme/gone"),
        ("acme/tiny:Q2_K", "acme/tiny has tiny-f16.gguf"),
    ],
    ids=["file", "format", "repository", "quant"],
)
async def test_a_wrong_name_is_explained(model_named, hub, name, message):
    hub["tiny-f16.gguf"] = b"GGUF"
    with pytest.raises(UsageError, match=message):
        await model_named(name).start(None)


async def test_a_damaged_file_points_to_the_log(model_named, tmp_path):
    (tmp_path / "模型 1.gguf").write_bytes(b"GGUF and no more")
    with pytest.raises(TenonError, match=r"could not load .*local-model\.log"):
        await model_named(tmp_path / "模型 1.gguf").start(None)
    assert "模型 1.gguf" in (tmp_path / "home/local-model.log").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("marker", "command"),
    [
        ("pipx_metadata.json", "pipx inject tenon-ls"),
        ("uv-receipt.toml", "uv pip install --python .*"),
        ("pyvenv.cfg", "-m pip install"),
    ],
)
async def test_a_missing_extra_gets_the_command_for_this_install(monkeypatch, tmp_path, marker, command):
    (tmp_path / "tenon-ls").mkdir()
    (tmp_path / "tenon-ls" / marker).touch()
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "tenon-ls"))
    monkeypatch.setattr(local, "find_spec", lambda name: None)
    with pytest.raises(UsageError, match=f"{command} huggingface-hub tqdm xllamacpp$"):
        await LocalModel(ServiceSettings(provider="local")).start(None)


def test_a_model_in_parts_is_on_disk_only_when_whole(tmp_path, monkeypatch):
    needs(find_spec("huggingface_hub"), "the `local` extra")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    snapshot = tmp_path / "models--acme--big/snapshots/abc"
    snapshot.mkdir(parents=True)
    (snapshot / "big-q4_k_m-00001-of-00002.gguf").touch()
    assert local_files.on_disk("acme/big") is None
    (snapshot / "big-q4_k_m-00002-of-00002.gguf").touch()
    assert local_files.on_disk("acme/big") == snapshot / "big-q4_k_m-00001-of-00002.gguf"
