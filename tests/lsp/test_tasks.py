import os
import subprocess

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from support import TENON, Reply, call, done, edit, eventually


async def test_a_task_works_on_the_unsaved_buffer(client, project, service):
    project.write("a.py", "limit = 1\n\nname = 'x'\n")
    project.write("b.py", "pass\n")
    await client.start()
    client.open("b.py")
    client.open("a.py")
    client.type("a.py", "1", "'😀' * 9")
    service.script(call("read_file", path="a.py"), edit("a.py", "name = 'x'", "name = 'y'"), done("Renamed."))
    task_id = await client.task()

    first, read, _ = service.requests
    assert first.section("Plain Visible Files") == first.section("Unsaved Files") == ["a.py"]
    assert first.section("Plain Open Tabs") == ["b.py", "a.py"]
    assert "limit = '😀' * 9" in read.result.text
    assert "Edit a.py" in client.dialogs[0].message and "+name = 'y'" in client.dialogs[0].message
    assert client.text("a.py") == "limit = '😀' * 9\n\nname = 'y'\n"
    assert project.read("a.py") == "limit = 1\n\nname = 'x'\n"
    assert "Renamed." in client.shown
    ((token, reports),) = client.lsp.progress_reports.items()
    assert token.startswith(task_id) and reports[0].cancellable

    assert (await client.command("tenon.undo"))["complete"]
    assert client.text("a.py") == "limit = '😀' * 9\n\nname = 'x'\n"


async def test_the_reported_view_and_the_selection_reach_the_model(client, project, service):
    project.write("a.py", "one\ntwo\nthree\n")
    await client.start()
    client.open("a.py")
    state = {"visibleFiles": [project.uri("说明 1.md")], "openTabs": [project.uri("a.py"), "term://x"]}
    client.lsp.protocol.notify("tenon/editorState", state)
    service.script(done(), done())
    span = {"start": {"line": 1, "character": 0}, "end": {"line": 2, "character": 0}}
    task_id = await client.task(uri=project.uri("a.py"), range=span)
    assert service.last.section("Plain Visible Files") == ["说明 1.md"]
    assert service.last.section("Plain Open Tabs") == ["a.py"]
    assert '<selection name="a.py" lines="2-2">\ntwo\n</selection>' in service.last.news

    await client.task("And then?", taskId=task_id)
    assert "And then?" in service.last.news and service.last.section("Plain Open Tabs") is None


async def test_a_dismissed_dialog_is_no_answer_and_a_code_action_is(client, project, service):
    await client.start()
    client.pick = lambda _: None
    service.script(call("execute_command", command="touch ran"), done())
    await client.begin()
    await eventually(lambda: "code action" in client.shown)
    assert not project.exists("ran")
    actions = await client.actions("any.py")
    assert await client.choose(actions["Approve: Run: touch ran"]) == {"accepted": True}
    assert await client.choose(actions["Reject: Run: touch ran"]) == {"accepted": False}
    await client.until_ended()
    assert project.exists("ran")


async def test_cancelling_the_progress_hangs_up(client, service):
    await client.start()
    service.script(Reply("A long answer. " * 20, fault="stall"))
    await client.begin()
    await eventually(lambda: service.requests)
    (token,) = client.lsp.progress_reports
    client.lsp.window_work_done_progress_cancel(types.WorkDoneProgressCancelParams(token=token))
    await client.until_ended()
    assert client.endings == ["Cancelled"]
    await eventually(lambda: service.last.hung_up)


async def test_wrong_commands_and_settings_are_explained(client):
    await client.start(tool_format="yaml")
    for argument, cause in [
        ({}, "prompt"),
        ({"prompt": " "}, "empty"),
        ({"prompt": "x", "taskId": "zz"}, "tenon tasks"),
    ]:
        with pytest.raises(JsonRpcException, match=cause):
            await client.command("tenon.task", **argument)
    await client.task()
    assert "`tool_format` in the editor's settings" in client.shown


def test_the_server_ends_when_its_input_does(project):
    assert (
        subprocess.run([TENON, "serve", "--stdio"], input=b"", cwd=project.root, timeout=60).returncode == 0
    )


@pytest.mark.parametrize("choice", ["Undo them", "Keep them"])
async def test_undo_asks_about_what_may_be_the_users(client, project, service, choice):
    await client.start(auto_approve=["command"])
    service.script(call("execute_command", command="sleep 1; sh -c 'touch made'"), done())
    await client.task()
    client.pick = lambda params: choice
    assert (await client.command("tenon.undo"))["doubtful"] == ["made"]
    await eventually(lambda: ("Undid" if choice == "Undo them" else "Gave up") in client.shown)
    assert project.exists("made") == (choice == "Keep them")


async def test_typing_counts_as_the_users_edit_and_a_reload_does_not(client, project, service):
    project.write("typed.py", "x = 1\n")
    reloaded = project.write("reloaded.py", "y = 1\n")
    os.utime(reloaded, (1, 1))
    await client.start()
    client.open("typed.py")
    client.open("reloaded.py")
    service.script(done(), done())
    await client.task()  # The server has now taken both files' times.
    project.write("reloaded.py", "y = 2\n")
    client.type("reloaded.py", "1", "2")
    client.type("typed.py", "1", "2")
    await client.task()
    assert service.last.section("The User's Last Edits") == ["typed.py:1", "-x = 1", "+x = 2"]
