import asyncio
import os
import subprocess

import pytest

from support import Reply, call, done, edit
from tenon.context import git_news
from tenon.workspace.git_status import GitReader

LIST = call("list_files", path=".")


def commit(project, subject, **files):
    for name, text in files.items():
        project.write(name, text)
    project.git("add", "-A")
    project.git("commit", "-qm", subject, "--allow-empty")


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(git_news, "_LONGEST_WAIT", 60)


async def test_the_state_is_told_once_and_then_only_what_others_changed(project, service, drive):
    project.git("checkout", "-qb", "work")
    commit(project, "First", old="one\n", mine="one\n", theirs="one\n")
    project.git("mv", "old", "新 name")
    project.write("notes/a.txt", "a\n")
    project.write(".env", "A=1\n")
    driver = drive(yes=True)
    service.script(edit("mine", "one", "two"), done(), done(), done())
    await driver.run()
    first = service.requests[0]
    assert first.section("Git Branch") == ["work"]
    assert first.section("Last Commits")[0].endswith(" First")
    assert first.section("Uncommitted") == ["R  old -> 新 name", "?? notes/"]
    await driver.run(task_id=driver.task_id)
    assert "ommit" not in service.last.news
    assert "Git Branch" not in service.last.news

    project.git("commit", "-qm", "Second")
    project.write("theirs", "two\n")
    await driver.run(task_id=driver.task_id)
    assert [row.partition(" ")[2] for row in service.last.section("New Commits")] == ["Second"]
    assert service.last.section("Newly Uncommitted") == [" M theirs"]
    assert service.last.section("No Longer Uncommitted") == ["R  old -> 新 name"]


async def test_a_conflict_in_mid_turn_comes_first_in_a_bounded_list(project, service, drive):
    commit(project, "Base", z="base\n")
    project.git("checkout", "-qb", "other")
    commit(project, "Other", z="other\n")
    project.git("checkout", "-q", "--detach", "HEAD~")
    commit(project, "Here", z="here\n")

    def merge():
        with pytest.raises(subprocess.CalledProcessError):
            project.git("merge", "other")

    for number in range(30):
        project.write(f"new{number}", "x\n")
    service.script(Reply(LIST, before=merge), done())
    await drive().run()
    assert service.last.section("Git Branch") == ["(detached HEAD), in the middle of a merge"]
    rows = service.last.section("Uncommitted")
    assert (rows[0], rows[-1]) == ("UU z", "(and 11 more)")


async def test_a_subfolder_of_a_repository_without_commits(project, service, drive):
    project.write("app/a.py", "a\n")
    project.write("elsewhere.py", "b\n")
    project.git("add", "-A")
    service.script(done())
    await drive(root=project.root / "app").run()
    assert service.last.section("Git Branch")[0].endswith(", with no commit yet")
    assert service.last.section("Uncommitted") == ["A  a.py"]


async def test_a_large_repositorys_files_come_with_a_later_step(project, service, drive, monkeypatch):
    commit(project, "First", a="one\n")
    project.write("a", "two\n")
    may_answer = asyncio.Event()
    entries = await GitReader.around(project.root).status()

    async def slow_status(self, *, on_one_core):
        assert on_one_core
        await may_answer.wait()
        return entries

    monkeypatch.setattr(git_news, "_SMALL_INDEX", 0)
    monkeypatch.setattr(GitReader, "status", slow_status)
    loop = asyncio.get_running_loop()
    service.script(Reply(LIST, before=lambda: loop.call_soon_threadsafe(may_answer.set)), done())
    await drive().run()
    assert service.requests[0].section("Git Branch")
    assert service.requests[0].section("Uncommitted") is None
    assert service.last.section("Uncommitted") == [" M a"]


async def test_git_writes_no_index_and_runs_nothing_of_the_repositorys(project, service, drive):
    commit(project, "First", same="one\n", changed="one\n", **{".gitattributes": "* filter=a=b diff=x\n"})
    marker = project.home / "ran"
    script = project.write(".git/hooks/post-index-change", f"#!/bin/sh\ntouch '{marker}'\ncat\n")
    script.chmod(0o755)
    for key in (
        "filter.a=b.clean",
        "filter.a=b.process",
        "core.fsmonitor",
        "diff.x.textconv",
        "diff.external",
    ):
        project.git("config", key, str(script))
    project.git("config", "filter.a=b.required", "true")
    os.utime(project.root / "same", (1, 1))
    project.write("changed", "two\n")
    index = (project.root / ".git/index").read_bytes()
    service.script(done(), done())
    driver = drive()
    await driver.run()
    assert service.last.section("Uncommitted") == [" M changed"]
    await driver.run("/review")
    assert "+two" in service.last.text
    assert not marker.exists()
    assert (project.root / ".git/index").read_bytes() == index
