import os

import pytest

from support import Reply, call, done, edit
from tenon.agent.slash_commands import submit
from tenon.core.errors import TenonError
from tenon.core.user_message import UserMessage

LINES = "".join(f"line {number}\n" for number in range(1, 10))
FIVE = LINES.replace("line 5", "five")
RENAME = edit("a.txt", "line 5", "five")


@pytest.fixture(autouse=True)
def repository(project):
    project.write("a.txt", LINES)
    project.git("config", "user.name", "Test")
    project.git("config", "user.email", "test@example.com")
    project.git("add", ".")
    project.git("commit", "-qm", "feat: add the lines")


@pytest.fixture
def turn(service, drive, editor):
    driver = drive(yes=True, editor=editor)

    async def play(*calls):
        service.script(list(calls), done())
        await driver.run(task_id=driver.task_id)
        assert all(event.ok for event in driver.of("tool_finished")), driver.of("tool_finished")
        return driver.agent

    return play


def change(project, old, new, name="a.txt"):
    assert old in project.read(name)
    project.write(name, project.read(name).replace(old, new))


def hook(project, name, script):
    project.write(f".git/hooks/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)


async def test_the_users_lines_stay_out_and_their_staged_ones_stay_staged(project, turn):
    change(project, "line 4", "staged")
    project.git("add", "a.txt")
    change(project, "line 6", "before")
    agent = await turn(edit("a.txt", "line 5", "five\nand a half"))
    change(project, "five\n", "five\nafter\n")
    working = project.read("a.txt")

    result = await agent.commit(None, "Spell it\n\n# A body")

    assert result.committed and result.complete, result.report
    committed = LINES.replace("line 5", "five\nand a half")
    assert project.git("show", "HEAD:a.txt") == committed
    assert project.git("show", ":a.txt") == committed.replace("line 4", "staged")
    assert project.read("a.txt") == working
    assert project.git("log", "-1", "--format=%B").strip() == "Spell it\n\n# A body"


@pytest.mark.parametrize("who_is_first", ["user", "task"])
async def test_a_line_that_both_changed_is_named_and_left_out(project, turn, who_is_first):
    if who_is_first == "user":
        change(project, "line 2", "line 2 mine")
    agent = await turn(RENAME, edit("a.txt", "line 2 mine" if who_is_first == "user" else "line 2", "two"))
    if who_is_first == "task":
        change(project, "two", "two, mine")

    result = await agent.commit(None, "Spell it")

    assert project.git("show", "HEAD:a.txt") == FIVE
    assert not result.complete and "a.txt:2." in result.report


async def test_lines_that_the_user_has_taken_out_are_not_committed(project, turn):
    agent = await turn(RENAME, edit("a.txt", "line 8", "line 8\nunwanted"))
    change(project, "unwanted\n", "")
    assert (await agent.commit(None, "Spell it")).complete
    assert project.git("show", "HEAD:a.txt") == FIVE


async def test_a_task_commits_again_only_what_is_new(project, turn):
    agent = await turn(RENAME, call("write_to_file", path="new.txt", content="one\n"))
    change(project, "line 6", "mine")
    await agent.commit(None, "First")
    await turn(edit("a.txt", "five", "FIVE"), edit("new.txt", "one", "two"))
    second = await agent.commit(None, "Second")
    third = await agent.commit(None, "Third")
    assert (
        second.committed
        and second.complete
        and project.git("show", "HEAD:a.txt") == FIVE.replace("five", "FIVE")
    )
    assert not third.committed and third.complete, third.report


async def test_unsaved_edits_are_named_until_they_are_saved(project, editor, turn):
    editor.open("a.txt")
    editor.type("a.txt", LINES.replace("line 1", "typed"))
    agent = await turn(RENAME)
    result = await agent.commit(None, "Spell it")
    assert not result.committed and "not saved" in result.report and "a.txt" in result.report
    editor.save("a.txt")
    assert (await agent.commit(None, "Spell it")).complete
    assert project.git("show", "HEAD:a.txt") == FIVE


@pytest.mark.skipif(os.name == "nt", reason="It needs links and modes.")
async def test_every_kind_of_change_is_committed(project, turn):
    for name in ("gone.txt", "run.sh", "old 名.txt"):
        project.write(name, f"{name}\n{LINES}")
    project.write("latin.txt", b"caf\xe9\r\nx\r\n")
    project.write(".gitignore", "*.log\n")
    project.git("add", ".")
    project.git("commit", "-qm", "More")
    change(project, "line 1", "mine", "old 名.txt")
    agent = await turn(
        edit("old 名.txt", "line 5", "five"),
        call("move_file", path="old 名.txt", new_path="sub/new 名.txt"),
        edit("latin.txt", "x", "y"),
        call("write_to_file", path="run.log", content="noise\n"),
        call(
            "execute_command", command=r"rm gone.txt; chmod +x run.sh; ln -s a.txt link; printf '\0' > b.bin"
        ),
    )
    result = await agent.commit(None, "All of it")
    assert "git ignores them: run.log" in result.report
    assert project.git("status", "--short", "-z") == " M sub/new 名.txt\0"
    assert project.git("show", "HEAD:sub/new 名.txt") == f"old 名.txt\n{FIVE}"


@pytest.mark.parametrize("stored", ["\n", "\r\n"])
async def test_line_ends_are_converted_as_git_add_would(project, turn, stored):
    project.write("a.txt", LINES.replace("\n", stored))
    project.git("commit", "-qam", "Ends", "--allow-empty")
    project.git("config", "core.autocrlf", "true")
    project.write("a.txt", LINES.replace("\n", "\r\n"))
    agent = await turn(RENAME)
    await agent.commit(None, "Spell it")
    assert project.git("show", "--numstat", "--format=") == "1\t1\ta.txt\n"


async def test_the_first_commit_of_a_project_in_a_subfolder(project, service, drive, join):
    project.git("checkout", "-q", "--orphan", "fresh")
    driver = join("inner", yes=True)
    service.script(call("write_to_file", path="new.txt", content="x\n"), done())
    await driver.run()
    await driver.agent.commit(None, "Begin")
    assert project.git("ls-tree", "-r", "--name-only", "HEAD") == "inner/new.txt\n"
    assert project.git("status", "--short") == "A  a.txt\n"


async def test_what_may_be_someone_elses_needs_the_users_word(project, turn, slow_commands):
    project.write("script", "echo more >> a.txt\n")
    agent = await turn(call("execute_command", command="sh script"))
    result = await agent.commit(None, "More")
    assert not result.committed and "--doubtful" in result.report
    assert (await submit(agent, UserMessage("/commit --doubtful More"), agent.find(None))).ok
    assert project.git("show", "HEAD:a.txt") == f"{LINES}more\n"


async def test_a_worktrees_lines_are_committed_once_they_are_merged(project, service, drive):
    driver = drive()
    service.script(RENAME, done())
    await driver.run(worktree=True)
    change(project, "line 1", "mine")
    unmerged = await driver.agent.commit(None, "Spell it")
    assert not unmerged.committed and "tenon merge" in unmerged.report
    await driver.agent.merge(None)
    assert (await driver.agent.commit(None, "Spell it")).complete
    assert project.git("show", "HEAD:a.txt") == FIVE


async def test_hooks_run_and_can_refuse(project, turn):
    agent = await turn(RENAME)
    hook(project, "pre-commit", "git diff --cached --name-only; exit 1")
    with pytest.raises(TenonError, match=r"a\.txt\nGit or one of its hooks refused"):
        await agent.commit(None, "Spell it")
    assert project.git("status", "--short") == " M a.txt\n"

    hook(project, "pre-commit", "echo formatted >> a.txt; git add a.txt")
    assert (await agent.commit(None, "Spell it")).complete
    assert project.git("status", "--short") == ""


async def test_a_hook_cannot_sweep_the_users_lines_in(project, turn):
    agent = await turn(RENAME)
    change(project, "line 1", "mine")
    hook(project, "pre-commit", "git add -u")
    with pytest.raises(TenonError, match=r"your own changes to a\.txt"):
        await agent.commit(None, "Spell it")
    assert project.git("rev-list", "--count", "HEAD") == "1\n"
    assert project.git("status", "--short") == " M a.txt\n"


async def test_it_does_not_conclude_the_users_merge(project, turn):
    agent = await turn(RENAME)
    project.write(".git/MERGE_HEAD", project.git("rev-parse", "HEAD"))
    with pytest.raises(TenonError, match="merge is under way"):
        await agent.commit(None, "Spell it")


async def test_the_model_drafts_from_the_tasks_lines_and_the_user_confirms(project, service, turn):
    project.write(".env", "API_TOKEN=q8Zr4LmX92vB7tKw\n")
    change(project, "line 4", "mine")
    agent = await turn(edit("a.txt", "line 5", "q8Zr4LmX92vB7tKw"))
    task_id = agent.find(None)
    service.script(Reply("```\nfeat: spell it\n\nBecause.\n```"))

    drafted = await submit(agent, UserMessage("/commit"), task_id)

    asked = str(service.requests[-1].body)
    assert "feat: add the lines" in asked and "-line 5" in asked
    assert "mine" not in asked and "q8Zr4LmX92vB7tKw" not in asked
    assert project.git("rev-list", "--count", "HEAD") == "1\n"
    await submit(agent, UserMessage(drafted.draft), task_id)
    assert project.git("log", "-1", "--format=%B").strip() == "feat: spell it\n\nBecause."


async def test_the_users_own_command_file_comes_first(project, service, turn):
    project.write(".claude/commands/commit.md", "Commit it my way.")
    agent = await turn(RENAME)
    service.script(done())
    assert (await submit(agent, UserMessage("/commit"), agent.find(None))).sent
    await agent.wait(agent.find(None))


def test_the_terminal_commits_only_after_a_yes(project, service):
    service.script(RENAME, done(), Reply("feat: spell it"), Reply("feat: spell it out"))
    project.tenon("run", "--yes", "Spell it")
    unconfirmed = project.tenon("commit")
    assert unconfirmed.returncode == 1 and "-m TEXT" in unconfirmed.stderr
    assert project.tenon("commit", input="y\n").returncode == 0
    assert project.git("log", "--format=%s") == "feat: spell it out\nfeat: add the lines\n"
