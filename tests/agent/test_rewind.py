import pytest

from support import Think, call, done, edit
from tenon.agent.slash_commands import submit
from tenon.core.errors import UsageError
from tenon.core.user_message import UserMessage

pytestmark = pytest.mark.usefixtures("tool_format")


@pytest.fixture
async def driver(project, service, drive):
    project.write("a.txt", "0\n-\n-\nmine\n")
    driver = drive(yes=True)
    for n in range(3):
        service.script([Think("Hm."), edit("a.txt", str(n), str(n + 1))], done())
        await driver.run(f"job-{n + 1}", task_id=driver.task_id)
    project.write("a.txt", "3\n-\n-\nmine, since\n")
    return driver


def prompts(events):
    return [event.prompt for event in events if event.type == "turn_started"]


async def test_files_and_conversation_go_back_and_the_log_only_grows(project, service, drive, driver):
    log = driver.agent.runner.task(driver.task_id).log_path
    before, first_turn = log.read_bytes(), service.requests[1].messages
    submitted = await submit(driver.agent, UserMessage("/rewind 2"), driver.task_id)
    assert (submitted.draft, project.read("a.txt")) == ("job-2", "1\n-\n-\nmine, since\n")
    assert driver.events[-1].type == "outdated" and log.read_bytes().startswith(before)
    service.script(done())
    other = drive()
    await other.run("job-4", task_id="last")
    assert service.last.messages[: len(first_turn)] == first_turn and "job-2" not in service.last.text
    assert "+mine, since" in service.last.news
    assert prompts(await other.agent.history(None)) == ["job-1", "job-4"]
    await other.agent.rewind(None, 1)
    assert project.read("a.txt") == "0\n-\n-\nmine, since\n"


async def test_kept_files_are_news_to_the_model_and_can_still_be_undone(project, service, driver):
    await driver.agent.rewind(None, 2, keep_files=True)
    service.script(done())
    await driver.run("job-4", task_id="last")
    assert project.read("a.txt").startswith("3") and "+3" in service.last.news
    await driver.agent.undo(None)
    assert project.read("a.txt").startswith("2")


@pytest.mark.parametrize("keep_files", [False, True])
async def test_redo_takes_rewinds_back_one_by_one(project, service, drive, driver, keep_files):
    await driver.agent.rewind(None, 3, keep_files=keep_files)
    await driver.agent.rewind(None, 1)
    other = drive()
    await other.agent.redo(None)
    assert prompts(await other.agent.history(None)) == ["job-1", "job-2"]
    await other.agent.redo(None)
    assert (
        project.read("a.txt") == "3\n-\n-\nmine, since\n" and not other.agent.state(driver.task_id).can_redo
    )
    service.script(call("list_files", path="."), done())
    await driver.run("job-4", task_id="last")
    assert "job-3" in service.last.text


async def test_a_line_that_the_user_changed_stays_and_is_named(project, driver):
    project.write("a.txt", "3, and mine\n-\n-\nmine\n")
    report = await driver.agent.rewind(None, 3)
    assert (
        not report.complete
        and "Conflict" in report.message
        and project.read("a.txt").startswith("3, and mine")
    )
    with pytest.raises(UsageError, match=r"(?s)no turn 3.*2\. job-2"):
        await driver.agent.rewind(None, 3)


@pytest.mark.parametrize(("first", "then"), [("plan", "act"), ("act", "plan")])
async def test_a_message_comes_back_with_its_mode(service, drive, first, then):
    service.script("One.", "Two.")
    driver = drive()
    await driver.run("job-1", mode=first)
    await driver.run("job-2", task_id=driver.task_id, mode=then)
    submitted = await submit(driver.agent, UserMessage("/rewind 1", then), driver.task_id)
    assert (submitted.draft, submitted.mode, driver.states[-1].mode) == ("job-1", first, first)
    assert f"{first} mode" in submitted.notice
    other = drive().agent
    await other.history(driver.task_id)
    assert other.state(driver.task_id).mode == first
