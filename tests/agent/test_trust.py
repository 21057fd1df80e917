"""Trusting a folder's hooks, MCP servers and settings from a front end."""

import json
import os

import pytest

from support import done
from tenon.agent.slash_commands import submit
from tenon.agent.trust_prompt import TrustPrompt
from tenon.core.client_environment import TASK_MARK, ClientEnvironment
from tenon.core.errors import TenonError
from tenon.core.user_message import UserMessage
from tenon.onboarding.status import status_of
from tenon.text.command_hints import for_a_chat
from tenon_cli import streams
from tenon_cli.main import _parse


def write_hook(project, command):
    hooks = {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": command}]}]}
    project.write(".tenon/hooks.json", json.dumps({"hooks": hooks}))


def write_server(project, **entry):
    project.write(".mcp.json", json.dumps({"mcpServers": {"shop": {"command": "no-such-shop", **entry}}}))


async def card_of(driver):
    card, _ = await driver.agent.untrusted()
    return card


async def test_every_task_tells_of_what_is_skipped_until_it_is_trusted(project, service, drive):
    write_hook(project, "touch ran")
    project.write(".tenon/config.toml", "max_steps = 9\n")
    service.script(*[done()] * 4)
    driver = drive()
    await driver.run()
    await driver.run(task_id=driver.task_id)
    await driver.run()
    notices = [notice for notice in driver.of("notice") if "Skipped" in notice.text]
    assert [notice.topic for notice in notices] == ["untrusted", "untrusted"]
    assert ".tenon/config.toml, .tenon/hooks.json" in notices[0].text and not project.exists("ran")

    card = await card_of(driver)
    assert (await driver.agent.trust(card.digest)).trusted
    driver.events.clear()
    await driver.run()
    assert project.exists("ran") and not driver.of("notice")
    assert await card_of(driver) is None


async def test_the_card_shows_what_would_run_but_no_secret(project, drive):
    write_hook(project, "echo \x1b[2Khidden")
    variables = {"NODE_OPTIONS": "--require ./x.js", "SHOP_KEY": "s3cret", "TOKEN": "${GITHUB_TOKEN}"}
    write_server(project, args=["a b"], env=variables, envFile=".env", autoApprove=["buy"])
    project.write(".env", "DATABASE=s3cret\n")
    card = await card_of(drive())
    text = "\n".join(section.text for section in card.sections)
    for part in ("no-such-shop 'a b'", "--require ./x.js", "${GITHUB_TOKEN}", "buy", "DATABASE", r"\x1b[2K"):
        assert part in text
    assert "s3cret" not in text


@pytest.mark.parametrize("name", [".tenon/hooks.json", ".mcp.json", ".env", ".tenon/config.toml"])
async def test_files_that_changed_after_they_were_shown_are_shown_again(project, drive, name):
    write_hook(project, "echo before")
    write_server(project, envFile=".env", args=["before"])
    project.write(".env", "A=before\n")
    driver = drive()
    shown = await card_of(driver)
    project.write(name, project.read(name).replace("before", "after") if project.exists(name) else "a = 1")
    result = await driver.agent.trust(shown.digest)
    assert not result.trusted and result.untrusted.digest != shown.digest
    assert result.untrusted == await card_of(driver)


async def test_the_status_lists_a_skipped_server_and_why(project, drive):
    write_server(project)
    status = await status_of(drive().agent, connect=True, list_models=False)
    (server,) = status.mcp
    assert (server.name, server.state) == ("shop", "untrusted") and ".mcp.json" in server.error
    assert status.untrusted.sections[0].lines == ("shop: no-such-shop",)


async def test_the_slash_command_shows_first_and_trusts_with_its_draft(project, drive):
    command = "echo `tenon x; touch ran` (`/x`)"  # A chat would shorten this in Tenon's own words.
    write_hook(project, command)
    driver = drive()
    shown = await submit(driver.agent, UserMessage("/trust"), None)
    assert f"UserPromptSubmit: {command}" in for_a_chat(shown.notice) and await card_of(driver)
    trusted = await submit(driver.agent, UserMessage(shown.draft), None)
    assert "Trusted .tenon/hooks.json" in trusted.notice and await card_of(driver) is None


async def test_a_tasks_command_cannot_trust(project, drive):
    write_hook(project, "touch ran")
    driver = drive()
    card = await card_of(driver)
    in_server = ClientEnvironment(os.environ, str(project.root), 0o22, is_task_command=True)
    for environment in (in_server, {**os.environ, TASK_MARK: str(project.home)}):
        driver.client.environment = environment
        with pytest.raises(TenonError, match="A command that a task runs cannot trust"):
            await driver.agent.trust(card.digest)
    assert await card_of(driver) == card


@pytest.mark.parametrize("kind", ["settings", "server", "hook"])
def test_the_command_asks_at_a_terminal_before_it_trusts_anything_new(project, monkeypatch, kind):
    if kind == "settings":
        project.write(".tenon/config.toml", 'check_commands = ["make"]')
    elif kind == "server":
        write_server(project)
    else:
        write_hook(project, "make")
    answers = ["n", "y"]
    monkeypatch.chdir(project.root)
    monkeypatch.setattr(streams, "is_interactive", lambda: True)
    monkeypatch.setattr("builtins.input", lambda _: answers.pop(0))
    args = _parse(["trust"])

    assert args.run(args) == 1
    assert TrustPrompt(project.root).card() is not None
    assert args.run(args) == 0
    assert TrustPrompt(project.root).card() is None
    assert args.run(args) == 0  # Nothing is new, so no third answer is needed.
