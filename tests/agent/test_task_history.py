"""Searching, renaming and deleting stored tasks."""

import asyncio
import subprocess

import pytest

from support import call, done, edit, eventually
from tenon.agent.slash_commands import submit
from tenon.config.directories import data_dir, project_dir
from tenon.core.errors import TenonError, UsageError
from tenon.core.user_message import UserMessage


def shell(command):
    return call("execute_command", command=command)


def traces_of(text):
    """Return the files and checkpoint stores of Tenon's that hold the text."""
    files = [path for path in data_dir().rglob("*") if path.is_file()]
    found = [path for path in files if text.encode() in path.read_bytes() or text in path.name]
    for store in data_dir().glob("projects/*/checkpoints"):
        objects = subprocess.check_output(
            ["git", f"--git-dir={store}", "cat-file", "--batch-all-objects", "--batch"]
        )
        if text.encode() in objects:
            found.append(store)
    return found


async def test_search_looks_at_titles_and_at_what_was_said(project, service, drive):
    project.write("a.txt", "only in a file\n")
    driver = drive()
    service.script(call("read_file", path="a.txt"), done("The Größe of 缓存 is fine."), done())
    await driver.run("Check the parser\nand its (lexer)")
    wanted = driver.task_id
    await driver.run("Something else")

    def search(query):
        return [(task.id, task.match) for task in driver.agent.tasks(query)]

    assert search("PARSER") == [(wanted, "")]
    assert search("(lexer") == [(wanted, "and its (lexer)")]
    assert search("parser 缓存 größe") == [(wanted, "The Größe of 缓存 is fine.")]
    assert search("parser else") == search("only in a file") == []


async def test_a_new_title_reaches_every_window_and_outlives_the_server(service, drive):
    driver = drive()
    other = drive(beside=driver)
    service.script(done(), done())
    await driver.run("First")
    first = driver.task_id
    await driver.run("Second")
    await submit(driver.agent, UserMessage("/rename  The\nlexer"), first)
    assert other.states[-1].title == "The lexer"
    assert [entry.title for entry in other.agent.roster().tasks] == ["The lexer", "Second"]
    later = drive().agent
    assert [task.title for task in later.tasks()] == ["Second", "The lexer"]
    assert (await later.snapshot(first)).state.title == "The lexer"
    with pytest.raises(UsageError, match="empty"):
        await later.rename(first, " ")
    with pytest.raises(UsageError, match="over 200"):
        await later.rename(first, "a" * 201)
    with pytest.raises(UsageError, match="over 500"):
        later.tasks("a " * 251)


async def test_a_deleted_task_leaves_no_trace_and_the_others_can_still_be_undone(project, service, drive):
    project.write("a.txt", "zero\n")
    project.write("b.txt", "zero\n")
    driver = drive(yes=True)
    other = drive(beside=driver)
    elsewhere = drive()
    service.script(edit("a.txt", "zero", "one"), shell("echo kept > kept.txt"), done())
    await driver.run("Stays")
    stays = driver.task_id
    service.script(
        edit("b.txt", "zero", "zebra-1"),
        call("run_subagent", prompt="zebra-2", agent="general"),
        done("zebra-3"),
        shell("echo zebra-4 > c.txt; seq -f 'zebra-5 %g' 30000"),
        done(),
    )
    await driver.run("zebra-6")
    doomed = driver.task_id
    await driver.agent.rename(doomed, "zebra-7")
    await elsewhere.agent.history(doomed)
    typed = project_dir(project.root) / "history"
    typed.write_text("\n# then\n+Stays\n\n# now\n+zebra-6\n")
    project.write(f".tenon/chat/{doomed}.md", "zebra-6")
    assert {"checkpoints", "history"} <= {path.name for path in traces_of("zebra")}

    assert (await submit(driver.agent, UserMessage("/delete"), doomed)).task_id == doomed
    assert (await submit(driver.agent, UserMessage("/delete yes"), doomed)).task_id is None
    assert traces_of("zebra") == traces_of(doomed) == []
    assert not project.exists(f".tenon/chat/{doomed}.md")
    assert typed.read_text() == "\n# then\n+Stays\n" and project.read("b.txt") == "zebra-1\n"
    assert other.of("deleted") and [entry.task_id for entry in other.agent.roster().tasks] == [stays]
    with pytest.raises(UsageError, match="was deleted"):
        await elsewhere.start("More", doomed)

    service.script(shell("echo new > c.txt"), done())
    await driver.run("Later")
    assert (await driver.agent.undo(driver.task_id)).complete and project.read("c.txt") == "zebra-4\n"
    assert (await driver.agent.undo(stays)).complete
    assert project.read("a.txt") == "zero\n" and not project.exists("kept.txt")


async def test_a_running_task_is_not_deleted_and_survives_the_deletion_of_another(project, service, drive):
    project.write("a.txt", "zero\n")
    driver = drive(yes=True)
    service.script(call("write_to_file", path="b.txt", content="zebra\n"), done())
    await driver.run()
    ended = driver.task_id
    await driver.agent.undo(ended)
    service.script(shell("echo one > a.txt; until [ -e go ]; do sleep .05; done; rm go"), done())
    running = await driver.start()
    await eventually(lambda: project.read("a.txt") == "one\n")
    for agent in (driver.agent, drive().agent):
        with pytest.raises(TenonError, match="Stop it"):
            await agent.delete(running)
    assert (await driver.agent.delete(ended)).deleted and traces_of("zebra") == []
    project.write("go", "")
    await driver.finish()
    await driver.agent.undo(running, doubtful=True)
    assert project.read("a.txt") == "zero\n"


async def test_unmerged_work_is_dropped_only_when_the_user_agrees(project, service, drive):
    project.write("a.txt", "zero\n")
    project.git("add", ".")
    project.git("commit", "-qm", "Begin")
    driver = drive(yes=True)
    service.script(edit("a.txt", "zero", "zebra"), done())
    await driver.run(worktree=True)
    report = await driver.agent.delete(driver.task_id)
    assert report.unmerged and not report.deleted and "zebra" in await driver.agent.diff(driver.task_id)
    assert (await driver.agent.delete(driver.task_id, discard=True)).deleted
    assert traces_of("zebra") == [] and driver.agent.tasks() == [] and project.read("a.txt") == "zero\n"


async def test_the_command_line_renames_searches_and_deletes_even_a_damaged_task(project, service, drive):
    driver = drive()
    service.script(done("About a zebra."))
    await driver.run()
    project.tenon("rename", driver.task_id, "New", "name")
    assert "New name" in project.tenon("tasks", "zebra").stdout
    with driver.agent.project.history.log(driver.task_id).open("a") as log:
        log.write("damaged\n")
    # The driver may still be recording the folder, and holds the store's lock until its loop lets it finish.
    deletion = await asyncio.to_thread(project.tenon, "delete", driver.task_id)
    assert "Deleted" in deletion.stdout
    assert traces_of("zebra") == []
