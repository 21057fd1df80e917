"""Both wire formats against a real server. So small a model shows nothing about quality."""

import contextlib
import os
import socket
import subprocess
import urllib.request

import pytest

from support import require, wait_for
from tenon.config.keys import ApiKey
from tenon.config.settings import ServiceSettings
from tenon.core.events import TextDelta
from tenon.core.messages import Message, Text, ToolCall, ToolResult, ToolSpec
from tenon.models.model import ContextOverflowError, ModelRequest
from tenon.models.providers import connect
from tenon.models.retries import with_retries

WINDOW = 512


@pytest.fixture(scope="module")
def llama_url():
    program, weights = require("llama-server"), os.environ.get("SMOLLM2_GGUF")
    if not weights:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs SMOLLM2_GGUF")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --offline -c {WINDOW} -np 1 -t 1 --no-warmup --temp 0".split()
    url = f"http://127.0.0.1:{port}"

    def is_ready():
        assert server.poll() is None, "llama-server ended"
        with contextlib.suppress(OSError):
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            direct.open(f"{url}/health", timeout=5).close()
            return True
        return False

    with subprocess.Popen([program, "-m", weights, *options], stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(is_ready, "llama-server")
            yield url
        finally:
            server.kill()


@pytest.fixture(params=["anthropic", "openai"])
async def model(request, llama_url):
    url = llama_url + ("/v1" if request.param == "openai" else "")
    service = ServiceSettings(provider=request.param, base_url=url, model="smol")
    model = connect(service, ApiKey("unused", "the test"))
    yield model
    await model.close()


async def ask(model, request, events):
    # The server may close a kept connection just as it is used again.
    return await with_retries(lambda: model.reply(request, events.append), events.append)


async def test_a_reply_streams_and_is_counted(model):
    question = Message("user", (Text("What is the capital of France?"), Text("Answer in a sentence.")))
    events = []
    reply = await ask(model, ModelRequest("Be brief.", [question], max_tokens=12, quick=True), events)
    said = "".join(event.text for event in events if isinstance(event, TextDelta))
    assert "Paris" in said and reply.blocks == (Text(said),)
    assert 0 < reply.usage.output <= 12 < reply.usage.total


async def test_a_history_with_calls_is_accepted(model):
    tool = ToolSpec("read", "Reads a file.", {"type": "object", "properties": {"path": {"type": "string"}}})
    messages = [
        Message("user", (Text("Read a.txt."),)),
        Message("assistant", (ToolCall("call_1", "read", {"path": "a.txt"}),)),
        Message("user", (ToolResult("call_1", "Hello."), Text("Tell a long story."))),
    ]
    reply = await ask(model, ModelRequest("Be brief.", messages, [tool], max_tokens=3, quick=True), [])
    assert isinstance(reply.blocks[0], Text) and 0 < reply.usage.output <= 3


async def test_the_output_limit_is_reported(model):
    story = Message("user", (Text("Tell a long story."),))
    assert (await ask(model, ModelRequest("", [story], max_tokens=2, quick=True), [])).stop == "length"


async def test_an_overflow_tells_the_window(model):
    with pytest.raises(ContextOverflowError) as refused:
        await ask(model, ModelRequest("", [Message("user", (Text("word " * WINDOW * 2),))]), [])
    assert refused.value.window == (await model.limits()).window == WINDOW


@pytest.mark.parametrize("model", ["openai"], indirect=True)
async def test_the_window_is_known_before_any_request(model):
    assert (await model.limits()).window == WINDOW
