"""Queued messages, several tasks and windows, and the slash commands around a turn."""

import pytest

from support import HttpError, Reply, call, done, eventually
from tenon.agent.slash_commands import submit
from tenon.core.approvals import ApprovalAnswer
from tenon.core.errors import UsageError
from tenon.core.user_message import UserMessage


def shell(command):
    return call("execute_command", command=command)


async def enter(driver, text):
    submitted = await submit(driver.agent, UserMessage(text), driver.task_id)
    driver.task_id = submitted.task_id
    return submitted


async def test_a_queued_message_is_marked_and_can_be_taken_back(service, drive):
    service.script(shell("true"), done())
    driver = drive()
    await driver.start()
    approval = (await driver.until("approval_asked")).approval
    for text in ("first", "second", "third"):
        await enter(driver, text)
    assert [(one.id, one.text) for one in driver.states[-1].queued] == [
        (1, "first"),
        (2, "second"),
        (3, "third"),
    ]
    assert [(await enter(driver, text)).draft for text in ("/unqueue 1", "/unqueue")] == ["first", "third"]
    driver.agent.answer(approval.id, ApprovalAnswer("approve"))
    await driver.finish()
    assert "second" in service.last.news and "third" not in service.last.text and not driver.states[-1].queued
    assert [event.text for event in await drive().agent.history(None) if event.type == "user_said"] == [
        "second"
    ]
    with pytest.raises(UsageError, match="already"):
        await enter(driver, "/unqueue")


async def test_the_list_tells_how_each_task_stands_here_and_elsewhere(project, service, drive):
    here, there = drive(), drive()
    service.script(
        done(), HttpError(401), shell("kill -9 $PPID"), shell("true"), Reply("Slow.", fault="stall")
    )
    await here.run("done")
    await here.run("failed")
    project.tenon("run", "--yes", "interrupted")
    await here.start("waiting")
    await here.until("approval_asked")
    await here.start("running")
    await eventually(lambda: len(service.requests) == 5)
    assert all(one.title == one.status and not one.elsewhere for one in here.agent.tasks())
    assert {one.status for one in there.agent.tasks() if one.elsewhere} == {"running", "waiting"}
    assert "waiting elsewhere" in (await enter(there, "/resume")).notice
    assert (await enter(there, f"/resume {here.task_id[:5]}")).task_id == here.task_id


async def test_a_window_follows_a_turn_of_another_process_and_then_stops_polling(service, drive):
    here, there = drive(), drive()
    service.script(done(), shell("true"))
    await here.run()
    await there.start("Over there.", task_id="last")
    here.agent.view(here.task_id)
    await eventually(lambda: here.states[-1].elsewhere)
    assert "another Tenon process" in (await enter(here, "/cancel")).notice
    assert here.of("outdated") and "Over there." in [
        getattr(one, "prompt", "") for one in await here.agent.history(None)
    ]
    there.agent.cancel()
    await eventually(lambda: not (here.states[-1].elsewhere or here.states[-1].unfinished))
    await eventually(lambda: not here.agent.runner._log_watcher._jobs)


async def test_compact_asks_for_a_summary_with_its_focus_and_for_nothing_else(service, drive):
    service.script(Reply("Long talk.", usage={"input_tokens": 50_000}), "The notes.", done())
    driver = drive()
    await driver.run("First.", mode="plan")
    assert driver.states[-1].gauge.startswith("claude-sonnet-5-6 · ") and driver.states[-1].gauge.endswith(
        "$0.10"
    )
    before = driver.states[-1].gauge.split(" · ")[1]
    await enter(driver, "/compact the parser")
    assert (await driver.finish()).outcome == "done" and "above all: the parser" in service.last.text
    assert driver.states[-1].mode == "plan" and driver.states[-1].gauge.split(" · ")[1] != before
    await enter(driver, "/model other")
    await driver.run("Next.", task_id=driver.task_id)
    assert "The notes." in service.last.text and "/compact" not in service.last.text
    assert service.last.body["model"] == "other" and "Whole task" in (await enter(driver, "/cost")).notice


@pytest.mark.parametrize(
    ("command", "asked"),
    [
        ("ls -la && git diff HEAD | head", True),
        ("git diff --output=x", False),
        ("git log --ou'tput' x", False),
        ("ls > x", False),
        ("ls; touch x", False),
        ("git stash", False),
    ],
)
async def test_plan_mode_asks_about_a_command_that_only_reads(service, drive, command, asked):
    service.script(shell(command), done())
    driver = drive(answers=["reject"])
    await driver.run(mode="plan")
    assert bool(driver.approvals) == asked


async def test_a_finished_plan_offers_to_go_ahead(project, service, drive):
    service.script("The plan.", shell("touch made; exit 3"), done())
    driver = drive(yes=True)
    await driver.run(mode="plan")
    assert driver.states[-1].plan_ready and (await enter(driver, "/go")).mode == "act"
    await driver.finish()
    assert project.exists("made") and not driver.states[-1].plan_ready
    assert driver.of("tool_finished")[0].exit_code == 3
