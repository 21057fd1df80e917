"""Crashes at exact moments, made by cutting the log. benchmarks/soak.py kills a real process."""

import os

import pytest

from support import call, done, edit, wait_for
from tenon.task.history import TaskHistory
from tenon.workspace import disk

OVERWRITE = disk._overwrite


async def crash_after(record, service, drive, step):
    service.script(step, done())
    driver = drive(yes=True)
    await driver.run()
    log = TaskHistory(driver.agent.root).find(None)
    log.write_bytes(b"".join(log.read_bytes().partition(f'"{record}"}}\n'.encode())[:2]) + b'{"torn')
    return log.stat().st_mtime_ns


async def test_an_unrecorded_command_is_undone_but_later_work_is_not(project, service, drive):
    command = call("execute_command", command="echo x > made.txt")
    crashed = await crash_after("command_began", service, drive, command)
    wait_for(lambda: project.write("mine.txt", "mine\n").stat().st_mtime_ns > crashed)
    undone = await drive().agent.undo(None)
    assert not project.exists("made.txt") and project.exists("mine.txt")
    assert undone.doubtful == ("mine.txt",) and not undone.complete


async def test_a_half_written_draft_and_its_folder_are_removed(project, service, drive):
    await crash_after("edit_began", service, drive, call("write_to_file", path="new/a.txt", content="x\n"))
    path = project.root / "new/a.txt"
    path.rename(disk.temp_file_of(path))
    assert "Nothing to undo" in (await drive().agent.undo(None)).message
    assert not project.exists("new")


@pytest.mark.parametrize("typed_since", ["", "mine\n"])
async def test_a_torn_hard_linked_file_is_made_whole(project, service, drive, monkeypatch, typed_since):
    old = "first\n" + "".join(f"row {number}\n" for number in range(1000))
    new = old.replace("first", "the first")
    path = project.write("a.txt", old)
    os.link(path, project.root / "twin.txt")
    copies = []
    monkeypatch.setattr(disk, "_overwrite", lambda *_: copies.append(disk.temp_file_of(path).read_bytes()))
    await crash_after("edit_began", service, drive, edit("a.txt", "first", "the first"))
    monkeypatch.setattr(disk, "_overwrite", OVERWRITE)
    torn = typed_since + new[:4096] + old[4096:]
    path.write_bytes(torn.encode())
    disk.temp_file_of(path).write_bytes(copies[0])

    service.script(done())
    await drive().run(task_id="last")
    assert project.read("twin.txt") == (torn if typed_since else new)
    assert not disk.temp_file_of(path).exists()


def test_a_hard_linked_file_is_put_back_when_the_disk_fills(project, monkeypatch):
    path = project.write("a.txt", "old")
    os.link(path, project.root / "twin.txt")

    def with_little_room(path, data):
        OVERWRITE(path, data[:5])
        if len(data) > 5:
            raise OSError("No space left on device")

    monkeypatch.setattr(disk, "_overwrite", with_little_room)
    with pytest.raises(OSError, match="No space"):
        disk.replace_file(path, b"old", b"much longer")
    assert project.read("twin.txt") == "old"


async def test_a_file_that_is_gone_after_a_crash_in_a_command_comes_back(project, service, drive):
    project.write("docs/junk.txt", "junk\n")
    crashed = await crash_after("command_began", service, drive, call("execute_command", command="true"))
    wait_for(lambda: project.write("docs/junk.txt", "junk\n").stat().st_mtime_ns > crashed)
    (project.root / "docs/junk.txt").unlink()
    undone = await drive().agent.undo(None)
    assert project.read("docs/junk.txt") == "junk\n" and undone.complete


async def test_a_call_that_still_waited_for_approval_is_known_not_to_have_run(service, drive):
    service.script(call("execute_command", command="git push"), done(), done())
    driver = drive(answers=["approve"])
    await driver.run()
    log = TaskHistory(driver.agent.root).find(None)
    log.write_bytes(b"".join(log.read_bytes().partition(b'"holding"}\n')[:2]))
    await drive().run(task_id="last")
    assert "did not run" in service.last.result.text
