import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from support import call, done, eventually


async def test_a_plugin_can_list_reopen_complete_and_ask_for_status(client, project, service):
    events = []
    client.lsp.feature("tenon/event")(lambda event: events.append(event))
    client.lsp.feature("tenon/sync")(lambda _: None)
    project.write("src/app.py", "")
    service.script(call("write_to_file", path="new.txt", content="x\n"), done("From the terminal."))
    project.tenon("run", "--yes", "First line\nsecond line")
    capabilities = types.ClientCapabilities(experimental={"tenon": {"version": 1}})
    started = await client.lsp.initialize_session(
        types.InitializeParams(
            capabilities=capabilities, root_uri=project.uri(), initialization_options={"model": "m"}
        )
    )
    assert started.capabilities.experimental == {"tenon": {"version": 1}}
    ask = client.lsp.protocol.send_request_async

    (task,) = await ask("tenon/tasks", {})
    assert task["title"] == "First line"
    await ask("tenon/history", {"taskId": task["id"]})
    (history,) = await eventually(lambda: events)
    assert not history.running and history.events[-1].answer == "From the terminal."
    assert [(file["path"], file["summary"]) for file in await ask("tenon/changes", {})] == [
        ("new.txt", "created")
    ]
    assert [one["text"] for one in await ask("tenon/complete", {"word": "@src/a"})] == ["@src/app.py"]
    assert "/undo" in [offer["text"] for offer in await ask("tenon/complete", {"word": "/un"})]
    assert (await ask("tenon/status", {})).model == "m"

    await client.command("tenon.input", prompt="/model own", taskId=task["id"])
    assert (await ask("tenon/status", {"taskId": task["id"]})).model == "own"
    await client.command("tenon.rename", taskId=task["id"], title="Renamed")
    (found,) = await ask("tenon/tasks", {"query": "terminal"})
    assert (found["title"], found["match"]) == ("Renamed", "From the terminal.")
    await client.command("tenon.delete", taskId=task["id"])
    assert events[-1].type == "deleted" and await ask("tenon/tasks", {}) == []
    with pytest.raises(JsonRpcException, match="`/resume` lists them"):
        await ask("tenon/history", {"taskId": task["id"]})


async def test_a_plugins_key_goes_to_its_own_address_only(client, project, service):
    endings = []
    client.lsp.feature("tenon/event")(lambda event: event.type == "turn_ended" and endings.append(event))
    client.lsp.feature("tenon/sync")(lambda _: None)
    capabilities = types.ClientCapabilities(experimental={"tenon": {"version": 1}})
    await client.lsp.initialize_session(
        types.InitializeParams(capabilities=capabilities, root_uri=project.uri())
    )
    status = await client.lsp.protocol.send_request_async("tenon/status", {})
    assert status.url == status.suggestAddress.url == service.url
    service.script(done())

    for turn, url in enumerate([f"{service.url}/other", service.url], 1):
        client.lsp.protocol.notify(
            "tenon/keys", {"keys": [{"provider": "anthropic", "url": url, "key": "lent"}]}
        )
        await client.lsp.workspace_execute_command_async(
            types.ExecuteCommandParams(command="tenon.task", arguments=[{"prompt": "Go"}])
        )
        await eventually(lambda turn=turn: len(endings) == turn)
    assert [request.key for request in service.requests] == [service.key, "lent"]
    assert "Set the key in the editor again" in endings[1].error
