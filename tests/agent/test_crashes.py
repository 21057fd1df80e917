"""Crashes at exact moments, made by cutting the log. benchmarks/soak.py kills a real process."""

from support import call, done, wait_for
from tenon.task.history import TaskHistory
from tenon.workspace import disk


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
