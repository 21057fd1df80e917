import pytest

from support import call, done, edit
from tenon.core.approvals import ApprovalAnswer, ChangedProposal
from tenon.core.errors import UsageError

EDITS = [
    edit("a.txt", "one", "two"),
    call("write_to_file", path="new.txt", content="new\n"),
    edit("a.txt", "two", "three"),
    edit("new.txt", "new", "newer"),
    edit("b.txt", "b", "B"),
]


@pytest.fixture(autouse=True)
def files(project):
    project.write("a.txt", "one\r\n-\r\n-\r\nend\r\n"), project.write("b.txt", "b\n")


async def test_a_replys_edits_are_one_approval_even_if_one_fails(project, service, drive, tool_format):
    service.script([EDITS[0], edit("b.txt", "missing", "x"), *EDITS[1:]], done())
    driver = drive(answers=["approve"])
    await driver.run()
    (approval,) = driver.approvals
    assert [(file.path, file.hunks[0].added) for file in approval.files] == [
        ("a.txt", ("three",)),
        ("new.txt", ("newer",)),
        ("b.txt", ("B",)),
    ]
    assert [result.is_error for result in service.last.results] == [False, True, False, False, False, False]
    assert project.read("a.txt").startswith("three\r\n") and project.read("new.txt") == "newer\n"
    assert "Files Changed" not in service.last.news
    await driver.agent.undo(None)
    assert project.read("a.txt").startswith("one") and not project.exists("new.txt")


async def test_a_file_that_is_rejected_fails_its_calls_alone(project, service, drive):
    service.script([*EDITS, call("execute_command", command="touch ran")], done())
    await drive(answers=[lambda one: ApprovalAnswer("approve", "Only b.", (one.files[2].hunks[0].id,))]).run()
    assert [result.is_error for result in service.last.results] == [True] * 4 + [False, True]
    assert project.read("b.txt") == "B\n" and not project.exists("new.txt") and "Only b." in service.last.news


async def test_a_secret_file_is_asked_about_alone(project, service, drive):
    service.script([EDITS[0], EDITS[4], call("write_to_file", path=".env", content="x")], done())
    driver = drive(answers=["reject", "reject"])
    await driver.run()
    assert [one.title for one in driver.approvals] == ["Edit a.txt, b.txt", "Create .env"]


async def test_a_changed_proposal_is_merged_with_typing_and_told_to_the_model(project, service, drive):
    service.script([EDITS[0], EDITS[4]], edit("a.txt", "two, mine", "last"), done())
    driver = drive()
    await driver.start()
    approval = (await driver.until("approval_asked")).approval
    proposed = driver.agent.proposal(approval.id)[0]
    assert (proposed.before[:3], proposed.after[:3]) == ("one", "two")
    project.write("a.txt", "one\r\n-\r\n-\r\nend, typed\r\n")
    with pytest.raises(UsageError, match="not a file of that edit"):
        driver.agent.answer(approval.id, ApprovalAnswer("approve", changed=(ChangedProposal("other", ""),)))
    driver.answers = ["approve"]
    driver.agent.answer(
        approval.id, ApprovalAnswer("approve", changed=(ChangedProposal("a.txt", "two, mine\n-\n-\nend\n"),))
    )
    await driver.finish()
    assert "-two\r\n+two, mine" in service.requests[1].results[0].text
    assert (project.read("a.txt"), project.read("b.txt")) == ("last\r\n-\r\n-\r\nend, typed\r\n", "B\n")


async def test_a_conflict_is_told_to_the_user_in_their_own_terms(project, service, drive):
    service.script(EDITS[4], call("read_file", path="gone"), done())
    driver = drive(answers=[lambda _: (project.write("b.txt", "mine\n"), "approve")[1]])
    await driver.run()
    conflict, missing = driver.of("tool_finished")
    assert (
        conflict.output == "Not applied: you changed the same or adjacent lines of b.txt, so your text stays."
    )
    assert missing.summary == "gone does not exist."
