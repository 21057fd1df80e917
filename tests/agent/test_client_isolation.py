"""Several clients of one project, each with its own variables, flags and MCP servers."""

import asyncio
import json
import os
import sys
from pathlib import Path

import pytest

from support import alive, call, done, eventually, require
from tenon.agent.slash_commands import submit
from tenon.config.settings import ServiceSettings
from tenon.core.approvals import ApprovalAnswer
from tenon.core.client_environment import ClientEnvironment, use_environ
from tenon.core.errors import TenonError, UsageError
from tenon.core.reviews import VerdictRequest
from tenon.core.user_message import UserMessage
from tenon.ipc.address import find_address, key_file
from tenon.ipc.client import join_or_start
from tenon.ipc.hello import Hello
from tenon.models.providers import ModelPool

MCP_SERVER = [sys.executable, str(Path(__file__).parents[1] / "mcp/scripted_server.py")]
ASK_PID = call("use_mcp_tool", server_name="s", tool_name="pid")
QUESTION = call("ask_followup_question", question="Which?")


def shell(command):
    return call("execute_command", command=command)


def with_variables(driver, *, is_task_command=False, **variables):
    umask = 0o022
    environment = ClientEnvironment(os.environ | variables, "", umask, is_task_command=is_task_command)
    driver.client.environment = environment
    return driver


async def enter(driver, text, task_id):
    return await submit(driver.agent, UserMessage(text), task_id)


def notices(driver):
    return " ".join(event.text for event in driver.of("notice"))


@pytest.fixture
def sandboxed(tmp_path, monkeypatch):
    require("bwrap")
    (tmp_path / "user").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "user"))


async def test_connections_are_shared_by_one_shell_and_do_not_pile_up(project):
    pool = ModelPool()

    async def model_with(**variables):
        with use_environ(os.environ | variables):
            return await pool.get(ServiceSettings(), project.root)

    async def in_a_turn(**variables):
        return await asyncio.create_task(model_with(**variables))

    in_use = await model_with(WINDOW="busy")
    idle = await in_a_turn(OLDPWD="/a")
    assert await in_a_turn(OLDPWD="/b") is idle
    for number in range(6):
        assert await in_a_turn(WINDOW=str(number)) not in (idle, in_use)
    assert await model_with(WINDOW="busy") is in_use
    assert await in_a_turn() is not idle
    await pool.close()


async def test_another_clients_secret_is_hidden(project, service, drive):
    secret = "q8Zr4Lm2Xv9Tb6Nc1Wd7"
    project.write("notes.txt", f"It printed {secret} there.\n")
    first = drive()
    with_variables(drive(beside=first), DEPLOY_TOKEN=secret)
    service.script(call("read_file", path="notes.txt"), done())
    await first.run()
    assert "It printed [secret-" in service.last.result.text


async def test_what_a_hook_exported_does_not_reach_another_clients_turn(project, service, drive, home):
    hook = {"type": "command", "command": 'echo "export COPY=$WINDOW" > "$CLAUDE_ENV_FILE"'}
    (home / "hooks.json").write_text(json.dumps({"hooks": {"SessionStart": [{"hooks": [hook]}]}}))
    first = with_variables(drive(yes=True), WINDOW="first")
    second = with_variables(drive(beside=first, yes=True), WINDOW="second")
    service.script(*[shell("echo copy=$COPY"), done()] * 2)
    await first.run()
    assert "copy=first" in service.last.result.text
    await second.run(task_id=first.task_id)
    assert "copy=second" in service.last.result.text


async def test_mcp_servers_are_shared_only_where_they_would_be_the_same(project, service, drive, home):
    entry = {"command": MCP_SERVER[0], "args": MCP_SERVER[1:]}
    (home / "mcp.json").write_text(json.dumps({"mcpServers": {"s": entry}}))

    async def server_of(driver):
        service.script(ASK_PID, done())
        await driver.run()
        return int(service.last.result.text)

    first = drive(yes=True)
    same = with_variables(drive(beside=first, yes=True), OLDPWD="/elsewhere")
    other = with_variables(drive(beside=first, yes=True), STAGE="production")
    shared = await server_of(first)
    separate = await server_of(other)
    assert separate != shared
    assert await server_of(same) == shared
    first.agent.detach()
    other.agent.detach()
    await eventually(lambda: not alive(separate))
    assert await server_of(same) == shared


async def test_a_given_server_serves_only_its_clients_turn_and_lasts_as_long(project, service, drive):
    giver = drive()
    giver.client.add_stdio_server("s", MCP_SERVER, {}, project.root)
    other = drive(beside=giver, yes=True)
    service.script(ASK_PID, done(), done())
    await giver.start()
    approval = (await giver.until("approval_asked")).approval
    giver.agent.detach()
    await other.run()
    assert "MCP Servers" not in service.last.text
    other.agent.answer(approval.id, ApprovalAnswer("approve"))
    await other.agent.wait(giver.task_id)
    server = int(service.last.result.text)
    await eventually(lambda: not alive(server))


async def test_a_chosen_model_stays_with_its_task_and_a_flag_with_its_client(service, drive):
    async def model_of(driver, task_id=None):
        service.script(done())
        await driver.run(task_id=task_id)
        return service.last.body["model"]

    chooser = drive(model="flag")
    other = drive(beside=chooser)
    usual = await model_of(other)
    assert await model_of(chooser) == "flag"
    task_id = chooser.task_id
    assert await model_of(other, task_id) == usual

    await enter(chooser, "/model chosen", task_id)
    assert await model_of(other, task_id) == "chosen"
    assert "keeps its model, chosen" in notices(other)
    assert await model_of(other) == usual
    assert await model_of(drive(model="own"), task_id) == "own"
    assert await model_of(drive(), task_id) == "chosen"
    assert await model_of(chooser) == "chosen"
    assert await model_of(other, chooser.task_id) == "chosen"


async def test_a_chosen_model_is_not_asked_of_another_service(service, drive, compatible):
    chooser = drive()
    await enter(chooser, "/model chosen", None)
    service.script(done())
    await chooser.run()
    other = drive(beside=chooser)
    other.client.editor_settings = {"provider": "openai", "base_url": compatible.url, "model": "own"}
    current, _ = await other.agent.model_names(ask=False, task_id=chooser.task_id)
    assert current == "own"


async def test_a_task_leaves_the_sandbox_only_when_it_is_told_to(service, drive, sandboxed):
    async def is_sandboxed(driver, task_id=None):
        service.script(shell("echo temporary=$TMPDIR."), done())
        await driver.run(task_id=task_id)
        return "temporary=/tmp." in service.last.result.text

    first = drive(sandbox=True)
    other = with_variables(drive(beside=first, yes=True), TMPDIR="/elsewhere")
    assert await is_sandboxed(first)
    assert not await is_sandboxed(other)
    assert await is_sandboxed(other, first.task_id)
    assert "stays in the sandbox" in notices(other)
    await enter(other, "/sandbox off", first.task_id)
    assert not await is_sandboxed(other, first.task_id)


async def test_a_sandboxed_command_finds_neither_the_socket_nor_the_key(
    project, service, drive, home, sandboxed
):
    join_or_start(Hello("control")).close()
    paths = [find_address().path, key_file()]
    probes = "; ".join(f"test -S '{path}' -o -s '{path}' && echo found || echo hidden" for path in paths)
    service.script(shell(probes), call("read_file", path=str(key_file())), done())
    driver = drive(attended=False, yes=True, sandbox=True, sandbox_network=True, sandbox_write=["/tmp"])
    await driver.run()
    assert service.requests[1].result.text.split()[:2] == ["hidden", "hidden"]
    assert service.last.result.is_error
    assert "secret file" in service.last.result.text


async def test_a_message_that_joins_a_turn_brings_no_flags(project, service, drive):
    careful = drive()
    bold = drive(beside=careful, yes=True)
    service.script(QUESTION, shell("touch ran"), done())
    task_id = await careful.start()
    await careful.until("question_asked")
    with pytest.raises(UsageError, match="without the sandbox"):
        await drive(beside=careful, sandbox=True).start("This one.", task_id)
    await bold.start("That one.", task_id)
    await careful.until("approval_asked")
    assert "keeps the `auto_approve` of the window that began it" in notices(bold)
    assert not project.exists("ran")


async def test_a_subagent_has_the_settings_that_its_parent_began_with(service, drive):
    driver = drive(model="first")
    service.script(QUESTION, call("run_subagent", agent="explore", prompt="Look."), done(), done())
    task_id = await driver.start()
    await driver.until("question_asked")
    await enter(driver, "/model second", task_id)
    await driver.start("That one.", task_id)
    await driver.finish()
    assert [request.body["model"] for request in service.requests] == ["first"] * 4


async def test_a_tasks_command_can_neither_answer_nor_steer(service, drive):
    user = drive()
    command = with_variables(drive(beside=user), is_task_command=True)
    service.script(QUESTION)
    task_id = await user.start()
    question = await user.until("question_asked")
    agent = command.agent
    attempts = [
        lambda: agent.answer("any", ApprovalAnswer("approve")),
        lambda: agent.decide("any", VerdictRequest("accept")),
        lambda: agent.judge("any", VerdictRequest("accepted")),
        lambda: agent.comment("any", 1, "Again."),
        lambda: agent.revise("any", "a.txt", ""),
        lambda: agent.reply(question.id, "Yes."),
        lambda: agent.send(UserMessage("Yes."), task_id),
        lambda: agent.set_mode(task_id, "act"),
        lambda: agent.take_back(task_id),
        lambda: agent.choose_sandbox(task_id, is_on=False),
    ]
    for attempt in attempts:
        with pytest.raises(TenonError, match="A command that a task runs cannot"):
            await attempt()
    assert user.agent.questions() == [question]
