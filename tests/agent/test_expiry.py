import os
import shutil
import time
from pathlib import Path

import filelock
import pytest

from support import call, done, eventually
from tenon.config.directories import project_dir
from tenon.core.errors import TenonError
from tenon.task import expiry
from tenon.workspace.checkpoints.command_watcher import CommandWatcher

FIXTURES = Path(__file__).parents[1] / "fixtures"


def age(path, days):
    moment = time.time() - days * expiry.DAY
    for one in (path, *path.rglob("*")):
        os.utime(one, (moment, moment))


@pytest.fixture
def folder(project):
    return project_dir(project.root)


@pytest.fixture
def task(service, drive, folder, monkeypatch):
    """Makes a task that wrote one file that many days ago."""
    # In a slow run the folder would be recorded meanwhile, and what the index holds never expires.
    monkeypatch.setattr(CommandWatcher, "record_ahead", lambda _: None)

    async def make(name, days):
        service.script(call("write_to_file", path=name, content=f"{name}\n"), done())
        driver = drive(yes=True)
        await driver.run()
        age(folder / "checkpoints", 50)
        age(folder / "tasks" / f"{driver.task_id}.jsonl", days)
        return driver.task_id

    return make


async def test_an_old_task_expires_but_stays_readable(project, drive, task, folder):
    old, recent = await task("old", 31), await task("recent", 29)
    stale = folder / "checkpoints/running/0123456789abcdef"
    stale.parent.mkdir()
    stale.touch()
    age(stale, 2)
    await expiry.expire(folder.parent)
    agent = drive().agent
    with pytest.raises(TenonError, match="expired"):
        await agent.undo(old)
    assert project.exists("old") and await agent.history(old) and not stale.exists()
    assert (await agent.undo(recent)).complete and not project.exists("recent")


async def test_over_the_size_cap_the_oldest_go_but_never_one_in_use(drive, task, folder, monkeypatch):
    held, older, newer = await task("a", 40), await task("b", 3), await task("c", 2)
    monkeypatch.setattr(expiry, "MOST_BYTES", 25)
    agent = drive().agent
    with filelock.FileLock(folder / "tasks" / f"{held}.lock"):
        await expiry.expire(folder.parent)
    assert (await agent.undo(held)).complete and (await agent.undo(newer)).complete
    with pytest.raises(TenonError, match="expired"):
        await agent.undo(older)


async def test_a_crashed_command_can_still_be_undone(project, service, drive, folder):
    project.write("a.txt", "mine\n").chmod(0o600)
    service.script(call("execute_command", command="rm a.txt"), done())
    await drive(yes=True).run()
    (log,) = folder.glob("tasks/*.jsonl")
    log.write_bytes(b"".join(log.read_bytes().partition(b'"command_began"}\n')[:2]))
    age(folder, 5)
    await expiry.expire(folder.parent)
    assert (folder / "checkpoints/refs/kept").exists()
    (mark,) = folder.glob("checkpoints/deaths/*")
    mark.touch()  # The project's own times cannot be put back with it.
    assert (await drive().agent.undo(None)).complete and project.read("a.txt") == "mine\n"


async def test_a_turn_starts_the_daily_sweep_of_unused_folders(task, folder):
    unused = folder.with_name("unused")
    shutil.copytree(FIXTURES / "checkpoints-v1", unused / "checkpoints")
    age(unused, 31)
    await task("a", 0)
    assert (unused / "checkpoints").exists()
    age(folder.parent / "last-expiry", 2)
    await task("b", 0)
    await eventually(lambda: not unused.exists(), "the sweep")


async def test_version_1_checkpoints_are_undone_and_newer_ones_left_alone(project, drive, folder):
    project.write("a.txt", "two\n")
    shutil.copytree(FIXTURES / "checkpoints-v1", folder / "checkpoints")
    (folder / "tasks").mkdir()
    shutil.copy(FIXTURES / "task-v1.jsonl", folder / "tasks/0a1b2c3d.jsonl")
    await drive().agent.undo(None)
    assert project.read("a.txt") == "one\n"

    (folder / "checkpoints/version").write_text("2\n")
    age(folder, 31)
    await expiry.expire(folder.parent)
    with pytest.raises(TenonError, match="newer Tenon"):
        await drive().agent.redo(None)
