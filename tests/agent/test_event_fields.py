"""Front ends read fields, and never the wording of a message."""

import pytest

from support import call, done, edit
from support.replies import HttpError
from tenon.core.errors import ToolError
from tenon.task.migration import migrate


def test_the_model_gets_the_advice_and_the_user_does_not():
    error = ToolError("It failed. Use is a word.\nDetails.", advice="Retry.")
    assert str(error) == "It failed. Use is a word.\nDetails. Retry."
    assert error.for_user == "It failed. Use is a word."


async def test_a_command_is_given_bare_and_its_summary_is_marked(service, drive):
    service.script([call("execute_command", command=line) for line in ("exit 3", "touch new")], done())
    driver = drive(answers=["approve", "approve"])
    await driver.run()
    assert [approval.subject for approval in driver.approvals] == ["exit 3", "touch new"]
    assert [event.only_exit_code for event in driver.of("tool_finished")] == [True, False]


async def test_a_refused_key_is_a_field(service, drive):
    service.script(HttpError(401))
    driver = drive()
    await driver.run()
    assert driver.of("turn_ended")[-1].key_problem == "refused"


async def test_each_changed_file_has_its_kind(project, service, drive):
    for name in ("edited", "old", "deleted"):
        project.write(name, "one\n")
    calls = [
        call("write_to_file", path="created", content="new\n"),
        edit("edited", "one", "two"),
        call("move_file", path="old", new_path="moved"),
        call("delete_file", path="deleted"),
    ]
    service.script(calls, done())
    driver = drive(yes=True)
    await driver.run()
    files = await driver.agent.changed_files(driver.task_id)
    assert [file.kind for file in files] == ["created", "edited", "moved", "deleted"]


@pytest.mark.parametrize(
    ("record", "added"),
    [
        (
            {"type": "turn_ended", "error": "No API key. Run it."},
            {"key_problem": "missing", "fixes": ["set_key", "continue"]},
        ),
        (
            {"type": "turn_ended", "error": "x refused the key (401: no)."},
            {"key_problem": "refused", "fixes": ["set_key", "continue"]},
        ),
        ({"type": "turn_ended", "error": "Stopped."}, {"key_problem": None, "fixes": ["continue"]}),
        ({"type": "tool_finished", "summary": "exit code 1", "exit_code": 1}, {"only_exit_code": True}),
        (
            {"type": "approval_asked", "approval": {"title": "Run: ls"}},
            {"approval": {"title": "Run: ls", "subject": "ls"}},
        ),
    ],
)
def test_older_records_get_the_fields(record, added):
    assert migrate(record) == record | added
