"""Edits against a user who keeps typing."""

import pytest

from support import Reply, call, done, edit

BEFORE = "a\nb\nc\nd\ne\n"
READ = call("read_file", path="f.txt")


@pytest.fixture(autouse=True)
def an_open_file(project, editor):
    project.write("f.txt", BEFORE)
    editor.open("f.txt")


async def test_unsaved_text_is_read_searched_and_edited_but_not_saved(
    project, service, drive, editor, tool_format
):
    editor.type("f.txt", "draft\n")
    service.script(
        [READ, call("search_files", path=".", regex="dra.t")], edit("f.txt", "draft", "final"), done()
    )
    await drive(editor=editor, yes=True).run()
    assert ["draft" in result.text for result in service.requests[1].results] == [True, True]
    assert (editor.text("f.txt"), project.read("f.txt")) == ("final\n", BEFORE)


@pytest.mark.parametrize("moment", ["streaming", "approval", "applying"])
@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("a\nb\nc\nd\nmine\n", "A\nb\nc\nd\nmine\n"),
        ("a\nmine\nc\nd\ne\n", None),
        ("mine\nb\nc\nd\ne\n", None),
    ],
    ids=["apart", "adjacent", "same"],
)
async def test_what_is_typed_meanwhile_is_kept(service, drive, editor, moment, typed, expected):
    def user(now):
        if now == moment:
            editor.type("f.txt", typed)
        return "approve"

    editor.before_apply = lambda: user("applying")
    service.script(READ, Reply(edit("f.txt", "a", "A"), midway=lambda: user("streaming")), done())
    await drive(editor=editor, answers=[lambda _: user("approval")]).run()
    assert editor.text("f.txt") == (expected or typed)
    assert service.last.result.is_error == (expected is None)
    assert "+mine" in service.last.news


async def test_a_command_waits_until_the_agents_edit_is_saved(service, drive, editor):
    service.script([edit("f.txt", "a", "A"), call("execute_command", command="head -n 1 f.txt")], done())
    driver = drive(editor=editor, yes=True)
    await driver.start()
    assert "f.txt" in (await driver.until("approval_asked")).approval.warnings[0]
    editor.save("f.txt")
    await driver.finish()
    assert service.last.results[1].text.startswith("A\n")


async def test_a_command_names_the_unsaved_files_that_it_missed(project, service, drive, editor):
    editor.type("f.txt", "draft\n")
    service.script([call("execute_command", command="true"), call("delete_file", path="f.txt")], done())
    await drive(editor=editor, yes=True).run()
    ran, deleted = service.last.results
    assert "f.txt" in ran.text and deleted.is_error
    assert project.read("f.txt") == BEFORE
