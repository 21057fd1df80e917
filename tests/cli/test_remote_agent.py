"""A terminal's agent behaves alike, whether it lives in the server or in the terminal's own process."""

import asyncio

import pytest

from support import Reply, call, eventually, kill
from tenon.core.approvals import ApprovalAnswer
from tenon.core.errors import TenonError, UsageError
from tenon.core.events import ApprovalAsked, TextDelta, TurnEnded
from tenon.core.user_message import UserMessage
from tenon.ipc.client import ServerUnavailable
from tenon.ipc.control import server_status
from tenon_cli.agents import opening
from tenon_cli.agents.opening import open_agent
from tenon_cli.options import CliOptions


@pytest.mark.parametrize("server", ["start", "join"])
async def test_a_terminal_drives_its_agent(project, replay, server):
    replay(Reply("First a file.", call("write_to_file", path="new.txt", content="new\n")), "Written.")
    seen = []

    def on_event(task_id, event):
        seen.append(event)
        if isinstance(event, ApprovalAsked):
            seen.append(agent.answer(event.approval.id, ApprovalAnswer("approve")))

    agent = open_agent(project.root, server, options=CliOptions(), attended=True, on_event=on_event)
    try:
        assert (agent.is_remote, agent.root) == (server == "start", project.root)
        with pytest.raises(UsageError, match="no task"):
            agent.find(None)
        with pytest.raises(UsageError, match="no command /nothing"):
            await agent.submit(UserMessage("/nothing"), None)

        task_id = (await agent.submit(UserMessage("Write it"), None)).task_id
        assert not any(isinstance(event, TextDelta) for event in seen)
        await agent.wait(task_id)
        assert isinstance(seen[-1], TurnEnded) and seen[-1].answer == "Written."
        assert True in seen and project.read("new.txt") == "new\n"
        assert [task.id for task in await asyncio.to_thread(agent.tasks)] == [task_id]
        assert "/undo" in await agent.listing(()) and await agent.is_for_the_chat("/undo")

        output = []
        stop = asyncio.Event()
        running = asyncio.create_task(agent.run_users_command("echo begun; sleep 600", output.append, stop))
        await eventually(lambda: "begun" in "".join(output))
        stop.set()
        assert (await running).ending == "It was stopped."
    finally:
        await agent.close()


async def test_a_lost_server_fails_every_call_and_is_reported_once(project):
    losses = []
    agent = open_agent(project.root, "start", on_lost=losses.append)
    output = []
    running = asyncio.create_task(
        agent.run_users_command("echo a; sleep 600", output.append, asyncio.Event())
    )
    await eventually(lambda: output)
    kill(server_status().pid)
    with pytest.raises(TenonError, match="server has ended"):
        await running
    with pytest.raises(TenonError, match="server has ended"):
        agent.approvals()
    await agent.close()
    assert len(losses) == 1


async def test_an_agent_is_hosted_where_no_server_can_start(project, monkeypatch, capsys):
    def fail(hello):
        raise ServerUnavailable("The folder is full.")

    monkeypatch.setattr(opening, "join_or_start", fail)
    agent = open_agent(project.root, "start")
    await agent.close()
    assert not agent.is_remote and "The folder is full." in capsys.readouterr().err
    with pytest.raises(ServerUnavailable):
        open_agent(project.root, "require")
