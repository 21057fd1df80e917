"""One task list for all of a project's clients, and a task that is opened while it runs."""

import asyncio

import pytest

from support import HttpError, Reply, call, done, edit, eventually
from tenon.agent.client import Client
from tenon.agent.projects import Projects
from tenon.agent.slash_commands import submit
from tenon.core.errors import TenonError
from tenon.core.user_message import UserMessage


def listen(driver):
    rosters = []
    driver.client.on_roster = rosters.append
    return rosters


def listed(driver):
    return [(entry.title, entry.status) for entry in driver.agent.roster().tasks]


def alerts(rosters):
    return [(roster.alert.status, roster.alert.watched) for roster in rosters if roster.alert]


async def test_an_unseen_end_outlives_the_server_until_any_client_views_it(service, drive):
    service.script(done(), HttpError(400, "No."))
    first = drive()
    await first.run("Works")
    await first.run("Fails")

    later = drive()
    other = drive(beside=later)
    rosters = listen(other)
    await eventually(lambda: rosters)
    assert listed(other) == [("Works", "done"), ("Fails", "failed")]
    assert (rosters[0].reopen, rosters[0].alert) == (first.task_id, None)
    assert "failed, unseen" in (await submit(later.agent, UserMessage("/resume"), None)).notice

    later.agent.view(first.task_id)
    assert [entry.title for entry in rosters[-1].tasks] == ["Works"]
    assert listed(drive()) == [("Works", "done")]
    assert {task.title: task.unseen for task in later.agent.tasks()} == {"Works": True, "Fails": False}


async def test_a_turn_that_died_with_its_server_is_listed_as_failed(project, service, drive):
    service.script(call("execute_command", command="touch started; sleep 300"))
    first = drive(yes=True)
    await first.start("Dies")
    await eventually(lambda: project.exists("started"))
    assert listed(drive()) == []
    first.agent.runner.task(first.task_id)._log._lock.release()
    assert listed(drive()) == [("Dies", "failed")]


async def test_no_ended_task_is_reopened_in_place_of_one_that_a_dead_window_still_watches(service, drive):
    service.script(done(), call("execute_command", command="touch x"))
    dead = drive()
    new = drive(beside=dead)
    await dead.run("Ended")
    waiting = dead.agent.reserve()
    dead.agent.view(waiting)
    await dead.start("Waits", waiting)
    await dead.until("approval_asked")
    assert listed(new) == [("Ended", "done"), ("Waits", "waiting")]
    assert new.agent.roster().reopen is None

    dead.agent.detach()
    assert new.agent.roster().reopen == waiting


async def test_alerts_go_to_those_who_do_not_look_and_say_that_someone_does(service, drive):
    service.script(call("execute_command", command="touch x"), done())
    terminal = drive()
    editor = drive(beside=terminal)
    in_terminal = listen(terminal)
    in_editor = listen(editor)
    task_id = terminal.agent.reserve()
    terminal.agent.view(task_id)
    await terminal.start("Go", task_id)
    await terminal.until("approval_asked")
    assert (terminal.states[-1].mine, editor.states[-1].mine) == (True, False)
    assert (in_terminal[-1].tasks[0].mine, in_editor[-1].tasks[0].mine) == (True, False)
    assert in_editor[-1].reopen is None

    await editor.agent.send(UserMessage("Steered."), task_id)
    assert not editor.states[-1].mine
    editor.agent.cancel(task_id)
    await terminal.finish()
    await terminal.run("Again", task_id=task_id)
    terminal.agent.detach()
    assert alerts(in_terminal) == []
    assert alerts(in_editor) == [("waiting", True), ("done", True)]
    assert listed(editor) == listed(drive()) == []


@pytest.mark.parametrize(("other_saw_it", "expected"), [(False, [("Go", "done")]), (True, [])])
async def test_an_end_that_crosses_the_users_leaving_is_not_seen(service, drive, other_saw_it, expected):
    service.script(done())
    driver = drive()
    other = drive(beside=driver)
    rosters = listen(driver)
    task_id = driver.agent.reserve()
    driver.agent.view(task_id)
    if other_saw_it:
        other.agent.view(task_id)
    await driver.run("Go", task_id=task_id)
    driver.agent.view(None, left_running=True)
    assert listed(driver) == listed(drive()) == expected
    assert len(alerts(rosters)) == len(expected)


async def test_a_snapshot_holds_what_streams_runs_and_waits(project, service, drive):
    project.write("a.txt", "one\n")
    service.script(
        Reply("word " * 60, fault="stall"),
        call("execute_command", command="echo compiling; sleep 300"),
        edit("a.txt", "one", "two"),
    )
    driver = drive(answers=["approve"])
    late = drive(beside=driver)

    await driver.start()
    await driver.until("text")
    events = (await late.agent.snapshot(driver.task_id)).events
    assert [event.type for event in events[-2:]] == ["step_started", "text"]
    assert events[-1].text == driver.said

    await driver.start()
    await driver.until("tool_output")
    assert (await late.agent.snapshot(driver.task_id)).events[-1].text == "compiling\n"

    await driver.start()
    await eventually(lambda: len(driver.approvals) == 2)
    snapshot = await late.agent.snapshot(driver.task_id)
    assert snapshot.events[-1].approval.id == snapshot.reviews[0].id == driver.approvals[-1].id
    assert snapshot.state.waiting == "approval"


async def test_only_a_client_that_opened_a_subagent_hears_it(service, drive):
    job = call("run_subagent", prompt="Look.", agent="general")
    service.script(job, call("execute_command", command="touch x"), done("Child."), done("Parent."))
    driver = drive()
    viewer = drive(beside=driver)
    await driver.start()
    await driver.until("approval_asked")
    await viewer.agent.snapshot(driver.of("tool_started")[0].subagent)
    await driver.agent.send(UserMessage("Hurry."), driver.task_id)
    driver.agent.cancel(driver.task_id)
    await driver.finish()
    assert (len(driver.of("turn_ended")), len(viewer.of("turn_ended"))) == (1, 2)


async def test_a_failing_client_harms_neither_the_turn_nor_the_others(project, service, drive):
    def fail(*values):
        raise RuntimeError("A bug in a front end")

    project.write("a.txt", "one\n")
    service.script(edit("a.txt", "one", "two"), done())
    broken = drive()
    for callback in ("on_event", "on_state", "on_review", "on_roster"):
        setattr(broken.client, callback, fail)
    driver = drive(beside=broken, answers=["approve"])
    assert (await driver.run()).outcome == "done"
    assert project.read("a.txt") == "two\n"


async def test_a_project_is_not_freed_under_a_message_and_takes_none_afterwards(project, service):
    service.script(done())
    projects = Projects()
    agent = projects.join(project.root, Client())
    task_id = agent.reserve()
    agent.detach()
    async with agent.runner.task(task_id).input_lock:
        sending = asyncio.create_task(agent.send(UserMessage("Go."), task_id))
        await asyncio.sleep(0)
    projects.free_unused()
    assert projects.roots
    await sending
    await agent.wait(task_id)

    projects.free_unused()
    await projects.close()
    with pytest.raises(TenonError, match="not sent"):
        await agent.send(UserMessage("Late."), task_id)


async def test_a_guest_keeps_a_project_open_until_its_tasks_are_seen(project, service):
    service.script(done())
    projects = Projects()
    terminal = projects.join(project.root, Client())
    guest = projects.join(project.root, Client(is_guest=True))
    task_id = await terminal.send(UserMessage("Go."))
    await terminal.wait(task_id)
    terminal.detach()
    projects.free_unused()
    assert projects.roots
    guest.view(task_id)
    projects.free_unused()
    assert not projects.roots
    await projects.close()


async def test_a_model_hears_once_of_a_task_that_changes_a_folder_around_its_own(project, service, drive):
    project.write("inner/a.txt", "one\n")
    look = call("list_files", path=".")
    service.script(
        edit("inner/a.txt", "one", "two"), Reply("Slow.", fault="stall"), look, done(), done(), done()
    )
    projects = Projects()
    flags = {"auto_approve": ["read", "edit"]}
    outer = projects.join(project.root, Client(flags=flags))
    inner = projects.join(project.root / "inner", Client())
    writer = await outer.send(UserMessage("Private words"))
    await eventually(lambda: len(service.requests) == 2)
    assert "Other Tasks" not in service.last.text

    reader = await inner.send(UserMessage("Look."))
    await inner.wait(reader)
    assert service.last.text.count(f"Task {writer} in {outer.root}") == 1
    assert "Private words" not in service.last.text
    await outer.wait(await outer.send(UserMessage("Beside it.")))
    assert f"Task {writer}: Private words" in service.last.text

    outer.cancel(writer)
    await outer.wait(writer)
    await inner.wait(await inner.send(UserMessage("And now?"), reader))
    assert "# Other Tasks\n(none)" in service.last.news
    await projects.close()
