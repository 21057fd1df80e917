"""Whatever a service refuses in the history, the task can go on."""

import pytest

from support import HttpError, Reply, Think, call
from support.images import picture
from support.service_rules import Rule, within

READ = call("read_file", path="a.txt")


def refuse(service, test):
    service.rules = [Rule("anthropic", "made up", "A rule that nobody knows.", test)]


def trials(driver):
    return [event.text for event in driver.of("notice") if "afresh" in event.text]


async def test_a_refused_image_is_left_out_and_the_rest_is_kept(project, service, drive):
    project.write("a.txt", "otter\n")
    project.write("a.png", picture(8, 8))
    refuse(service, lambda request: any(within(request.body["messages"], "image")))
    service.script(READ, call("read_file", path="a.png"), "Done.")
    driver = drive()
    assert (await driver.run("Find the word.")).answer == "Done."
    (said,) = trials(driver)
    assert "A rule that nobody knows" in said and "without images" in said
    assert "otter" in service.last.text and "Find the word." in service.last.text


async def test_a_refused_result_leaves_the_users_messages(project, service, drive):
    project.write("a.txt", "poison\n")
    refuse(service, lambda request: "poison" in request.text)
    service.script(READ, "Done.", "Again.")
    driver = drive()
    assert (await driver.run("Find the word.")).answer == "Done."
    assert len(trials(driver)) == 2 and "Find the word." in service.last.text
    resumed = drive()
    assert (await resumed.run(task_id=driver.task_id)).answer == "Again." and not trials(resumed)


async def test_a_refused_message_does_not_spoil_the_next(service, drive):
    refuse(service, lambda request: "poison" in request.text)
    service.script("Done.")
    driver = drive()
    assert "A rule that nobody knows" in (await driver.run("poison")).error
    assert (await driver.run("Something else.", task_id=driver.task_id)).answer == "Done."


@pytest.mark.parametrize("restart", [False, True])
async def test_the_history_comes_back_if_it_was_not_at_fault(project, service, drive, restart):
    project.write("a.txt", "otter\n")
    service.script([Think("Hm."), READ], HttpError(400, "first"), *[HttpError(400, "later")] * 2, "Done.")
    driver = drive()
    assert "first" in (await driver.run()).error
    assert '"restored"' in next(project.home.rglob(f"{driver.task_id}.jsonl")).read_text()
    assert (await (drive() if restart else driver).run(task_id=driver.task_id)).answer == "Done."
    assert service.last.messages[:2] == service.requests[1].messages[:2]
    assert "otter" in service.last.text and "refused" not in service.last.text


async def test_a_declined_turn_runs_nothing_and_leaves_the_context(project, service, drive):
    write = call("write_to_file", path="a.txt", content="x")
    service.script("Hello there.", Reply("Sure.", write, stop="refusal"), "Done.")
    driver = drive(yes=True)
    await driver.run("A greeting.")
    ending = await driver.run("A bad wish.", task_id=driver.task_id)
    assert ending.outcome == "failed" and "A scripted explanation." in ending.error
    assert not project.exists("a.txt")
    assert (await drive().run("A good wish.", task_id=driver.task_id)).answer == "Done."
    assert "Hello there." in service.last.text and "A bad wish." not in service.last.text


@pytest.mark.parametrize("empty", [Reply(), Reply(" \n"), Reply(Think("Hm."))])
async def test_an_empty_reply_is_asked_for_again_and_is_never_a_success(service, drive, empty):
    service.script(empty, "Here it is.", empty, empty, empty)
    assert (await drive().run()).answer == "Here it is."
    ending = await drive().run()
    assert ending.outcome == "limit" and "empty 3 times" in ending.error
