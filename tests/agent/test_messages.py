"""A user's message arrives whole and in order, whenever it is sent."""

import asyncio
import threading

import pytest

from support import FakeEditor, FakeLanguageServers, Reply, call, done, edit, eventually
from tenon.agent.tasks import runner
from tenon.core.messages import Image
from tenon.core.user_message import Selection, TextAttachment
from tenon.task.history import TaskHistory

PNG = Image("image/png", "iVBORw0KGgo=")
WRITE = call("write_to_file", path="new.txt", content="x\n")


@pytest.fixture
def held(service):
    """Starts a turn whose first reply waits half way. Gives the task's id and what lets the reply go on."""
    go_on = threading.Event()

    async def start(driver, first, *rest, **message):
        service.script(Reply(first, midway=lambda: go_on.wait(30)), *rest)
        task_id = await driver.start(**message)
        await eventually(lambda: service.requests)
        return task_id, go_on.set

    yield start
    go_on.set()


async def test_attachments_go_with_a_message_during_a_turn_and_only_typed_mentions_count(
    project, service, drive, held
):
    project.write("typed.txt", "typed-4711\n")
    project.write("quoted.txt", "quoted-4711\n")
    driver = drive()
    task_id, release = await held(driver, "word " * 20, "Noted.")
    attachments = (Selection("a.py", 3, 4, "see @quoted.txt"), TextAttachment("and @quoted.txt"), PNG)
    await driver.start("And @typed.txt", task_id, attachments=attachments)
    release()
    await driver.finish()
    news = service.last.news
    assert "typed-4711" in news and "see @quoted.txt" in news and "and @quoted.txt" in news
    assert "quoted-4711" not in news
    assert [one["type"] for one in service.last.messages[-1]["content"]].count("image") == 1
    history = [one for one in await drive().agent.history(task_id) if one.type in ("text", "user_said")]
    assert [one.type for one in history] == ["text", "user_said", "text"]
    assert history[1].attachments == ("a.py:3-4", "image")


@pytest.mark.parametrize("name", [".env", "linked.txt", "prod.pem"])
async def test_a_selection_from_a_secret_file_reaches_neither_the_model_nor_the_log(
    project, service, drive, name
):
    (project.root / "linked.txt").symlink_to(project.write(".env", "KEY=4711\n"))
    (project.root / "prod.pem").symlink_to(project.write("plain.txt", "KEY=4711\n"))
    service.script(done())
    driver, path = drive(), str(project.root / name)
    await driver.run(attachments=(Selection(path, 1, 1, "KEY=4711"), TextAttachment("KEY=4711", about=path)))
    assert "KEY=4711" not in service.last.text + TaskHistory(project.root).find(None).read_text()
    assert "secret" in driver.of("notice")[0].text


@pytest.mark.parametrize(("first", "then"), [("act", "plan"), ("plan", "act")])
@pytest.mark.parametrize("with_message", [True, False])
async def test_a_change_of_mode_counts_from_the_next_call(project, drive, held, first, then, with_message):
    driver = drive(yes=True)
    task_id, release = await held(driver, WRITE, done(), mode=first)
    await (driver.start("So.", task_id, mode=then) if with_message else driver.agent.set_mode(task_id, then))
    release()
    await driver.finish()
    assert project.exists("new.txt") == (then == "act")
    later = drive().agent
    await later.history(task_id)
    assert driver.states[-1].mode == later.state(task_id).mode == then


async def test_an_answer_brings_its_mode_and_mentions(project, service, drive):
    project.write("a.txt", "content-4711\n")
    service.script(call("ask_followup_question", question="Go?"), WRITE, done())
    driver = drive(yes=True)
    task_id = await driver.start(mode="plan")
    await driver.until("question_asked")
    assert driver.states[-1].waiting == "question"
    await driver.start("Yes, as in @a.txt", task_id, mode="act")
    await driver.finish()
    assert project.exists("new.txt") and "content-4711" in service.last.text
    assert service.last.text.count("Yes, as in") == 1


async def test_a_mention_sent_during_the_wait_for_diagnostics_is_attached(project, service, drive):
    class Slow(FakeLanguageServers):
        async def diagnose(self, paths, seconds):
            if project.read("a.txt") == "two\n" and not driver.of("user_said"):
                await driver.start("See @b.txt", driver.task_id)
            return await super().diagnose(paths, seconds)

    project.write("a.txt", "one\n")
    project.write("b.txt", "content-4711\n")
    service.script(edit("a.txt", "one", "two"), done())
    driver = drive(editor=FakeEditor(project.root, Slow()), yes=True)
    await driver.run()
    assert "content-4711" in service.last.news


async def test_messages_of_a_turn_that_could_not_start_come_first_and_once(service, drive, monkeypatch):
    prepare = runner.prepare_turn
    both_sent = asyncio.Event()

    async def prepare_late(*arguments):
        await both_sent.wait()
        return await prepare(*arguments)

    monkeypatch.setattr(runner, "prepare_turn", prepare_late)
    driver = drive(max_steps="many")
    task_id = await driver.start("First.")
    await driver.start("Second.", task_id)
    both_sent.set()
    assert (await driver.finish()).outcome == "misconfigured"
    await driver.run("Second.", task_id=task_id)
    assert not driver.of("message_returned")
    service.script(done())
    await drive().run("Third.", task_id=task_id)
    said = [line for line in service.last.text.split("\n") if line in ("First.", "Second.", "Third.")]
    assert said == ["First.", "Second.", "Third."]


async def test_a_message_that_came_back_never_reaches_the_model(service, drive):
    driver = drive(max_steps="many")
    ending = await driver.run("Delete it all.", attachments=(Selection("a.py", 3, 4, "selected-4711"),))
    assert ending.outcome == "misconfigured"
    assert [event.text for event in driver.of("message_returned")] == ["Delete it all."]
    service.script(done())
    later = drive()
    await later.run("List the files.", task_id=driver.task_id)
    assert "Delete it all." not in service.last.text and "selected-4711" not in service.last.text
    notices = [event.text for event in await later.agent.history(None) if event.type == "notice"]
    assert notices == ["The model did not get this message and its attachments (a.py:3-4)."]


async def test_a_message_too_long_for_the_window_does_not_spoil_the_task(service, drive):
    driver = drive(context_window=8000)
    assert "tokens" in (await driver.run("word " * 9000)).error
    assert driver.of("message_returned")[0].text.startswith("word word")
    service.script("Fine.")
    assert (await driver.run("Short.", task_id="last")).answer == "Fine."
    assert "word word" not in service.last.text


async def test_a_message_right_after_a_cancel_starts_the_next_turn(service, drive, tool_format):
    service.script(Reply("Option B is a queue. " + "And more. " * 50, fault="stall"), "Queue it is.")
    driver = drive()
    task_id = await driver.start()
    await eventually(lambda: "queue" in driver.said)
    driver.agent.cancel()
    await driver.run("Go with B.", task_id=task_id)
    assert [one.outcome for one in driver.of("turn_ended")] == ["cancelled", "done"]
    assert "Option B is a queue" in service.last.messages[1]["content"][0]["text"]
    assert "Option B is a queue" in prose_of(await drive().agent.history(task_id))


def prose_of(events):
    return "".join(one.text for one in events if one.type == "text")


async def test_a_crash_keeps_the_queued_message_and_is_not_called_a_cancellation(
    project, service, drive, held
):
    driver = drive()
    task_id, _ = await held(driver, "word " * 20, done())
    await driver.start("Leave prod alone.", task_id)
    log = TaskHistory(project.root).find(task_id)
    at_the_crash = log.read_bytes()
    await driver.agent.close()
    log.write_bytes(at_the_crash)
    resumed = drive()
    await resumed.run("Go on.", task_id=task_id)
    assert 0 < service.last.text.index("Leave prod alone.") < service.last.text.index("Go on.")
    history = await resumed.agent.history(task_id)
    assert [one.outcome for one in history if one.type == "turn_ended"] == ["failed", "done"]


async def test_a_history_asked_for_together_with_a_message_is_whole(service, drive):
    service.script("Earlier.", "Later.")
    await drive().run()
    driver = drive()
    _, history = await asyncio.gather(driver.start(task_id="last"), driver.agent.history(None))
    assert prose_of(history) == "Earlier."
