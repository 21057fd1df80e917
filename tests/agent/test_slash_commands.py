import pytest

from support import Reply, call, done
from tenon.agent.slash_commands import offers, submit
from tenon.core.errors import UsageError
from tenon.core.events import Todo
from tenon.core.user_message import UserMessage
from tenon.text.todos import parse_todos


def enter(driver, text, handles=()):
    return submit(driver.agent, UserMessage(text, "act"), driver.task_id, handles)


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("/tidy", "no command /tidy"),
        ("/diff", "no command"),
        ("/mcp it", "takes nothing"),
        ("/undo the rename", "/undo takes only all"),
        ("/stop x", "only a command's number"),
    ],
)
async def test_a_wrong_command_never_reaches_the_model(service, drive, text, hint):
    with pytest.raises(UsageError, match=hint):
        await enter(drive(), text)
    assert not service.requests


@pytest.mark.parametrize("text", ["/etc/hosts is wrong", "/ is full", "// a comment"])
async def test_a_message_may_start_with_a_slash(service, drive, text):
    service.script(done())
    driver = drive()
    await driver.agent.wait((await enter(driver, text)).task_id)
    assert text in service.last.text


async def test_a_front_end_is_offered_and_handed_only_what_it_handles(drive):
    driver = drive()
    submitted = await enter(driver, "/model big", ["model"])
    assert (submitted.command, submitted.argument, submitted.sent) == ("model", "big", False)
    names = {one.text for one in await offers(driver.agent, ["model"])}
    assert {"/model", "/undo"} <= names and "/diff" not in names


async def test_cancel_in_an_idle_task_leaves_another_running(service, drive):
    service.script(done(), Reply("word " * 100, fault="stall"))
    driver = drive()
    await driver.run()
    idle, running = driver.task_id, await driver.start()
    for driver.task_id in (idle, None):
        assert "Nothing is running" in (await enter(driver, "/cancel")).notice
    assert driver.agent.state(running).running
    driver.task_id = running
    await enter(driver, "/cancel")
    assert (await driver.finish()).outcome == "cancelled"


async def test_the_state_follows_plan_new_undo_and_redo(project, service, drive):
    service.script(call("write_to_file", path="a.txt", content="a\n"), done(), "A plan.")
    driver = drive(answers=["approve"])
    await driver.run()
    assert [one.waiting for one in driver.states].count("approval") == 1
    assert (driver.states[-1].can_undo, driver.states[-1].can_redo) == (True, False)
    assert (await enter(driver, "/undo")).ok and not project.exists("a.txt")
    assert (driver.states[-1].can_undo, driver.states[-1].can_redo) == (False, True)
    planned = await enter(driver, "/plan Think.")
    assert planned.sent and planned.mode == driver.states[-1].mode == "plan"
    await driver.finish()
    assert (await enter(driver, "/new")).task_id is None


@pytest.mark.parametrize(
    ("text", "items"),
    [
        (
            "Plan:\n- [x] one\r\n  * [ ] two\n3. [X] three",
            [Todo("one", True), Todo("two", False, 1), Todo("three", True)],
        ),
        ("- [a](b) link\n\nplain", [Todo("[a](b) link", False), Todo("plain", False)]),
    ],
)
def test_todos_are_read_as_models_write_them(text, items):
    assert list(parse_todos(text).items) == items
