"""A task over time: questions, messages, cancelling, resuming, undo."""

import threading

import pytest

from support import Reply, Think, call, done, edit, eventually
from tenon.core.errors import TenonError, UsageError


async def test_a_question_waits_for_its_answer(service, drive, tool_format):
    service.script(call("ask_followup_question", question="Which?", options=["red", "blue"]), done())
    driver = drive()
    task_id = await driver.start()
    assert (await driver.until("question_asked")).options == ("red", "blue")
    await driver.start("blue", task_id=task_id)
    await driver.finish()
    assert service.last.result.text.endswith("blue")


@pytest.mark.parametrize(
    "reply", [call("list_files", path="."), done(), "Finished."], ids=["call", "done", "prose"]
)
async def test_a_message_during_a_turn_goes_with_the_next_request(service, drive, reply):
    sent = threading.Event()
    service.script(Reply(reply, midway=lambda: sent.wait(30)), "Noted.")
    driver = drive()
    task_id = await driver.start()
    await eventually(lambda: service.requests)
    await driver.start("Use tabs.", task_id=task_id)
    sent.set()
    assert (await driver.finish()).answer == "Noted."
    assert service.last.text.count("Use tabs.") == 1
    assert len(driver.of("turn_ended")) == 1


async def test_cancelling_hangs_up_and_the_task_can_go_on(service, drive):
    service.script(Reply("word " * 100, fault="stall"), "Again.")
    driver = drive()
    await driver.start()
    await driver.until("text")
    driver.agent.cancel()
    assert (await driver.finish()).outcome == "cancelled"
    await eventually(lambda: service.last.hung_up)
    assert (await driver.run("Go on.", task_id="last")).answer == "Again."


async def test_cancelling_a_command_keeps_its_changes_undoable(project, service, drive):
    service.script(call("execute_command", command="echo x > made.txt; echo started; sleep 600"))
    driver = drive(yes=True)
    await driver.start()
    await driver.until("tool_output")
    driver.agent.cancel()
    assert (await driver.finish()).outcome == "cancelled"
    await driver.agent.undo(None)
    assert not project.exists("made.txt")


async def test_two_front_ends_take_turns_on_one_task(project, service, drive):
    project.write("a.txt", "one\n")
    service.script(call("read_file", path="a.txt"), "First.", "Second.")
    service.script(call("write_to_file", path="a.txt", content="two\n"), "Third.")
    one, other = drive(), drive(yes=True)
    await one.run()
    await one.run("More.", task_id="last")
    await other.run("Rewrite it.", task_id=one.task_id[:4])
    assert project.read("a.txt") == "two\n", "the resumed task knows that the model has seen the file"
    assert service.last.text.count("Current Working Directory") == 1

    history = await one.agent.history(None)
    assert [event.answer for event in history if event.type == "turn_ended"] == [
        "First.",
        "Second.",
        "Third.",
    ]
    await one.agent.undo(None)
    assert project.read("a.txt") == "one\n"
    await other.agent.redo(None)
    assert project.read("a.txt") == "two\n"


async def test_a_running_task_is_busy_for_others(service, drive):
    service.script(Reply("word " * 100, fault="stall"))
    first = drive()
    await first.start()
    await first.until("text")
    other = drive()
    with pytest.raises(TenonError, match="busy"):
        await other.start("Me too.", task_id="last")
    assert not other.events, "a message that was not taken is not shown as sent"


async def test_another_tool_format_starts_afresh_with_the_story_so_far(project, service, drive):
    project.write("a.txt", "one\n")
    service.script(
        [Think("Hm."), call("read_file", path="a.txt")], "Read.", edit("a.txt", "one", "two"), done()
    )
    await drive().run()
    await drive(tool_format="xml", yes=True).run("Change it.", task_id="last")
    afresh = service.requests[2]
    assert not afresh.native and len(afresh.messages) == 1 and "1 | one" in afresh.news
    assert project.read("a.txt") == "two\n"


@pytest.mark.parametrize(
    ("prompt", "task_id", "hint"),
    [(" \n", None, "empty"), ("Go.", "last", "no task"), ("Go.", "zz", "tenon tasks")],
)
async def test_a_wrong_message_is_refused_at_once(drive, prompt, task_id, hint):
    with pytest.raises(UsageError, match=hint):
        await drive().start(prompt, task_id=task_id)
