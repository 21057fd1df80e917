import pytest

from support import call, done, edit
from tenon.core.approvals import ApprovalAnswer

TOUCH = call("execute_command", command="echo made > made.txt")


@pytest.fixture(autouse=True)
def a_file(project):
    project.write("a.txt", "one\n")


async def test_reads_run_unasked_and_the_rest_waits(project, service, drive):
    service.script([call("read_file", path="a.txt"), edit("a.txt", "one", "two"), TOUCH], done())
    driver = drive()
    await driver.start()
    approval = (await driver.until("approval_asked")).approval
    assert approval.title == "Edit a.txt" and "-one\n+two\n" in approval.diff
    assert project.read("a.txt") == "one\n"

    driver.answers.append("approve")
    assert driver.agent.answer(approval.id, ApprovalAnswer("approve"))
    assert not driver.agent.answer(approval.id, ApprovalAnswer("reject")), "the first answer wins"
    await driver.finish()
    assert driver.approvals[1].title == "Run: echo made > made.txt"
    assert (project.read("a.txt"), project.read("made.txt")) == ("two\n", "made\n")


@pytest.mark.parametrize(
    "wanted",
    [
        edit("a.txt", "one", "two"),
        call("write_to_file", path="made.txt", content="x"),
        call("move_file", path="a.txt", new_path="made.txt"),
        call("delete_file", path="a.txt"),
        TOUCH,
    ],
    ids=lambda wanted: wanted.name,
)
async def test_a_rejection_changes_nothing_and_carries_its_reason(project, service, drive, wanted):
    service.script(wanted, done())
    await drive(answers=[ApprovalAnswer("reject", "先别动")]).run()
    assert service.last.result.is_error and "先别动" in service.last.result.text
    assert project.read("a.txt") == "one\n" and not project.exists("made.txt")


async def test_rejections_do_not_count_as_failures(service, drive):
    service.script(TOUCH, TOUCH, TOUCH, done())
    assert (await drive(answers=["reject"] * 3).run()).outcome == "done"


async def test_with_nobody_to_ask_nothing_is_approved(project, service, drive):
    service.script(
        [edit("a.txt", "one", "two"), TOUCH, call("ask_followup_question", question="Which?")], done()
    )
    driver = drive(attended=False)
    await driver.run()
    assert [result.is_error for result in service.last.results] == [True] * 3
    assert "--yes" in driver.of("notice")[0].text
    assert project.read("a.txt") == "one\n" and not project.exists("made.txt")


async def test_some_hunks_can_be_accepted(project, service, drive):
    project.write("a.txt", "a\nb\nc\nd\ne\n")
    service.script(
        call("read_file", path="a.txt"),
        call("write_to_file", path="a.txt", content="A\nb\nc\nd\nE\n"),
        edit("a.txt", "e", "end"),
        done(),
    )

    def only_the_first(approval):
        first, second = approval.files[0].hunks
        assert (second.line, second.removed, second.added) == (5, ("e",), ("E",))
        return ApprovalAnswer("approve", hunks=(first.id,))

    await drive(answers=[only_the_first, "approve"]).run()
    assert "only part" in service.requests[2].result.text and "+E" in service.requests[2].result.text
    assert project.read("a.txt") == "A\nb\nc\nd\nend\n"


@pytest.mark.parametrize(
    "wanted",
    [
        call("read_file", path=".env"),
        call("read_file", path="../outside.txt"),
        call("write_to_file", path=".git/note", content="x"),
        call("execute_command", command="true", requires_approval=True),
    ],
    ids=["secret", "outside", "git", "asked"],
)
async def test_some_calls_ask_even_with_yes(project, service, drive, wanted):
    project.write(".env", "private\n")
    project.write("../outside.txt", "private\n")
    service.script(wanted, done())
    driver = drive(yes=True, answers=["reject"])
    await driver.run()
    assert driver.approvals[0].warnings
    assert "private" not in service.last.result.text


async def test_plan_mode_refuses_edits_and_commands(project, service, drive):
    service.script([edit("a.txt", "one", "two"), TOUCH], "The plan.")
    await drive(yes=True).run(mode="plan")
    assert ["Plan mode" in result.text for result in service.last.results] == [True, True]
    assert project.read("a.txt") == "one\n" and not project.exists("made.txt")


async def test_cancelling_withdraws_the_approval_and_answers_every_call(project, service, drive, tool_format):
    service.script([edit("a.txt", "one", "two"), TOUCH], "Fine.")
    driver = drive()
    await driver.start()
    approval = (await driver.until("approval_asked")).approval
    driver.agent.cancel()
    assert (await driver.finish()).outcome == "cancelled"
    assert driver.of("approval_settled")[0].decision == "withdrawn"
    assert not driver.agent.answer(approval.id, ApprovalAnswer("approve"))

    await driver.run("Leave it.", task_id="last")
    assert [result.is_error for result in service.last.results] == [True, True]
    assert all("did not run" in result.text for result in service.last.results)
    assert project.read("a.txt") == "one\n"
