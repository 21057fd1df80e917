import re
import threading

import pytest

from support import Reply, call, done, edit, eventually
from tenon.core.errors import UsageError


def job(name, agent="general"):
    return call("run_subagent", prompt=f"job-{name}", agent=agent)


def play(service, **scripts):
    """Each task's replies, by its job's name. `parent` has those of the task itself."""

    def respond(request):
        name = re.search(r"<task>\njob-(\w+)", request.text)
        return scripts[name[1] if name else "parent"].pop(0)

    service.script(*[respond] * sum(map(len, scripts.values())))


def shell(command):
    return call("execute_command", command=command)


async def test_children_overlap_and_hand_back_only_their_answers(project, service, drive, tool_format):
    project.write("a.txt", "bulky\n")
    both = threading.Barrier(2)
    look = Reply(call("read_file", path="a.txt"), shell("touch x"), job("C"), before=lambda: both.wait(60))
    play(
        service,
        parent=[[job("A", "explore"), job("B", "explore")], done()],
        A=[look, "One."],
        B=[look, "Two."],
    )
    driver = drive(yes=True)
    await driver.run()
    assert sorted(result.text for result in service.last.results) == ["One.", "Two."]
    assert {
        "Check your work" in request.system
        for request in service.requests
        if "You are a subagent" in request.system
    } == {False}
    assert "Check your work" in service.last.system
    assert "bulky" not in service.last.text and not project.exists("x")
    assert [one.id for one in driver.agent.tasks()] == [driver.task_id] and len(driver.of("turn_ended")) == 1
    child = driver.of("tool_started")[0].subagent
    assert "Read a.txt" in [getattr(event, "title", "") for event in await drive().agent.history(child)]
    assert "Read a.txt" in project.tenon("show", child).stdout
    with pytest.raises(UsageError, match="subagent"):
        await driver.start(task_id=child)


async def test_their_approvals_name_them_and_their_changes_are_the_parents(project, service, drive):
    project.write("a.txt", "one\n")
    play(
        service,
        parent=[[job("A"), job("B")], done()],
        A=[[edit("a.txt", "one", "two"), shell("sleep .3; echo a > made-a")], done()],
        B=[shell("sleep .3; echo b > made-b"), done()],
    )
    driver = drive(answers=["approve"] * 3)
    await driver.run()
    assert "Subagent 1 (general: job-A): Edit a.txt" in [approval.title for approval in driver.approvals]
    assert {change.path for change in await driver.agent.changes(None)} == {"a.txt", "made-a", "made-b"}
    assert (await drive().agent.undo(None)).complete
    assert project.read("a.txt") == "one\n" and not project.exists("made-a") and not project.exists("made-b")


async def test_a_child_has_no_right_that_its_parent_lacks(project, service, drive):
    project.write(".env", "KEY=4711\n")
    tries = [call("write_to_file", path="x", content="x"), call("read_file", path=".env")]
    play(
        service,
        parent=[call("run_subagent", prompt="job-A @.env", agent="general"), done()],
        A=[tries, done()],
    )
    await drive(yes=True, attended=False).run(mode="plan")
    assert not project.exists("x") and not any("4711" in request.text for request in service.requests)


async def test_their_cost_counts_toward_the_parents_limit(project, service, drive):
    costly = Reply(call("list_files", path="."), usage={"output_tokens": 200_000})
    play(service, parent=[job("A")], A=[costly])
    driver = drive(max_cost=1)
    ending = await driver.run()
    assert ending.outcome == "limit" and driver.of("usage")[-1].task.cost > 1
    assert driver.of("usage")[-1].context < 10_000


async def test_a_cancel_ends_them_all_and_the_task_goes_on(project, service, drive):
    stall = [Reply("Thinking it over.", fault="stall")]
    play(service, parent=[[job("A"), job("B")], done()], A=[shell("touch begun; sleep 60")], B=stall)
    driver = drive(yes=True)
    await driver.start()
    await eventually(lambda: project.exists("begun") and len(service.requests) == 3)
    driver.agent.cancel()
    assert (await driver.finish()).outcome == "cancelled"
    assert [event.summary for event in driver.of("tool_finished")] == ["interrupted"] * 2
    assert not any(driver.agent.state(event.subagent).running for event in driver.of("tool_started"))
    await drive().run("Go on.", task_id="last")
    assert all("interrupted" in result.text for result in service.last.results)
    await driver.agent.undo(None, everything=True)
    assert not project.exists("begun")


async def test_a_crash_in_a_childs_command_is_repaired_and_undone(project, service, drive):
    play(service, parent=[job("A"), done()], A=[shell("echo x > made; kill -9 $PPID")])
    assert project.tenon("run", "--yes", "Do it.").returncode == -9
    driver = drive()
    await driver.run("Go on.", task_id="last")
    assert "interrupted" in service.last.result.text
    await driver.agent.undo(None, everything=True)
    assert not project.exists("made")


async def test_a_child_that_was_opened_is_followed_live_and_can_be_stopped_alone(project, service, drive):
    play(service, parent=[job("A"), done()], A=[Reply("Slowly.", fault="stall")])
    driver = drive()
    await driver.start()
    await eventually(lambda: len(service.requests) == 2)
    child = driver.of("tool_started")[0].subagent
    await driver.agent.history(child)
    assert driver.agent.state(child).running and driver.agent.cancel(child)
    await driver.finish()
    assert [event.outcome for event in driver.of("turn_ended")] == ["cancelled", "done"]
    assert "did not finish" in service.last.result.text
