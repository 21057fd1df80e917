import pytest

from support import Reply, call, done, eventually


@pytest.fixture(autouse=True)
def repository(project):
    project.git("checkout", "-qb", "main")
    commit(project, "a.py", "base\n")


def commit(project, name, text):
    project.write(name, text)
    project.git("add", "-A")
    project.git("commit", "-qm", f"Write {name}")


async def test_a_review_sees_the_diff_alone_and_the_task_gets_its_findings(project, service, drive, editor):
    commit(project, ".env", "old words\n")
    project.git("mv", ".env", "moved.txt")
    project.write("id_rsa", "hidden words\n")
    project.write("new/说 明.txt", "untracked\n")
    project.write("huge.txt", "many lines\n" * 50_000)
    (project.root / "link").symlink_to("id_rsa")
    editor.open("a.py")
    editor.type("a.py", "unsaved\n")
    driver = drive(editor=editor, yes=True)
    service.script(
        "Earlier answer.", call("write_to_file", path="b.py", content="x\n"), "1. A fault.", done()
    )
    await driver.run("Earlier question.")
    ending = await driver.run("/review", task_id=driver.task_id)
    assert (ending.outcome, ending.answer) == ("done", "1. A fault.")
    seen = service.requests[1].text
    assert "-base\n+unsaved" in seen
    assert "+untracked" in seen
    assert len(seen) < 110_000
    for hidden in ("Earlier", "old words", "hidden words"):
        assert hidden not in seen
    assert not project.exists("b.py")
    notices = " ".join(notice.text for notice in driver.of("notice"))
    assert "id_rsa" in notices
    assert "cut for 1 file" in notices

    await driver.run("Fix the first one.", task_id=driver.task_id)
    assert "Earlier question." in service.last.text
    assert "1. A fault." in service.last.text
    assert "+untracked" not in service.last.text


@pytest.mark.parametrize(
    ("checked_out", "typed"),
    [("work", "/review"), ("work", "/review main"), ("work", "/review work"), ("main", "/review work")],
)
async def test_a_branch_is_compared_with_its_merge_base(project, service, drive, checked_out, typed):
    project.git("checkout", "-qb", "work")
    commit(project, "a.py", "on the branch\n")
    project.git("checkout", "-q", "main")
    commit(project, "b.py", "later on main\n")
    project.git("checkout", "-q", checked_out)
    service.script("Fine.")
    await drive().run(typed)
    assert "-base\n+on the branch" in service.last.text
    assert "later on main" not in service.last.text


async def test_a_bad_name_or_an_empty_diff_costs_no_request(project, service, drive):
    driver = drive()
    for name in ("gone", "--output=made", "main; touch made", "^main"):
        ending = await driver.run(f"/review {name}")
        assert f"There is no branch `{name}`" in ending.error
    assert "nothing to review" in (await driver.run("/review")).answer
    assert not service.requests
    assert not project.exists("made")


async def test_a_worktree_is_reviewed_once_it_is_made(project, service, drive):
    project.write("a.py", "changed\n")
    service.script("Fine.", done())
    driver = drive()
    await driver.run("/review", worktree=True)
    assert "-base\n+changed" in service.last.text
    await driver.run(task_id=driver.task_id)
    assert service.last.section("Git Branch") == ["main"]


async def test_a_cancelled_review_does_not_run_again(project, service, drive):
    project.write("a.py", "changed\n")
    service.script(Reply("A long review.", fault="stall"), done())
    driver = drive()
    await driver.start("/review")
    await eventually(lambda: service.requests)
    driver.agent.cancel(driver.task_id)
    assert (await driver.finish()).outcome == "cancelled"
    await driver.run("Something else.", task_id=driver.task_id)
    assert "Something else." in service.last.text
    assert "+changed" not in service.last.text
