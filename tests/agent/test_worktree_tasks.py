"""A task's life in a worktree, up to the merge."""

import asyncio
import gc
import json
import os
import shutil
import time
import weakref
from pathlib import Path

import pytest

from support.driver import Driver
from support.editor import FakeEditor, FakeLanguageServers
from support.replies import call, done, edit
from support.waiting import eventually
from tenon.agent.worktrees.lifetime import remove_worktree
from tenon.config.directories import project_dir
from tenon.core.errors import UsageError
from tenon.core.user_message import Selection
from tenon.task import expiry
from tenon.workspace.worktrees import worktree as worktree_module


@pytest.fixture
def repository(project):
    project.write("a.txt", "one\ntwo\n")
    project.write(".gitignore", "deps/\n.env\n*.local.*\nlocal/\n")
    project.git("add", ".")
    project.git("commit", "-qm", "Begin")
    return project


@pytest.fixture
def held_checkout(monkeypatch):
    """No worktree is filled until this event is set."""
    released = asyncio.Event()
    fill = worktree_module.fill

    async def fill_later(*arguments, **options):
        await released.wait()
        return await fill(*arguments, **options)

    monkeypatch.setattr(worktree_module, "fill", fill_later)
    return released


def shell(line):
    return call("execute_command", command=line)


def folder_of(driver):
    return Path(driver.agent.state(driver.task_id).worktree)


async def until_calls_wait(driver):
    await eventually(lambda: driver.agent.runner.task(driver.task_id).state.calls_are_held)


def told(service):
    return json.dumps(service.requests[-1].body, ensure_ascii=False)


def notices(driver):
    return "\n".join(notice.text for notice in driver.of("notice"))


async def test_edits_need_no_approval_and_never_reach_the_users_folder(repository, service, drive):
    editor = FakeEditor(repository.root, FakeLanguageServers())
    editor.open("a.txt")
    editor.type("a.txt", "one\ntwo, typed\n")
    driver = drive(editor=editor, attended=False, allow_commands=["cat"])
    users_file = str(repository.root / "a.txt")
    service.script(edit(users_file, "one", "ONE"), shell("cat a.txt"), shell("touch b.txt"), done())
    await driver.start(worktree=True, attachments=(Selection(users_file, 1, 1, "one\n"),))
    editor.type("a.txt", "one\ntwo, typed later\n")
    await driver.finish()

    assert [event.ok for event in driver.of("tool_finished")] == [True, True, False]
    assert (folder_of(driver) / "a.txt").read_text() == "ONE\ntwo, typed\n"
    assert (driver.of("tool_started")[0].title, driver.of("tool_started")[0].paths) == (
        "Edit a.txt",
        ("a.txt",),
    )
    assert editor.text("a.txt") == "one\ntwo, typed later\n"
    assert repository.git("status", "--short") == ""
    assert "Open Tabs\\na.txt" in told(service) and '<selection name=\\"a.txt' in told(service)
    assert "Unsaved Files" not in told(service) and "rename_symbol" not in told(service)

    later = drive().agent
    assert [(task.worktree, task.unmerged) for task in later.tasks()] == [(True, True)]
    assert (await later.undo(None)).complete
    assert not later.state(driver.task_id).unmerged


async def test_what_is_guarded_in_the_project_is_guarded_in_the_worktree(repository, service, drive):
    repository.write(".env", "API_TOKEN=tok-4711-abcdefghij\n")
    repository.write("notes.txt", "The token is tok-4711-abcdefghij.\n")
    denied = ["Edit(./a.txt)", f"Read(/{repository.root}/private.txt)"]
    repository.write(".claude/settings.local.json", json.dumps({"permissions": {"deny": denied}}))
    repository.write("private.txt", "private\n")
    repository.write("real.txt", "real\n")
    (repository.root / "link.txt").symlink_to(repository.root / "real.txt")
    repository.configure()
    driver = drive(attended=False)
    service.script(
        call("read_file", path="notes.txt"),
        edit("a.txt", "one", "ONE"),
        call("read_file", path="private.txt"),
        edit("link.txt", "real", "REAL"),
        call("write_to_file", path=".git/hooks/pre-commit", content="x"),
        call("write_to_file", path=".tenon/config.toml", content="x"),
        done(),
    )
    await driver.run(worktree=True)
    assert [event.ok for event in driver.of("tool_finished")] == [True, False, False, False, False, False]
    assert "The token is [secret-" in told(service) and "tok-4711" not in told(service)
    assert not driver.states[-1].unmerged
    bounds = driver.agent.runner.task(driver.task_id).workspace.bounds()
    assert bounds.is_secret(repository.home / "config.toml")

    service.script(call("write_to_file", path="new.txt", content="x"), done())
    await driver.run(task_id=driver.task_id, mode="plan")
    assert "Plan mode refuses edits" in told(service)


async def test_the_first_request_does_not_wait_but_tools_do(repository, service, drive, held_checkout):
    repository.write("CLAUDE.local.md", "rule-4711\n")
    repository.write("deps/lib.txt", "installed\n")
    driver = drive()
    service.script(call("write_to_file", path="a.txt", content="new\n"), done())
    await driver.start("Rewrite @a.txt", worktree=True)
    await until_calls_wait(driver)
    assert "rule-4711" in told(service) and "two" in told(service) and "Files\\n.gitignore" in told(service)
    assert not driver.of("tool_started")

    held_checkout.set()
    await driver.finish()
    assert (folder_of(driver) / "a.txt").read_text() == "new\n"
    assert "lacks these files of the project: deps/." in notices(driver)
    assert "lacks these files of the project: deps/." in told(service)


async def test_a_worktree_that_was_cancelled_is_made_in_the_next_turn(
    repository, service, drive, held_checkout
):
    driver = drive()
    service.script(edit("a.txt", "one", "ONE"))
    await driver.start(worktree=True)
    await until_calls_wait(driver)
    driver.agent.cancel()
    assert (await driver.finish()).outcome == "cancelled"
    assert not folder_of(driver).parent.exists()

    held_checkout.set()
    later = drive()
    service.script(edit("a.txt", "one", "ONE"), done())
    await later.run(task_id=driver.task_id)
    assert "This call did not run" in told(service)
    assert (folder_of(later) / "a.txt").read_text() == "ONE\ntwo\n"


async def test_a_merge_keeps_a_worktree_whose_stash_holds_work(repository, service, drive):
    driver = drive(yes=True)
    stash = shell("git -c user.name=T -c user.email=t@example.com stash")
    service.script(edit("a.txt", "one", "ONE"), stash, done())
    await driver.run(worktree=True)
    assert driver.agent.state(driver.task_id).unmerged
    report = await driver.agent.merge(driver.task_id)
    assert not report.complete and "refs/stash" in report.message
    assert folder_of(driver).exists() and repository.git("stash", "list") == ""


async def test_a_message_that_cannot_have_a_worktree_is_not_taken(project, service, drive):
    driver = drive()
    task_id = driver.agent.reserve()
    with pytest.raises(UsageError, match="needs a commit"):
        await driver.start(task_id=task_id, worktree=True)
    assert driver.agent.tasks() == []

    service.script(done())
    await driver.run(task_id=task_id)
    with pytest.raises(UsageError, match="Start a new task"):
        await driver.start(task_id=task_id, worktree=True)


async def test_setup_runs_once_in_each_worktree_and_is_not_the_tasks_work(repository, service, drive):
    driver = drive(worktree_setup="echo ran >> lock.txt; echo broke-$((4700 + 11)); exit 3")
    service.script(call("read_file", path="lock.txt"), done(), done())
    await driver.run(worktree=True)
    await driver.run(task_id=driver.task_id)
    setup, read = driver.of("tool_finished")
    assert (setup.ok, setup.output, read.ok) == (False, "broke-4711", True)
    assert "`worktree_setup` failed (exit code 3)" in notices(driver) and "broke-4711" in told(service)
    assert (folder_of(driver) / "lock.txt").read_text() == "ran\n"
    assert not driver.states[-1].unmerged

    task = driver.agent.runner.task(driver.task_id)
    workspace = weakref.ref(task.workspace)
    async with driver.agent.runner.between_turns(task, driver.client):
        await remove_worktree(driver.agent.project, task)
    assert not folder_of(driver).exists()
    repository.write("a.txt", "newer\n")
    service.script(done())
    await driver.run(task_id=driver.task_id)
    assert [(folder_of(driver) / name).read_text() for name in ("a.txt", "lock.txt")] == ["newer\n", "ran\n"]
    assert "has been made again" in told(service)
    gc.collect()
    assert workspace() is None


async def test_a_worktree_that_was_deleted_by_hand_is_made_again(repository, service, drive):
    driver = drive()
    service.script(edit("a.txt", "one", "ONE"), done(), call("read_file", path="a.txt"), done())
    await driver.run(worktree=True)
    shutil.rmtree(folder_of(driver))
    await driver.run(task_id=driver.task_id)
    assert driver.of("tool_finished")[-1].ok and "has been made again" in told(service)


async def test_a_cancelled_setup_runs_again(repository, service, drive):
    driver = drive(worktree_setup="test -e began || { touch began; sleep 60; }")
    service.script(done(), done())
    await driver.start(worktree=True)
    await eventually((folder_of(driver) / "began").exists)
    driver.agent.cancel()
    await driver.finish()
    await driver.run(task_id=driver.task_id)
    assert [event.ok for event in driver.of("tool_finished")] == [False, True]
    assert not driver.states[-1].unmerged


async def test_an_untrusted_setup_does_not_run(repository, service, drive):
    repository.write(".tenon/config.toml", 'worktree_setup = "touch ran"\n')
    driver = drive()
    service.script(done())
    await driver.run(worktree=True)
    assert "tenon trust" in notices(driver) and not (folder_of(driver) / "ran").exists()


@pytest.mark.parametrize(
    "hook",
    [
        {"command": 'sh "$CLAUDE_PROJECT_DIR"/local/mark.sh'},
        {"command": "cd $CLAUDE_PROJECT_DIR && sh local/mark.sh"},
        {"command": "sh", "args": ["${CLAUDE_PROJECT_DIR}/local/mark.sh"]},
    ],
)
async def test_a_hook_runs_in_the_worktree_even_with_an_ignored_script(repository, service, drive, hook):
    repository.write("local/mark.sh", 'touch here "$CLAUDE_PROJECT_DIR/there"\n')
    repository.configure()
    hooks = {"SessionStart": [{"hooks": [{"type": "command", **hook}]}]}
    (repository.home / "hooks.json").write_text(json.dumps({"hooks": hooks}))
    driver = drive()
    service.script(done())
    await driver.run(worktree=True)
    assert (folder_of(driver) / "here").exists() and (folder_of(driver) / "there").exists()
    assert repository.git("status", "--short") == ""


async def test_a_turn_that_cannot_start_leaves_no_stale_worktree(repository, service, drive, monkeypatch):
    async def fail_once_it_exists(project, client, task, settings):
        await eventually(lambda: task.worktree.exists)
        raise UsageError("There is no key.")

    monkeypatch.setattr("tenon.agent.turns.turn_factory._open_model", fail_once_it_exists)
    driver = drive()
    assert (await driver.run(worktree=True)).outcome == "misconfigured"
    assert not folder_of(driver).exists()


async def test_no_task_begins_inside_a_worktree(repository, service, drive):
    driver = drive(answers=["reject"])
    service.script(shell(f"touch {repository.root}/b.txt"), done())
    await driver.run(worktree=True)
    assert "It names your own folder, and not the task's worktree." in driver.approvals[0].warnings

    folder = folder_of(driver)
    with pytest.raises(UsageError) as refusal:
        Driver(folder)
    assert str(refusal.value).endswith(f"task {driver.task_id}. Use Tenon in {repository.root}.")
    window = Driver(folder, editor=FakeEditor(folder))
    with pytest.raises(UsageError, match="in the worktree of task"):
        await window.start()
    await window.agent.close()


async def test_only_a_worktree_without_work_expires(repository, service, drive):
    service.script(edit("a.txt", "one", "ONE"), done(), done(), edit("a.txt", "one", "1"), done())
    drivers = [drive() for _ in range(3)]
    for driver in drivers:
        await driver.run(worktree=True)
    unmerged, typed_in, undone = drivers
    (folder_of(typed_in) / "a.txt").write_text("by hand\n")
    await undone.agent.undo(undone.task_id)
    projects = project_dir(repository.root).parent

    async def expire_after(days):
        moment = time.time() - days * expiry.DAY
        for path in projects.rglob("*"):
            os.utime(path, (moment, moment))
        await expiry.expire(projects)

    await expire_after(6)
    assert folder_of(undone).exists()
    await expire_after(8)
    assert not folder_of(undone).parent.exists() and project_dir(folder_of(undone)).exists()
    await expire_after(400)
    assert not project_dir(folder_of(undone)).exists()
    later = drive().agent
    assert {task.id for task in later.tasks() if task.unmerged} == {unmerged.task_id, typed_in.task_id}
    assert (await later.undo(unmerged.task_id)).complete
    assert (folder_of(unmerged) / "a.txt").read_text() == "one\ntwo\n"
