"""A plugin's view of a review, and of the tasks that need the user."""

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from support import HttpError, done, edit, eventually


@pytest.fixture
async def heard(client, project):
    """The notifications that a plugin gets, as pairs of a name and the parameters."""
    messages = []

    def record(name):
        client.lsp.feature(f"tenon/{name}")(lambda params: messages.append((name, params)))

    for name in ("event", "state", "review", "roster"):
        record(name)
    client.lsp.feature("tenon/sync")(lambda _: None)
    client.lsp.feature("tenon/reload")(lambda _: None)
    capabilities = types.ClientCapabilities(experimental={"tenon": {"version": 1}})
    await client.lsp.initialize_session(
        types.InitializeParams(capabilities=capabilities, root_uri=project.uri())
    )
    return messages


def of(messages, wanted):
    return [params for name, params in messages if name == wanted]


def events(messages, kind):
    return [event for event in of(messages, "event") if event.type == kind]


async def test_a_plugin_draws_a_review_and_sends_only_verdicts(client, project, service, heard):
    project.write("a.txt", "one\nsame\n")
    project.write("b.txt", "two\n")
    service.script([edit("a.txt", "same", "other"), edit("b.txt", "two", "TWO")], done())
    client.open("a.txt")
    task_id = await client.begin()
    await eventually(lambda: events(heard, "approval_asked"))
    (review,) = of(heard, "review")
    assert (review.taskId, review.status, review.files[0].hunks[0].line) == (task_id, "waiting", 2)

    client.type("a.txt", "one\n", "new\n" * 21 + "one\n")
    await eventually(lambda: of(heard, "review")[-1].files[0].version == 2)
    assert of(heard, "review")[-1].files[0].hunks[0].line == 23

    with pytest.raises(JsonRpcException, match="takes a `hunk` or a `path`"):
        await client.command("tenon.decide", id=review.id, verdict="accepted")
    first, second = (file.hunks[0].id for file in review.files)
    decided = await client.command("tenon.decide", id=review.id, verdict="rejected", hunk=first, reason="No.")
    assert decided == {"accepted": True, "next": second}
    assert await client.command("tenon.revise", id=review.id, path="b.txt", text="2\n") == {"accepted": True}

    heard.clear()
    await client.lsp.protocol.send_request_async("tenon/history", {"taskId": task_id})
    (again,) = of(heard, "review")
    assert (again.files[0].hunks[0].verdict, again.files[1].revised) == ("rejected", True)

    await client.command("tenon.decide", id=review.id, verdict="accepted", path="b.txt")
    assert of(heard, "review")[-1].status == "answered"
    await eventually(lambda: events(heard, "turn_ended"))
    assert project.read("b.txt") == "2\n" and "a.txt:23: No." in service.last.text
    late = await client.command("tenon.decide", id=review.id, verdict="accepted", hunk=first)
    assert late == {"accepted": False, "next": None}


async def test_the_roster_lists_what_waits_and_what_ended_out_of_view(client, project, service, heard):
    async def listed(*statuses):
        def current():
            return tuple(entry.status for entry in of(heard, "roster")[-1].tasks)

        await eventually(lambda: of(heard, "roster") and current() == statuses)

    def view(task_id):
        client.lsp.protocol.notify("tenon/viewing", {"taskId": task_id})

    project.write("a.txt", "one\n")
    service.script(HttpError(400, "No."), edit("a.txt", "one", "two"), edit("a.txt", "one", "two"), done())
    failed = await client.begin("Fail")
    await listed("failed")
    cancelled = await client.begin("Wait")
    await listed("failed", "waiting")
    await client.command("tenon.cancel", taskId=cancelled)
    await listed("failed")
    view(failed)
    await listed()
    alerts = [(roster.alert.title, roster.alert.status) for roster in of(heard, "roster") if roster.alert]
    assert alerts == [("Fail", "failed"), ("Wait", "waiting")]

    heard.clear()
    view(cancelled)
    await client.begin("Again", taskId=cancelled)
    await listed("waiting")
    await client.command("tenon.answer", id=of(heard, "review")[-1].id, decision="approve")
    await listed()
    assert not any(roster.alert for roster in of(heard, "roster"))


async def test_a_window_that_attaches_learns_what_to_show(client, project, service, drive, heard):
    service.script(done())
    terminal = drive()
    await terminal.run("Earlier")
    result = await client.lsp.protocol.send_request_async("tenon/attach", {})
    assert (result.taskId, result.outlivesWindow) == (terminal.task_id, True)
    [entry] = of(heard, "roster")[0].tasks
    assert (entry.title, entry.status, entry.mine) == ("Earlier", "done", False)

    service.script(edit("a.txt", "one", "two"))
    project.write("a.txt", "one\n")
    await client.begin("Waits")
    await eventually(lambda: events(heard, "approval_asked"))
    heard.clear()
    result = await client.lsp.protocol.send_request_async("tenon/attach", {})
    assert result.taskId == of(heard, "state")[0].taskId == of(heard, "review")[0].taskId


async def test_a_command_without_an_id_means_this_windows_task(client, project, service, drive, heard):
    service.script(done(), done())
    await client.begin("Mine")
    await eventually(lambda: events(heard, "turn_ended"))
    terminal = drive()
    await terminal.run("Newer")
    assert (await client.command("tenon.rewind", turn=1))["prompt"] == "Mine"
    client.lsp.protocol.notify("tenon/viewing", {"taskId": terminal.task_id})
    assert (await client.command("tenon.rewind", turn=1))["prompt"] == "Newer"
