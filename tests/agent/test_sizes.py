"""Work and memory that must not grow with the number of tasks or files."""

import gc
import itertools
import os
import shutil
import signal
import subprocess
import threading
import tracemalloc
from pathlib import Path

import pytest

from support import Reply, call, done, edit, eventually
from tenon.agent.messages import intake
from tenon.agent.tasks import open_tasks
from tenon.core.errors import UsageError
from tenon.task import seen_files
from tenon.task.history import TaskHistory
from tenon.workspace.checkpoints import store, trees
from tenon.workspace.language_servers import table


async def test_an_unused_task_leaves_memory_and_can_still_be_undone(project, service, drive, monkeypatch):
    monkeypatch.setattr(open_tasks, "MOST_IDLE", 1)
    serving = call("execute_command", command="sleep 60", background=True)
    service.script(call("write_to_file", path="a.txt", content="a\n"), done(), serving, *[done()] * 4)
    driver, ids = drive(yes=True), []
    for _ in range(5):
        await driver.run()
        ids.append(driver.task_id)
    gc.collect()
    assert driver.agent.state(ids[0]) is None
    assert await driver.agent.stop_commands(ids[1]) == 1
    assert (await driver.agent.undo(ids[0])).complete and not project.exists("a.txt")


async def test_a_whole_id_is_found_without_listing_every_task(project, service, drive, monkeypatch):
    service.script(done())
    driver = drive()
    await driver.run()
    monkeypatch.delattr(TaskHistory, "logs")
    assert TaskHistory(project.root).find(driver.task_id).stem == driver.task_id


async def test_an_edit_waits_for_the_disk_outside_the_event_loop(service, drive, monkeypatch):
    threads = []
    monkeypatch.setattr(os, "fsync", lambda _: threads.append(threading.current_thread()))
    service.script(call("write_to_file", path="a.txt", content="a\n"), done())
    await drive(yes=True).run()
    assert len(threads) >= 2 and threading.current_thread() not in threads


@pytest.mark.parametrize(("repository", "files", "covered"), [(1, 3, 1), (1, 5, 0), (0, 1, 1), (0, 3, 0)])
async def test_a_repository_may_be_larger_than_another_folder(
    project, service, drive, monkeypatch, repository, files, covered
):
    monkeypatch.setattr(trees, "MOST_FILES", 2)
    if not repository:
        shutil.rmtree(project.root / ".git")
    for number in range(files):
        project.write(f"src/{number}.txt", "")
    service.script(call("execute_command", command="touch made"), done())
    driver = drive(yes=True)
    await driver.run()
    await driver.agent.undo(None)
    assert project.exists("made") != covered


async def test_undoing_many_files_takes_few_git_processes(project, service, drive, monkeypatch):
    monkeypatch.setattr(store, "_BATCH", 20)
    texts = {f"{number}.txt": f"{number}\n" * number for number in range(39)} | {"large": "row\n" * 50_000}
    for name, text in texts.items():
        project.write(name, text)
    service.script(call("execute_command", command='for f in *; do echo more >>"$f"; done'), done())
    driver = drive(yes=True)
    await driver.run()
    runs, run = [], store.run_program
    monkeypatch.setattr(store, "run_program", lambda *args, **kw: runs.append(args) or run(*args, **kw))
    listed = await driver.agent.changed_files(None)
    assert {file.path: file.before for file in listed} == texts
    await driver.agent.undo(None)
    assert {name: project.read(name) for name in texts} == texts
    await driver.agent.redo(None)
    assert all(project.read(name) == f"{text}more\n" for name, text in texts.items())
    assert len(runs) < len(texts)


async def test_a_huge_message_is_refused_before_it_is_shown(drive):
    driver = drive()
    with pytest.raises(UsageError, match="Put the text in a file"):
        await driver.start("x" * (intake.LONGEST_MESSAGE + 1))
    assert not driver.events


async def test_a_checkpoint_written_in_several_packs_is_whole(project, service, drive, monkeypatch):
    monkeypatch.setattr(trees, "_PACK", 2)
    for name in "abcde":
        project.write(name, name)
    service.script(call("execute_command", command="rm a b c d e"), done())
    driver = drive(yes=True)
    await driver.run()
    assert not project.exists("e")
    await driver.agent.undo(None)
    assert all(project.read(name) == name for name in "abcde")


async def test_a_repository_is_recorded_ahead_and_undo_outlives_its_git_folder(project, service, drive):
    project.write("a.txt", "old\n")
    service.script(done(), call("execute_command", command="rm -rf .git a.txt"), done())
    driver = drive(yes=True)
    await driver.run()
    await eventually((driver.agent.project.workspace().store.folder / "index").exists)
    project.write("a.txt", "newer\n")
    await driver.run()
    await driver.agent.undo(None)
    assert project.read("a.txt") == "newer\n"


async def test_a_huge_file_that_the_user_changed_must_be_read_again(project, service, drive, monkeypatch):
    monkeypatch.setattr(seen_files, "MOST_CHARACTERS", 10)
    project.write("a.txt", "limit = 1\n-\nb\n-\nc\n")
    read = call("read_file", path="a.txt")
    stale = call("edit_file", path="a.txt", old_string="limit = 1", new_string="limit = 2")

    def after_the_users_change(request):
        project.write("a.txt", "limit = 100\n-\nb\n-\nc\n")
        return stale

    both = Reply(edit("a.txt", "b", "B"), edit("a.txt", "c", "C"))
    service.script(read, after_the_users_change, read, both, edit("a.txt", "B", "BB"), done())
    await drive(yes=True).run()
    assert "Read the lines again" in service.requests[2].result.text
    assert project.read("a.txt") == "limit = 100\n-\nBB\n-\nC\n"


async def test_editing_a_large_file_makes_few_copies_of_it(project, service, drive):
    text = "".join(f"row {number}\n" for number in range(1_000_000))
    project.write("small.txt", "one\n")
    project.write("large.txt", text)
    service.script(edit("small.txt", "one", "two"), done(), edit("large.txt", "row 900000", "x"), done())
    driver = drive(yes=True)
    await driver.run()  # loads the libraries
    tracemalloc.start()
    try:
        await driver.run()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert project.read("large.txt") == text.replace("row 900000", "x") and peak < 4 * len(text)


@pytest.mark.skipif(os.name == "nt", reason="Windows lets nobody empty a file that is being read")
async def test_a_file_that_shrinks_under_git_costs_no_command_its_undo(project, service, drive, monkeypatch):
    calls, run = itertools.count(1), store.run_program

    async def mostly_crashing(arguments, *more, env, **options):
        if {"write-tree", "diff-files"} & set(arguments) and next(calls) % 5:
            Path(env["GIT_DIR"], "index.lock").touch()
            return subprocess.CompletedProcess(arguments, -signal.SIGBUS, b"", b"")
        return await run(arguments, *more, env=env, **options)

    monkeypatch.setattr(store, "run_program", mostly_crashing)
    service.script(call("execute_command", command="touch made"), done())
    driver = drive(yes=True)
    await driver.run()
    assert project.exists("made")
    await driver.agent.undo(None)
    assert not project.exists("made")


async def test_a_step_that_changes_nothing_looks_for_no_language_server(project, service, drive, monkeypatch):
    searches = []
    monkeypatch.setattr(table, "languages_in", lambda *arguments: searches.append(arguments) or [])
    for name in "abcde":
        project.write(f"{name}.py", "")
    service.script(*(call("read_file", path=f"{name}.py") for name in "abcde"), done())
    await drive(yes=True).run()
    assert len(searches) == 1
