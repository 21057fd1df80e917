import asyncio
import os
import socket
import subprocess
import sys
from pathlib import Path

import mcp.types as types
import pytest

from support import call, done, eventually, wait_for
from tenon.core.errors import UsageError
from tenon.mcp.server_types import RequestCallbacks


def use(tool, server="all", **arguments):
    return call("use_mcp_tool", server_name=server, tool_name=tool, arguments=arguments)


@pytest.fixture
def everything(npm_servers):
    return {"command": "node", "args": [str(npm_servers / "server-everything/dist/index.js")]}


@pytest.fixture
def serve(everything):
    children = []
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    def stop():
        for child in children:
            child.kill()
            child.wait()

    def restart(transport):
        stop()
        env = os.environ | {"PORT": str(port)}
        children.append(subprocess.Popen(["node", *everything["args"], transport], env=env))
        wait_for(listening)
        return f"http://127.0.0.1:{port}/{'sse' if transport == 'sse' else 'mcp'}"

    yield restart
    stop()


@pytest.mark.parametrize("transport", ["stdio", "streamableHttp", "sse"])
async def test_each_transport_carries_everything(project, connect, everything, serve, transport):
    hub = await connect(all=everything if transport == "stdio" else {"url": serve(transport)})
    assert (hub.status()[0].state, hub.status()[0].error) == ("ready", "")
    server, progress = hub.server("all"), []
    caller = RequestCallbacks(progress.append)
    assert "你好" in (await server.call_tool("echo", {"message": "你好"}, caller)).text
    assert (await server.call_tool("get-tiny-image", {}, caller)).images[0].media_type == "image/png"
    await server.call_tool("trigger-long-running-operation", {"duration": 0.2, "steps": 2}, caller)
    assert progress[0] == "1/2"
    assert project.root.as_uri() in (await server.call_tool("get-roots-list", {}, caller)).text
    assert "Resource 1" in (await server.read_resource("demo://resource/dynamic/text/1", caller)).text
    assert "New York, NY" in (await hub.expand_prompt('/all:args-prompt "New York" state=NY')).text
    with pytest.raises(UsageError, match="needs city"):
        await hub.expand_prompt("/all:args-prompt")
    assert await hub.expand_prompt("/etc/hosts is wrong") is None

    if transport != "stdio":
        serve(transport)
        if transport == "sse":
            await eventually(lambda: server.state == "failed")
        assert "again" in (await server.call_tool("echo", {"message": "again"}, caller)).text


async def test_the_filesystem_server_takes_its_folder_from_the_roots(
    project, service, drive, configure, npm_servers, monkeypatch, tool_format
):
    monkeypatch.setenv("MCP_PATH", str(npm_servers))
    configure(files={"command": "node", "args": ["$MCP_PATH/server-filesystem/dist/index.js"]})
    project.write("a.txt", "seen through MCP")
    service.script(use("read_text_file", "files", path=str(project.root / "a.txt")), done())
    await drive(yes=True).run()
    assert "seen through MCP" in service.last.news


async def test_the_example_works_and_a_misfit_gets_the_schema_unasked(service, drive, configure):
    example = Path(__file__).parents[2] / "examples" / "weather_server.py"
    configure(all={"command": sys.executable, "args": [str(example)]})
    service.script(use("get_weather", city="Tokyo"), use("get_weather", location="Tokyo"), done())
    driver = drive(answers=["approve"])
    await driver.run()
    assert '"required":["location"]' in service.requests[1].result.text
    assert [one.title for one in driver.approvals] == ['Use all: get_weather {"location": "Tokyo"}']
    assert service.last.result.text == "Tokyo: 22 degrees celsius, clear"


@pytest.mark.parametrize("attended", [True, False])
async def test_a_form_is_put_to_the_user_or_declined(service, drive, configure, everything, attended):
    configure(all=everything)
    service.script(use("trigger-elicitation-request"), done())
    driver = drive(yes=True, attended=attended)
    await driver.start()

    def reply():
        for question in driver.agent.questions():
            driver.agent.reply(question.id, "Skip" if "Skip" in question.options else "Ada")
        return driver.of("turn_ended")

    await eventually(reply)
    assert ("Name: Ada" if attended else "declined") in service.last.result.text


async def test_a_tool_that_requires_a_task_gives_its_result_and_can_be_cancelled(connect, everything):
    server = (await connect(all=everything)).server("all")
    progress = []

    def research(topic, caller):
        return asyncio.create_task(server.call_tool("simulate-research-query", {"topic": topic}, caller))

    kept = research("oak", RequestCallbacks())
    dropped = research("elm", RequestCallbacks(progress.append))
    await eventually(lambda: progress)
    dropped.cancel()
    assert "oak" in (await kept).text and not (await kept).is_error
    request = types.ListTasksRequest()
    listed = await server._connection._client.session.send_request(request, types.ListTasksResult)
    assert sorted(task.status for task in listed.tasks) == ["cancelled", "completed"]
